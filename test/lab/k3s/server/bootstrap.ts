// The CAs live in the datastore, encrypted with the server token, so a snapshot carries them.
import { createCipheriv, createDecipheriv, randomBytes } from 'node:crypto';
import { existsSync, statSync, utimesSync } from 'node:fs';
import { sha256, write } from '../system';
import type { Etcd } from './etcd';
import { type Pki, sharedFiles } from './pki';

export type Bootstrap = Record<string, { content: string; writtenAt: number }>;

const keyOf = (password: string): string => `/bootstrap/${sha256(password).slice(0, 12)}`;
const cipherKey = (password: string): Buffer => Buffer.from(sha256(`cipher ${password}`), 'hex');

export function bootstrapOnDisk(pki: Pki): Bootstrap {
  return Object.fromEntries(
    sharedFiles.map((file) => [file, { content: pki.read(file), writtenAt: statSync(pki.path(file)).mtimeMs }]),
  );
}

export async function loadBootstrap(etcd: Etcd, password: string): Promise<Bootstrap | undefined> {
  const range = { key: btoa('/bootstrap/'), range_end: btoa('/bootstrap0'), serializable: true };
  const { kvs } = await etcd.call('kv/range', range);
  if (!kvs) return undefined;
  const entry = kvs.find(({ key }: any) => atob(key) === keyOf(password));
  if (!entry) throw new Error('bootstrap data already found and encrypted with different token');
  const bytes = Buffer.from(entry.value, 'base64');
  const decipher = createDecipheriv('aes-256-ctr', cipherKey(password), bytes.subarray(0, 16));
  return JSON.parse(decipher.update(bytes.subarray(16)).toString());
}

export async function saveBootstrap(
  etcd: Etcd,
  data: Bootstrap,
  password: string,
  oldPassword?: string,
): Promise<void> {
  const iv = randomBytes(16);
  const value = Buffer.concat([
    iv,
    createCipheriv('aes-256-ctr', cipherKey(password), iv).update(JSON.stringify(data)),
  ]);
  const put = { requestPut: { key: btoa(keyOf(password)), value: value.toString('base64') } };
  const drop =
    oldPassword && oldPassword !== password ? [{ requestDeleteRange: { key: btoa(keyOf(oldPassword)) } }] : [];
  await etcd.call('kv/txn', { success: [put, ...drop] });
}

/** Makes the disk match the datastore. A file that was changed later stops k3s, except in a reset. */
export function restoreFiles(pki: Pki, data: Bootstrap, force = false): void {
  const differing = sharedFiles.filter((file) => !existsSync(pki.path(file)) || pki.read(file) !== data[file]!.content);
  const newer = differing.filter(
    (file) => (statSync(pki.path(file), { throwIfNoEntry: false })?.mtimeMs ?? 0) > data[file]!.writtenAt,
  );
  if (newer.length > 0 && !force) {
    throw new Error(
      `${newer.map((file) => pki.path(file)).join(', ')} newer than datastore and could cause a cluster outage. Remove the file(s) from disk and restart to be recreated from datastore.`,
    );
  }
  for (const file of differing) {
    const { content, writtenAt } = data[file]!;
    utimesSync(write(pki.path(file), content), writtenAt / 1000, writtenAt / 1000);
  }
}
