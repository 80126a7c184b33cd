import { createInterface } from 'node:readline';
import { GarboardError } from '../../shared/errors';
import { neutralise } from './terminal';

export function canAsk(): boolean {
  return process.stdin.isTTY && process.stderr.isTTY;
}

/** Throws unless the user agrees. A loss takes the whole word. */
export async function confirm(subject: string, question: string, { loss }: { loss: boolean }): Promise<void> {
  process.stderr.write(`\n${neutralise(question)} ${loss ? "Only 'yes' approves:" : '[y/N]'} `);
  // The terminal keeps its own line editing, so Ctrl-C stays a signal.
  const reader = createInterface({ input: process.stdin, terminal: false });
  const answer = await new Promise<string>((resolve) => reader.once('line', resolve).once('close', () => resolve('')));
  reader.close();
  if (!(loss ? /^yes$/i : /^y(es)?$/i).test(answer.trim())) {
    throw new GarboardError({ code: 'declined', subject, cause: 'not confirmed, so nothing was changed' });
  }
}
