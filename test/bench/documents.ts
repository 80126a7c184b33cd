import { numbered } from '../lab';

export interface Nodes {
  servers: string[];
  agents: string[];
}

export type Labels = Record<string, string>;

export const nodesOf = (count: number): Nodes => ({
  servers: numbered('server', 3),
  agents: numbered('agent', count - 3),
});

/** Three labels. Each `edition` has other values for all of them. */
export function labelsOf(edition: number): Labels {
  return Object.fromEntries(['pool', 'zone', 'rack'].map((key) => [`example.com/${key}`, `${key}-${edition}`]));
}

/** A `servers` or `agents` input, which Garboard and the module share. */
export function entriesOf(names: string[], entry: (name: string) => object): Record<string, object> {
  return Object.fromEntries(names.map((name) => [name, entry(name)]));
}

/** For hosts that exist only in memory. Their addresses are reserved for benchmarks. */
export function imaginaryCluster(size: number, edition = 1) {
  const { servers, agents } = nodesOf(size);
  const all = [...servers, ...agents];
  const entry = (name: string) => {
    const number = all.indexOf(name) + 1;
    return { ip: `198.18.${number >> 8}.${number & 255}`, labels: labelsOf(edition) };
  };
  const common = { k3s_version: 'v1.34.3+k3s1', connection: { user: 'ops', password: 'an-ssh-password' } };
  const cidr = { pods: '10.64.0.0/14', services: '10.43.0.0/16' };
  const spec = { ...common, cidr, servers: entriesOf(servers, entry), agents: entriesOf(agents, entry) };
  return { kind: 'k3s', name: 'bench', spec };
}
