import { randomBytes } from 'node:crypto';
import { decryptExport, encryptExport } from '../../activities/secrets/export-cipher';
import { fixture } from '../state/fixture';
import type { ApiClient } from '../support/api-client';

export const PASSPHRASE = fixture.passphrase;

/** As long as a name may be, which makes the longest instance ids and entity keys. */
export function newName(): string {
  return `conformance-${randomBytes(32).toString('hex')}`.slice(0, 63);
}

interface Changes {
  outputs?: object;
  password?: string;
  /** An SSH server on loopback. */
  server?: { port: number; pin: string };
}

let stored: Promise<unknown> | undefined;

/** Gives the service a one-node cluster to act on, with no host behind it. */
export async function importCluster(service: ApiClient, name: string, { outputs, password, server }: Changes) {
  const text = JSON.stringify(await (stored ??= decryptExport(fixture.export, PASSPHRASE)));
  const replaced: Record<string, unknown> = {
    host: '127.0.0.1',
    port: server?.port,
    apiPort: server?.port,
    hostKey: server?.pin,
  };
  const content = JSON.parse(
    text,
    (key, value) => replaced[key] ?? (value === fixture.sshPassword && password ? password : value),
  );
  content.state.record.document.name = name;
  Object.assign(content.state.record.outputs, outputs);
  const file = await encryptExport(name, content, PASSPHRASE);
  const { status, body } = await service.request('POST', `clusters/${name}/import`, {
    passphrase: PASSPHRASE,
    export: file,
  });
  if (status !== 200) throw new Error(`The import failed: ${body.detail}`);
}
