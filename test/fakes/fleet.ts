// Hosts and k3s clusters in memory, where everything is instant. It records each breach of a promise as it happens.
import { canonicalJson } from '../../shared/json';
import type { HostSetup } from '../../shared/k3s/cluster';
import { JOIN_SETTINGS, type Claim } from '../../shared/k3s/host';
import type { LiveNode } from '../../shared/kubernetes/node';
import { parseTaint } from '../../shared/kubernetes/syntax';

export interface Files {
  /** With its secrets revealed. */
  setup: HostSetup;
  version: string;
}

export interface FakeK3s extends Files {
  /** What the running process started with. Unset while it is stopped or failing. */
  running?: string;
  failure?: string;
  enabled: boolean;
  staged?: string;
  rollback?: Files;
  /** The CA hash in its data folder, or that it trusts. */
  ca?: string;
  hasData?: boolean;
  forced?: string;
}

export interface FakeHost {
  address: string;
  up: boolean;
  key: string;
  machineId: string;
  claim?: Claim;
  k3s?: FakeK3s;
  snapshots: Map<string, Map<string, LiveNode>>;
  starts: number;
}

export interface ControlPlane {
  ca: string;
  password: string;
  nodes: Map<string, LiveNode>;
  /** Hosts by node name. */
  hosts: Map<string, FakeHost>;
  members: Set<string>;
  /** Nodes with a pod that its disruption budget will not let go. */
  undrainable: Set<string>;
}

export const passwordIn = (token: unknown) => String(token).replace(/^.*:/, '');

export function fingerprint({ setup: { config, manifests, ...rest }, version }: Files): string {
  const read = Object.entries(config).filter(([key]) => !(JOIN_SETTINGS as readonly string[]).includes(key));
  return canonicalJson([Object.fromEntries(read), rest, version]);
}

export class Fleet {
  readonly hosts = new Map<string, FakeHost>();
  readonly planes = new Map<string, ControlPlane>();
  readonly breaches: string[] = [];
  /** Every start, stop, snapshot and removal, in order. */
  readonly history: string[] = [];
  channels: Record<string, string> = { latest: 'v1.34.3+k3s1', stable: 'v1.34.3+k3s1' };
  private installs = 0;

  /** Any address has a bare host. */
  host(address: string): FakeHost {
    return this.hosts.get(address) ?? this.reinstall(address);
  }

  reinstall(address: string): FakeHost {
    const old = this.hosts.get(address);
    if (old) Object.assign(old, { up: false, k3s: undefined });
    const id = ++this.installs;
    const key = `ssh-ed25519 SHA256:${String(id).padStart(43, 'A')}`;
    const host = { address, up: true, key, machineId: `machine-${id}`, snapshots: new Map(), starts: 0 };
    this.hosts.set(address, host);
    return host;
  }

  get plane(): ControlPlane {
    if (this.planes.size !== 1) throw new Error(`There are ${this.planes.size} clusters`);
    return [...this.planes.values()][0];
  }

  isRunning(plane: ControlPlane, name: string): boolean {
    const host = plane.hosts.get(name);
    return Boolean(host?.up && host.k3s?.running && host.k3s.setup.config['node-name'] === name);
  }

  hasQuorum(plane: ControlPlane, without?: string): boolean {
    const running = [...plane.members].filter((name) => name !== without && this.isRunning(plane, name));
    return running.length * 2 > plane.members.size;
  }

  /** A Node as the API would show it now. */
  view(plane: ControlPlane, node: LiveNode): LiveNode {
    const status = (holds: boolean) => ({ status: holds ? 'True' : 'False' });
    const running = this.isRunning(plane, node.name);
    const isServer = 'node-role.kubernetes.io/etcd' in node.labels;
    const voter = isServer && { EtcdIsVoter: status(running && plane.members.has(node.name)) };
    return structuredClone({ ...node, conditions: { Ready: status(running), ...voter } });
  }

  /** `planned`: a restore, which is meant to take the cluster down. */
  stop(host: FakeHost, { planned = false } = {}): void {
    const { k3s } = host;
    if (!k3s?.running) return;
    const name = String(k3s.setup.config['node-name']);
    const plane = this.planes.get(k3s.ca!);
    const matters = plane?.members.has(name) && plane.members.size > 1 && this.hasQuorum(plane);
    if (matters && !planned && !this.hasQuorum(plane!, name)) this.breaches.push(`stopping ${name} broke quorum`);
    k3s.running = undefined;
    this.history.push(`stop ${name}`);
  }

  start(host: FakeHost): void {
    const k3s = host.k3s!;
    k3s.enabled = true;
    if (k3s.running) return;
    host.starts++;
    this.history.push(`start ${k3s.setup.config['node-name']}`);
    k3s.failure = this.boot(host, k3s);
    k3s.running = k3s.failure ? undefined : fingerprint(k3s);
  }

  /** Returns why k3s exits, if it does. */
  private boot(host: FakeHost, k3s: FakeK3s): string | undefined {
    const { config, role } = k3s.setup;
    const name = String(config['node-name']);
    if (JSON.stringify(config).includes('no-such-argument')) return 'unknown flag: --no-such-argument';
    if (role === 'server' && !k3s.hasData && !config.server) this.found(k3s, name);
    const isNew = role === 'server' ? !k3s.hasData : !k3s.ca;
    const seed = isNew ? this.hosts.get(new URL(String(config.server)).hostname) : host;
    const plane = this.planes.get(seed?.k3s?.ca ?? '');
    if (!plane || (isNew && !(seed!.up && seed!.k3s!.running))) return 'failed to get CA certs';
    if (role === 'server' && passwordIn(config.token) !== plane.password) return 'encrypted with different token';
    if (isNew && plane.nodes.has(name) && plane.hosts.get(name) !== host) return 'Node password rejected';
    if (role === 'server' && !plane.members.has(name)) {
      if ([...plane.members].some((member) => !this.isRunning(plane, member))) return 'etcd: unhealthy cluster';
      plane.members.add(name);
    }
    Object.assign(k3s, { ca: plane.ca, hasData: role === 'server' });
    plane.hosts.set(name, host);
    // The kubelet starts last, when a server is already a voting member.
    if (JSON.stringify(config).includes('bad-kubelet')) return 'kubelet exited: bad-kubelet';
    plane.nodes.set(name, { ...(plane.nodes.get(name) ?? newNode(name, k3s)), kubeletVersion: k3s.version });
    return undefined;
  }

  private found(k3s: FakeK3s, name: string): void {
    const ca = (k3s.ca ??= `own${this.installs++}`);
    if (this.planes.has(ca)) this.breaches.push(`${name} founded the cluster a second time`);
    const password = passwordIn(k3s.setup.config.token);
    const empty = { nodes: new Map(), hosts: new Map(), undrainable: new Set<string>() };
    this.planes.set(ca, { ca, password, members: new Set([name]), ...empty });
    k3s.hasData = true;
  }
}

function newNode(name: string, { setup: { role, config }, version }: FakeK3s): LiveNode {
  return {
    name,
    uid: name,
    addresses: config['node-ip'] as string[],
    kubeletVersion: version,
    cordoned: false,
    cordonedByGarboard: false,
    annotations: {},
    labels: role === 'server' ? { 'node-role.kubernetes.io/etcd': 'true' } : {},
    taints: ((config['node-taint'] ?? []) as string[]).map((taint) => parseTaint(taint)!),
    conditions: {},
  };
}
