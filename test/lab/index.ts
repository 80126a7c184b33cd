// What tests use. docs/lab.md describes it.
import { existsSync, readFileSync } from 'node:fs';
import { Host, type HostOptions } from './host';
import { mirror } from './mirror/control';
import { defaultVersion } from './mirror/releases';

export { type Cluster, type ClusterOptions, stageCluster, stageK3s, startCluster } from './cluster';
export { Host, type HostOptions } from './host';
export { kubectl, nodes, waitForReady } from './kubectl';
export { mirror, type MirrorSettings } from './mirror/control';
export { channels, defaultVersion, versions } from './mirror/releases';
export { output, type Result, run, until } from './process';

/** On every host. All accept the lab's key and `password`. */
export const users = {
  root: 'root',
  sudo: 'ops',
  sudoWithPassword: 'guarded',
  noSudo: 'plain',
  /** Logs in to a tcsh that prints a greeting. Its sudo needs no password. */
  noisyShell: 'quirky',
};
export const password = "lab pa$$'word";
export const privateKeyFile = '/run/lab/id_ed25519';

/** On every node. `GET /` on port 8080, or `$PORT`, gives `web TAG POD`; `GET /?NAME` gives that variable. */
export const images = { web: 'lab.test/web:1', nextWeb: 'lab.test/web:2', pause: 'lab.test/pause:1' };

export interface LabOptions {
  hosts?: string[] | Record<string, HostOptions>;
  /** Servers run only etcd and the API server, and nodes only register and heartbeat. */
  light?: boolean;
}

export interface DocumentOptions {
  name?: string;
  servers: string[];
  agents?: string[];
  /** Laid over the generated `spec`. */
  spec?: Record<string, unknown>;
}

export interface K3sDocument {
  kind: 'k3s';
  name: string;
  spec: Record<string, any>;
}

export class Lab {
  readonly mirror = mirror;
  readonly privateKey = readFileSync(privateKeyFile, 'utf8');
  private readonly byName = new Map<string, Host>();

  constructor(private readonly light = false) {}

  get hosts(): Host[] {
    return [...this.byName.values()];
  }

  host(name: string): Host {
    const host = this.byName.get(name);
    if (!host) throw new Error(`The lab has no host named ${name}.`);
    return host;
  }

  /** Boots one more host. */
  async addHost(name: string, options: HostOptions = {}): Promise<Host> {
    if (this.byName.has(name)) throw new Error(`The lab already has a host named ${name}.`);
    const host = new Host(name, { light: this.light, ...options });
    this.byName.set(name, host);
    await host.powerOn();
    return host;
  }

  async removeHost(name: string): Promise<void> {
    const host = this.host(name);
    this.byName.delete(name);
    await host.remove();
  }

  /** A document that is ready to apply. Private hosts are reached through the host that is on both networks. */
  document({ name = 'lab', servers, agents = [], spec }: DocumentOptions): K3sDocument {
    const entries = (names: string[]): object => Object.fromEntries(names.map((name) => [name, this.node(name)]));
    return {
      kind: 'k3s',
      name,
      spec: {
        k3s_version: defaultVersion,
        mirror: mirror.url,
        connection: { user: users.sudo, private_key: this.privateKey },
        ...(process.env.LAB_K3S_BINARY && { global_flags: [`--pause-image ${images.pause}`] }),
        servers: entries(servers),
        agents: entries(agents),
        ...spec,
      },
    };
  }

  /** Removes every host, and puts the mirror back as it was. */
  async stop(): Promise<void> {
    await Promise.all(this.hosts.map(({ name }) => this.removeHost(name)));
    mirror.reset();
  }

  private node(name: string): object {
    const { ip, privateIp, sshPort } = this.host(name);
    const bastion = ip === privateIp && this.hosts.find((host) => host.privateIp && host.privateIp !== host.ip);
    const connection = {
      ...(sshPort !== 22 && { port: sshPort }),
      ...(bastion && { bastion_host: bastion.ip, bastion_port: bastion.sshPort }),
    };
    return Object.keys(connection).length > 0 ? { ip, connection } : { ip };
  }
}

/** Boots the hosts, and returns once each accepts SSH logins. */
export async function startLab({ hosts = [], light }: LabOptions = {}): Promise<Lab> {
  if (!existsSync(privateKeyFile)) throw new Error('This runs only inside the lab. Use: npm run test:lab');
  const lab = new Lab(light);
  const entries = Array.isArray(hosts) ? hosts.map((name) => [name, {}] as const) : Object.entries(hosts);
  const boots = await Promise.allSettled(entries.map(([name, options]) => lab.addHost(name, options)));
  const failure = boots.find((boot) => boot.status === 'rejected');
  if (!failure) return lab;
  await lab.stop();
  throw failure.reason;
}

/** `numbered('agent', 2)` is `['agent-1', 'agent-2']`. */
export function numbered(prefix: string, count: number): string[] {
  return Array.from({ length: count }, (_, index) => `${prefix}-${index + 1}`);
}
