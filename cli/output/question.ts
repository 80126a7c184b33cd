import { createInterface, type Interface } from 'node:readline';
import { GarboardError } from '../../shared/errors';
import { neutralise } from './terminal';

export function canAsk(): boolean {
  return process.stdin.isTTY && process.stderr.isTTY;
}

/** Throws unless the user agrees. A loss takes the whole word. */
export async function confirm(subject: string, question: string, { loss }: { loss: boolean }): Promise<void> {
  process.stderr.write(`\n${neutralise(question)} ${loss ? "Only 'yes' approves:" : '[y/N]'} `);
  // The terminal keeps its own line editing, so Ctrl-C stays a signal.
  const answer = await lineFrom(createInterface({ input: process.stdin, terminal: false }));
  if (!(loss ? /^yes$/i : /^y(es)?$/i).test(answer.trim())) {
    throw new GarboardError({ code: 'declined', subject, cause: 'not confirmed, so nothing was changed' });
  }
}

/** Reads a line without showing it. */
export async function askUnseen(question: string): Promise<string> {
  // Without an output, the reader echoes nothing. It takes Ctrl-C as a key, so that is made a signal again.
  const reader = createInterface({ input: process.stdin, terminal: true });
  reader.on('SIGINT', () => process.kill(process.pid, 'SIGINT'));
  process.stderr.write(`${question} `);
  const answer = await lineFrom(reader);
  process.stderr.write('\n');
  return answer;
}

async function lineFrom(reader: Interface): Promise<string> {
  const answer = await new Promise<string>((resolve) => reader.once('line', resolve).once('close', () => resolve('')));
  reader.close();
  return answer;
}
