import { readFileSync, rmSync } from 'node:fs';
import { Cron } from 'croner';
import type { Config } from '../config';
import { type Client, tolerate } from '../http';
import { execute, log, retry, sha256, unixTime } from '../system';
import type { Etcd } from './etcd';
import type { Settings } from './settings';
import { localStore, s3Store, type Snapshot, type Store } from './snapshot-stores';

const collection = '/apis/k3s.cattle.io/v1/etcdsnapshotfiles';
const holderLabel = 'etcd.k3s.cattle.io/snapshot-storage-node';

function scheduleOf(config: Config): string {
  const schedule = config.text('etcd-snapshot-schedule-cron') ?? '0 */12 * * *';
  const seconds = /^@every (\d+)s$/.exec(schedule)?.[1];
  return seconds ? `*/${seconds} * * * * *` : schedule;
}

/** The snapshots in the stores that `config` names, which is the server's or a command's. */
export class Snapshots {
  private readonly stores: Store[];

  constructor(
    private readonly settings: Settings,
    private readonly config: Config,
    private readonly etcd: Etcd,
    private readonly api: Client,
    private readonly password: () => string,
  ) {
    this.stores = [localStore(settings, config), ...(config.on('etcd-s3') ? [s3Store(config)] : [])];
  }

  async save(prefix: string): Promise<string[]> {
    const name = `${prefix}-${this.settings.node.name}-${unixTime()}`;
    const file = `/run/k3s/snapshot-${performance.now()}`;
    await execute('etcdctl', ['--endpoints', this.etcd.url, 'snapshot', 'save', file]);
    const bytes = readFileSync(file);
    rmSync(file);
    for (const store of this.stores) {
      await store.put(name, bytes);
      await this.publish(store, name);
    }
    return [name];
  }

  async list(): Promise<object[]> {
    const lists = this.stores.map(async (store) =>
      (await store.list()).map((snapshot) => this.objectOf(store, snapshot)),
    );
    return (await Promise.all(lists)).flat();
  }

  delete(names: string[]): Promise<string[]> {
    return this.remove((snapshots) => snapshots.filter(({ name }) => names.includes(name)));
  }

  prune(prefix: string): Promise<string[]> {
    const retention = Number(this.config.text('etcd-snapshot-retention') ?? 5);
    const newestFirst = (a: Snapshot, b: Snapshot): number => b.at.getTime() - a.at.getTime();
    return this.remove((all) =>
      retention < 1
        ? []
        : all
            .filter(({ name }) => name.startsWith(prefix))
            .sort(newestFirst)
            .slice(retention),
    );
  }

  /** Brings the ETCDSnapshotFile objects up to date, and takes the scheduled snapshots from now on. */
  start(): void {
    for (const store of this.stores) void retry(5000, () => this.publish(store), 'Failed to reconcile snapshots');
    if (this.config.on('etcd-disable-snapshots')) return;
    const prefix = this.config.text('etcd-snapshot-name') ?? 'etcd-snapshot';
    new Cron(
      scheduleOf(this.config),
      { protect: true, catch: (error) => log('error', `Failed to take scheduled snapshot: ${error}`) },
      async () => {
        await this.save(prefix);
        await this.prune(prefix);
      },
    );
  }

  private async remove(choose: (snapshots: Snapshot[]) => Snapshot[]): Promise<string[]> {
    const removed = new Set<string>();
    for (const store of this.stores) {
      for (const { name } of choose(await store.list())) {
        await store.delete(name);
        removed.add(name);
      }
      await this.publish(store);
    }
    return [...removed];
  }

  private async publish(store: Store, justTaken?: string): Promise<void> {
    const { items } = await this.api.get(`${collection}?labelSelector=${holderLabel}%3D${store.holder}`);
    const stale = new Set<string>(items.map((item: any) => item.metadata.name));
    for (const snapshot of await store.list()) {
      const object = this.objectOf(store, snapshot, snapshot.name === justTaken);
      if (!stale.delete(object.metadata.name)) await this.api.post(collection, object).catch(tolerate(409));
    }
    for (const name of stale) await this.api.call('DELETE', `${collection}/${name}`).catch(tolerate(404));
  }

  private objectOf({ holder, s3 }: Store, { name, location, size, at }: Snapshot, justTaken = false): any {
    const objectName = `${s3 ? 's3' : 'local'}-${name.toLowerCase().replace(/[^-a-z0-9.]/g, '-')}-${sha256(holder + location).slice(0, 6)}`;
    const annotations = justTaken
      ? { 'etcd.k3s.cattle.io/snapshot-token-hash': sha256(this.password()).slice(0, 12) }
      : {};
    return {
      apiVersion: 'k3s.cattle.io/v1',
      kind: 'ETCDSnapshotFile',
      metadata: { name: objectName, labels: { [holderLabel]: holder }, annotations },
      spec: { snapshotName: name, nodeName: s3 ? 's3' : holder, location, s3 },
      status: { size: String(size), creationTime: `${at.toISOString().slice(0, 19)}Z`, readyToUse: true },
    };
  }
}
