import { resolve } from 'node:path';
import { invalidAt } from '../../shared/document/findings';
import { secretSources } from '../../shared/document/sources';
import type { Source } from '../../shared/document/values';
import { type Failure, GarboardError, type Path, toFailure } from '../../shared/errors';
import { sha256 } from '../../shared/json';
import { expandTilde } from '../service/home';
import type { Input } from './documents';
import { readText } from './text';

/**
 * A copy of the document with each `{ file }` and `{ env }` replaced by its value. One that cannot be read is
 * replaced by a reference to nothing, so that the rest of the document can still be checked.
 */
export async function resolveSecrets({
  raw,
  folder,
}: Pick<Input, 'raw' | 'folder'>): Promise<{ resolved: unknown; unread: Failure[] }> {
  const resolved = structuredClone(raw);
  const unread: Failure[] = [];
  // Many nodes may name one source, and a pipe can be read only once.
  const values = new Map<string, string>();
  for (const { path, source } of secretSources(raw)) {
    const id = JSON.stringify(source);
    const value =
      values.get(id) ??
      (await valueOf(source, folder).catch((error: unknown) => {
        const { subject, cause, remedy } = toFailure(error, id);
        unread.push(invalidAt(path, `${subject} ${cause}`, remedy, 'unreadable-secret'));
        return `secret:${sha256(id).slice(0, 32)}`;
      }));
    values.set(id, value);
    setAt(resolved, path, value);
  }
  return { resolved, unread };
}

async function valueOf(source: Source, folder: string): Promise<string> {
  const name = 'env' in source ? `the environment variable ${source.env}` : resolve(folder, expandTilde(source.file));
  const value = 'env' in source ? process.env[source.env] : await readText(name);
  if (value) return value;
  throw new GarboardError({
    code: 'unreadable-secret',
    subject: name,
    cause: value === '' ? 'is empty' : 'is not set',
  });
}

export function setAt(root: unknown, path: Path, value: unknown): void {
  type Container = Record<string | number, unknown>;
  const parent = path.slice(0, -1).reduce((node, step) => (node as Container)[step], root);
  (parent as Container)[path.at(-1) ?? ''] = value;
}
