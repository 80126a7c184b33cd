import { randomUUID } from 'node:crypto';
import { link, mkdir, open, rename, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';

/** Writes a file that only its owner can read. A reader sees all of it or none, also after a power cut. */
export function replaceFile(path: string, content: string | Uint8Array): Promise<void> {
  return publish(path, content, rename);
}

/** As `replaceFile`, but the first writer wins. */
export function createFile(path: string, content: string): Promise<void> {
  return publish(path, content, (draft) => tolerating('EEXIST', link(draft, path)));
}

export async function tolerating<T>(code: 'ENOENT' | 'EEXIST', attempt: Promise<T>): Promise<T | undefined> {
  try {
    return await attempt;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === code) return undefined;
    throw error;
  }
}

async function publish(
  path: string,
  content: string | Uint8Array,
  put: (draft: string, path: string) => Promise<void>,
): Promise<void> {
  const folder = dirname(path);
  await makeFolder(folder);
  const draft = join(folder, `.${randomUUID()}`);
  try {
    await writeFile(draft, content, { mode: 0o600, flush: true });
    await put(draft, path);
  } finally {
    await rm(draft, { force: true });
  }
  await syncFolder(folder);
}

async function makeFolder(folder: string): Promise<void> {
  const outermost = await mkdir(folder, { recursive: true, mode: 0o700 });
  for (let made = folder; outermost && made.length >= outermost.length; made = dirname(made)) {
    await syncFolder(dirname(made));
  }
}

async function syncFolder(folder: string): Promise<void> {
  // Windows cannot flush a folder.
  if (process.platform === 'win32') return;
  const handle = await open(folder, 'r');
  await handle.sync().finally(() => handle.close());
}
