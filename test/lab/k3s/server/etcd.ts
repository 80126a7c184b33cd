import { randomBytes } from 'node:crypto';
import { existsSync, linkSync, renameSync, rmSync } from 'node:fs';
import { Client, hostPort } from '../http';
import { argumentsOf, execute, log, read, readIfThere, retry, startComponent, unixTime, write } from '../system';
import type { Settings } from './settings';

export interface Member {
  ID: string;
  name?: string;
  peerURLs: string[];
  clientURLs?: string[];
  isLearner?: boolean;
}

const nodeNameOf = (member: Member): string | undefined => member.name?.replace(/-[^-]*$/, '');
export const addressOf = (member: Member): string => new URL(member.peerURLs[0]!).hostname.replace(/[[\]]/g, '');

/** This server's real etcd. Without `embedded` it plays SQLite: it listens only on loopback and admits nobody. */
export class Etcd {
  readonly folder: string;
  readonly url: string;
  private readonly sqlite: string;
  private readonly peerUrl: string;
  private readonly client: Client;
  readonly embedded: boolean;

  constructor(private readonly settings: Settings) {
    const { config, folder, node } = settings;
    this.sqlite = `${folder}/db/state.db`;
    this.embedded =
      existsSync(`${folder}/db/etcd/member`) ||
      config.on('cluster-init') ||
      config.on('cluster-reset') ||
      !!config.text('server');
    this.folder = this.embedded ? `${folder}/db/etcd` : `${this.sqlite}-files`;
    this.url = `http://127.0.0.1:${this.embedded ? 2379 : 2399}`;
    this.peerUrl = this.embedded ? `http://${hostPort(node.ips[0]!, 2380)}` : 'http://127.0.0.1:2400';
    this.client = new Client(this.url);
  }

  get hasData(): boolean {
    return existsSync(`${this.folder}/member/wal`);
  }

  get name(): string {
    const file = `${this.folder}/name`;
    return readIfThere(file) ?? read(write(file, `${this.settings.node.name}-${randomBytes(4).toString('hex')}`));
  }

  call(method: string, body: object = {}): Promise<any> {
    return this.client.post(`/v3/${method}`, body);
  }

  async members(): Promise<Member[]> {
    return (await this.call('cluster/member/list')).members;
  }

  /** Throws while there is no leader. */
  async isLeader(): Promise<boolean> {
    const { header, leader } = await this.call('maintenance/status');
    if (!leader) throw new Error('etcdserver: no leader');
    return header.member_id === leader;
  }

  /** Deals with what earlier runs left: the data of a removed member, or of SQLite. */
  async prepare(): Promise<void> {
    const joins = this.settings.config.text('server');
    if (existsSync(`${this.folder}/tombstone`)) {
      if (!joins)
        throw new Error(
          'tombstone file has been detected but --server is empty: backup and delete ${datadir}/server/db to create a new cluster, or set --server to rejoin the cluster',
        );
      log('info', 'tombstone file has been detected, removing data dir to rejoin the cluster');
      this.moveAside();
    }
    if (this.embedded && !this.hasData && !joins && existsSync(this.sqlite)) {
      log('info', 'Migrating content from sqlite to etcd');
      await this.rebuildFrom(`${this.sqlite}-files/member/snap/db`, false);
      renameSync(this.sqlite, `${this.sqlite}.migrated`);
      rmSync(`${this.sqlite}-files`, { recursive: true });
    }
  }

  /** Makes this the only member of a cluster that has the given database's content. Earlier data is kept aside. */
  async rebuildFrom(database: string, checkHash: boolean): Promise<void> {
    const name = `${this.settings.node.name}-${randomBytes(4).toString('hex')}`;
    const staging = `${this.folder}-${name}`;
    const flags = {
      name,
      'data-dir': staging,
      'initial-cluster': `${name}=${this.peerUrl}`,
      'initial-cluster-token': name,
      'initial-advertise-peer-urls': this.peerUrl,
      'skip-hash-check': !checkHash,
    };
    await execute('etcdctl', ['snapshot', 'restore', database, ...argumentsOf(flags)]);
    write(`${staging}/name`, name);
    if (existsSync(this.folder)) this.moveAside();
    renameSync(staging, this.folder);
  }

  /** Asks to be a learner. etcd admits one at a time, and none while a member is down. */
  async join(supervisor: Client): Promise<string> {
    const attempt = async (): Promise<Member[] | Error> => {
      const { members } = (await supervisor.get('/db/info')) as { members: Member[] };
      if (members.some((member) => nodeNameOf(member) === this.settings.node.name && member.name !== this.name)) {
        return new Error('etcd cluster join failed: duplicate node name found, please use a unique name for this node');
      }
      if (members.some((member) => !member.name && member.peerURLs[0] === this.peerUrl)) return members;
      return (await supervisor.post('/db/members', { peerURLs: [this.peerUrl], isLearner: true })).members;
    };
    const members = await retry(250, attempt, 'Waiting for other members to finish joining etcd cluster');
    if (members instanceof Error) throw members;
    return members
      .map(({ name, ID, peerURLs: [url] }) => `${url === this.peerUrl ? this.name : (name ?? ID)}=${url}`)
      .join();
  }

  /** Returns once it is a voter in a cluster that has quorum. */
  async start(peers?: string): Promise<void> {
    const { config, node } = this.settings;
    const advertised = this.embedded ? `http://${hostPort(node.ips[0]!, 2379)}` : this.url;
    const flags = {
      name: this.name,
      'data-dir': this.folder,
      'listen-peer-urls': this.peerUrl,
      'initial-advertise-peer-urls': this.peerUrl,
      'listen-client-urls': [...new Set([this.url, advertised])].join(),
      'advertise-client-urls': advertised,
      'initial-cluster': peers ?? `${this.name}=${this.peerUrl}`,
      'initial-cluster-state': peers ? 'existing' : 'new',
      'initial-cluster-token': this.name,
      'pre-vote': true,
    };
    startComponent('etcd', argumentsOf(flags, this.embedded ? config.list('etcd-arg') : []), (output) => {
      if (!output.includes('permanently removed from the cluster')) return;
      write(`${this.folder}/tombstone`, '');
      log('info', 'This node has been removed from the cluster - please restart k3s to rejoin the cluster');
    });
    await retry(
      50,
      () => this.call('kv/range', { key: btoa('health') }),
      'Waiting for etcd server to become available',
    );

    if (!this.embedded && !existsSync(this.sqlite)) linkSync(`${this.folder}/member/snap/db`, this.sqlite);
    const self = (await this.members()).find(({ name }) => name === this.name);
    if (self && self.peerURLs[0] !== this.peerUrl) {
      throw new Error(
        `this server is a not a member of the etcd cluster. Found [${self.peerURLs}], expect: ${this.peerUrl}`,
      );
    }
  }

  private moveAside(): void {
    let time = unixTime();
    while (existsSync(`${this.folder}-old-${time}`)) time++;
    renameSync(this.folder, `${this.folder}-old-${time}`);
  }
}
