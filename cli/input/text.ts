import { createReadStream } from 'node:fs';
import { getSystemErrorMap } from 'node:util';
import { GarboardError, messageOf } from '../../shared/errors';
import { MAX_REQUEST_BYTES } from '../../shared/limits';

export const STDIN = '-';
export const REQUEST_LIMIT = `the limit of ${MAX_REQUEST_BYTES / 2 ** 20} MB for a request`;

export function nameOfFile(file: string): string {
  return file === STDIN ? 'stdin' : file;
}

export function systemCause(error: unknown): string {
  return getSystemErrorMap().get((error as NodeJS.ErrnoException).errno ?? 0)?.[1] ?? messageOf(error);
}

/** Reads a file, or standard input, and stops at the limit: it may be a pipe that never ends. */
export async function readText(file: string): Promise<string> {
  const refusal = (cause: string, remedy?: string): GarboardError =>
    new GarboardError({ code: 'unreadable-file', subject: nameOfFile(file), cause, remedy });
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of (file === STDIN ? process.stdin : createReadStream(file)) as AsyncIterable<Buffer>) {
      chunks.push(chunk);
      size += chunk.length;
      if (size > MAX_REQUEST_BYTES) break;
    }
  } catch (error) {
    throw refusal(`cannot be read: ${systemCause(error)}`);
  }
  if (size > MAX_REQUEST_BYTES) throw refusal(`is larger than ${REQUEST_LIMIT}`);
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(Buffer.concat(chunks));
  } catch {
    throw refusal('is not UTF-8 text', 'Save it with the encoding UTF-8.');
  }
}
