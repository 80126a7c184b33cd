// Snapshots, restores and rotation. Each finds the host's data folder by itself.
import { GarboardError } from '../../shared/errors';
import { digestOf } from '../../shared/json';
import type { Role } from '../../shared/k3s/cluster';
import type { Snapshot } from '../../shared/k3s/host';
import type { SecretRef } from '../../shared/secrets';
import { passwordOf } from '../pki';
import type { Scope } from '../scope';
import { subjectOf, type Host, type RunScript, type Target, type Values } from './host-script';
import type { Report } from './report';
import upkeep from './scripts/upkeep.sh';
import { readSettings } from './settings';

export interface UpkeepActivities {
  /**
   * One snapshot for each name in an epoch. k3s adds the node and the time to the name.
   * `prune` then deletes all but the newest `keep` of this node's snapshots whose names start with `prefix`.
   * Such a snapshot needs only its local file, so a failed upload does not fail it.
   */
  takeSnapshot(
    input: Host & { name: string; prune?: { prefix: string; keep: number } },
    scope: Scope,
  ): Promise<{ name: string }>;
  /** Oldest first. A server that is down knows only its own files. */
  listSnapshots(input: Pick<Target, 'ssh' | 'node'>, scope: Scope): Promise<Snapshot[]>;
  /** Leaves the service stopped. `snapshot` is a name, or a path on the host. */
  resetFromSnapshot(input: Host & { snapshot: string; fromS3: boolean }, scope: Scope): Promise<void>;
  /** Leaves the service stopped. */
  moveDatastoreAside(input: Host, scope: Scope): Promise<void>;
  copySqlite(input: Host, scope: Scope): Promise<void>;
  rotateCertificates(input: Host & { role: Role }, scope: Scope): Promise<void>;
  rotateToken(input: Host & { token: SecretRef; newToken: SecretRef }, scope: Scope): Promise<void>;
}

interface SnapshotFile {
  spec: { snapshotName: string; location: string };
  status?: { size?: string | number; creationTime?: string; readyToUse?: boolean };
}

/** A Kubernetes quantity, such as `2Mi` or `1500k`. */
function bytesOf(quantity: string): number {
  const [, prefix = '', binary] = /([kKMGT])(i?)$/.exec(quantity) ?? [];
  const power = prefix ? 'KMGT'.indexOf(prefix.toUpperCase()) + 1 : 0;
  return Number.parseFloat(quantity) * (binary ? 1024 : 1000) ** power;
}

export function snapshotsIn(said: Report): Snapshot[] {
  const local = said.all('local').map((line): Snapshot => {
    const [size, seconds, ...words] = line.split(' ');
    const path = words.join(' ');
    const createdAt = new Date(Number(seconds) * 1000).toISOString();
    return { name: path.replace(/.*\//, ''), location: `file://${path}`, size: Number(size), createdAt };
  });
  const { items } = JSON.parse(said.text('listing') || '{}') as { items?: SnapshotFile[] | null };
  const listed = (items ?? [])
    .filter(({ status }) => status?.readyToUse !== false)
    .map(({ spec, status }): Snapshot => ({
      name: spec.snapshotName,
      location: spec.location,
      size: bytesOf(String(status?.size ?? 0)),
      createdAt: new Date(status?.creationTime ?? 0).toISOString(),
    }));
  const byLocation = new Map([...local, ...listed].map((snapshot) => [snapshot.location, snapshot]));
  return [...byLocation.values()].sort((a, b) => a.createdAt.localeCompare(b.createdAt));
}

function curlOption(name: string, value: string): string {
  return `${name} = "${value.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"\n`;
}

export function upkeepActivities(run: RunScript): UpkeepActivities {
  const call = (target: Target, main: string, values: Values, scope: Scope): Promise<Report> =>
    run(target, { purpose: main.replaceAll('_', ' '), uses: [upkeep], values, main }, scope);

  return {
    async takeSnapshot(input, scope) {
      if (!/^[A-Za-z0-9][\w.-]{0,127}$/.test(input.name)) {
        throw new GarboardError({
          code: 'invalid-snapshot-name',
          subject: subjectOf(input),
          cause: `${JSON.stringify(input.name)} cannot name a snapshot`,
          remedy: 'Use up to 128 letters, digits, dots, dashes and underscores, starting with a letter or a digit.',
        });
      }
      const { name, prune } = input;
      const main = prune ? 'take_snapshot; prune_snapshots' : 'take_snapshot';
      const said = await run(
        input,
        {
          purpose: 'take a snapshot',
          uses: [upkeep],
          values: { name, ...prune, upload_optional: Boolean(prune) },
          main,
        },
        scope,
      );
      return { name: said.text('name') };
    },

    async listSnapshots(input, scope) {
      const said = await call(input, 'list_snapshots', {}, scope);
      // The settings come only when a running k3s gave no list, and then the local files may not be all.
      if (readSettings(said).config['etcd-s3']) {
        throw new GarboardError({
          code: 'snapshots-unavailable',
          subject: subjectOf(input),
          cause: 'k3s could not list its snapshots',
          remedy: 'Check the S3 settings, and that the cluster has quorum.',
          transient: true,
        });
      }
      return snapshotsIn(said);
    },

    async resetFromSnapshot(input, scope) {
      const { snapshot, fromS3 } = input;
      const values = { snapshot, from_s3: fromS3, step: `reset-${digestOf(snapshot)}` };
      await call(input, 'reset_from_snapshot', values, scope);
    },

    async moveDatastoreAside(input, scope) {
      await call(input, 'move_datastore_aside', {}, scope);
    },

    async copySqlite(input, scope) {
      await call(input, 'copy_sqlite', {}, scope);
    },

    async rotateCertificates(input, scope) {
      await call(input, 'rotate_certificates', { role: input.role }, scope);
    },

    async rotateToken(input, scope) {
      const password = passwordOf(await scope.secrets.reveal(input.token));
      const newToken = passwordOf(await scope.secrets.reveal(input.newToken));
      const request =
        curlOption('user', `server:${password}`) +
        curlOption('header', 'Content-Type: application/json') +
        curlOption('data', JSON.stringify({ newToken }));
      await call(input, 'rotate_token', { new_password: newToken, request }, scope);
    },
  };
}
