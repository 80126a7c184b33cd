import { hkdfSync, randomBytes } from 'node:crypto';
import { readFile, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { GarboardError } from '../../shared/errors';
import { createFile, tolerating } from './private-files';

export const FORMAT = 1;
export const CLUSTERS_FOLDER = 'clusters';
const MIN_KEY_LENGTH = 32;

export interface Keys {
  encryption: Buffer;
  naming: Buffer;
}

/**
 * The keys of the store in `folder`, which is set up if it is new.
 * Its `format` file holds the format's version and a value by which the right key is known.
 */
export async function openKeys(folder: string, givenKey: string | undefined): Promise<Keys> {
  const formatFile = join(folder, 'format');
  const keyFile = join(folder, 'key');
  const source = givenKey ? 'GARBOARD_SECRET_KEY' : keyFile;
  const refuse = (code: string, cause: string, remedy: string): GarboardError =>
    new GarboardError({ code, subject: `the secret store in ${folder}`, cause, remedy });

  // Looked at before the key, because a process that sets the store up writes the key first.
  const used = await Promise.all([formatFile, join(folder, CLUSTERS_FOLDER)].map(exists));
  if (!givenKey && !(await exists(keyFile))) {
    if (used.includes(true)) {
      const remedy = `Restore ${keyFile} from a backup, or set GARBOARD_SECRET_KEY to the key that the store was made with`;
      throw refuse('secret-key-lost', 'its key is missing', remedy);
    }
    await createFile(keyFile, `${randomBytes(32).toString('hex')}\n`);
  }

  const key = (givenKey || (await readFile(keyFile, 'utf8'))).trim();
  if (key.length < MIN_KEY_LENGTH) {
    const remedy = "Give the store's whole key; for a new store, make one with `openssl rand -hex 32`";
    throw refuse('secret-key-wrong', `the key in ${source} is shorter than ${MIN_KEY_LENGTH} characters`, remedy);
  }
  const derive = (purpose: string): Buffer => Buffer.from(hkdfSync('sha256', key, 'garboard', purpose, 32));
  const check = derive('check').toString('hex');

  if (!used[0]) await createFile(formatFile, `${FORMAT} ${check}\n`);
  const [format, expected] = (await readFile(formatFile, 'utf8')).trim().split(' ');
  if (format !== String(FORMAT)) {
    const remedy = `Use the version of Garboard that wrote it, or restore ${formatFile} from a backup`;
    throw refuse('secret-store-format', `it is not in format ${FORMAT}, which this version reads`, remedy);
  }
  if (expected !== check) {
    const remedy = givenKey
      ? `Set it to that key, or unset it to use ${keyFile}`
      : 'Restore that key from a backup, or set GARBOARD_SECRET_KEY to it';
    throw refuse('secret-key-wrong', `${source} does not hold the key that it was made with`, remedy);
  }
  return { encryption: derive('encryption'), naming: derive('naming') };
}

async function exists(path: string): Promise<boolean> {
  return (await tolerating('ENOENT', stat(path))) !== undefined;
}
