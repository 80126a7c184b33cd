import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { GarboardError } from '../../shared/errors';

/** The folder in which the embedded host keeps its state. */
export function homeFolder(): string {
  const { GARBOARD_HOME, XDG_STATE_HOME, CI } = process.env;
  if (GARBOARD_HOME) return resolve(expandTilde(GARBOARD_HOME));
  if (CI) {
    throw new GarboardError({
      code: 'invalid-setting',
      subject: 'GARBOARD_HOME',
      cause: "has no default where CI is set, as the clusters' state and keys would be thrown away with the job",
      remedy: 'Set GARBOARD_URL to a running service, or GARBOARD_HOME to a folder that is kept.',
    });
  }
  return join(XDG_STATE_HOME || join(homedir(), '.local', 'state'), 'garboard');
}

export function expandTilde(path: string): string {
  return path.replace(/^~(?=$|[/\\])/, homedir);
}
