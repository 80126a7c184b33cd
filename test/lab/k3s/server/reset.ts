// `k3s server --cluster-reset`: makes this server the only member, with its own data or a snapshot's.
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { createServer } from 'node:net';
import { log, stopComponents, write } from '../system';
import { loadBootstrap, restoreFiles } from './bootstrap';
import type { Etcd } from './etcd';
import type { Pki } from './pki';
import type { Settings } from './settings';
import { s3Store } from './snapshot-stores';

export const resetFlagOf = ({ folder }: Settings): string => `${folder}/db/reset-flag`;

async function snapshotFile({ config, folder }: Settings, path: string): Promise<string> {
  if (config.on('etcd-s3')) {
    const bytes = await s3Store(config)
      .get(path)
      .catch((error) => {
        throw new Error(`failed to download snapshot from S3: ${error.message}`);
      });
    return write(`${folder}/db/snapshots/${path}`, bytes);
  }
  if (!existsSync(path)) throw new Error(`etcd: snapshot path does not exist: ${path}`);
  return path;
}

export async function resetCluster(
  settings: Settings,
  etcd: Etcd,
  pki: Pki,
  password: string | undefined,
): Promise<void> {
  const { config } = settings;
  if (config.text('server')) {
    throw new Error(
      'cannot perform cluster-reset while server URL is set - remove server from configuration before resetting',
    );
  }
  if (existsSync(resetFlagOf(settings))) {
    throw new Error(
      `Managed etcd cluster membership was previously reset, please remove the cluster-reset flag and start k3s normally. If you need to perform another cluster reset, you must first manually delete the file at ${resetFlagOf(settings)}`,
    );
  }
  if (!password)
    throw new Error(`${settings.folder}/token does not exist, please pass --token to complete the restoration`);
  // Fails while k3s runs.
  await once(createServer((socket) => socket.destroy()).listen(settings.port), 'listening');

  const path = config.text('cluster-reset-restore-path');
  if (!path && !etcd.hasData) throw new Error('there is no etcd data to reset');
  await etcd.rebuildFrom(path ? await snapshotFile(settings, path) : `${etcd.folder}/member/snap/db`, !!path);
  await etcd.start();
  restoreFiles(pki, (await loadBootstrap(etcd, password))!, true);
  write(resetFlagOf(settings), '');
  await stopComponents();
  log(
    'info',
    'Managed etcd cluster membership has been reset, restart without --cluster-reset flag now. Backup and delete ${datadir}/server/db on each peer etcd server and rejoin the nodes',
  );
}
