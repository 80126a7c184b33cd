import { Report } from '../../activities/k3s/report';

/** The report of a script that said these things. */
export function reportOf(said: Record<string, string | undefined>): Report {
  const entries = Object.entries(said).filter(([, text]) => text !== undefined);
  return new Report(entries.map(([name, text]) => `${name}\0${text}\0`).join(''));
}
