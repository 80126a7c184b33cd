// What the fleet and the real activities must both do. The same tests run on each.
import type { K3sHostActivities } from '../../activities/k3s/hosts';
import type { NodeActivities } from '../../activities/kubernetes/nodes';
import type { Scope } from '../../activities/scope';
import type { HostSetup, K3sCredentials, ReleaseSource, Role } from '../../shared/k3s/cluster';
import { accessThrough } from '../../shared/k3s/state';
import { keysOf, NO_KEYS } from '../../shared/kubernetes/fields';
import type { SshTarget } from '../../shared/ssh/target';

export interface Party {
  activities: K3sHostActivities & NodeActivities;
  scope: Scope;
  source: ReleaseSource;
  /** Two bare hosts. */
  hosts: Record<Role, SshTarget>;
}

const [TAG, NEXT] = ['v1.34.3+k3s1', 'v1.34.4+k3s1'];
const WAIT_MS = 20_000;

/** The tests build on one another. */
export function k3sContract(start: () => Promise<Party>): void {
  let party: Party;
  let credentials: K3sCredentials;

  const call = (name: keyof Party['activities'], input: object): Promise<any> =>
    party.activities[name](input as never, party.scope);
  const twice = async (name: keyof Party['activities'], input: object) => {
    const [first, second] = await Promise.all([call(name, input), call(name, input)]);
    expect(second).toEqual(first);
    return first;
  };
  const codeOf = (work: Promise<unknown>) => work.then(String, ({ failure }) => failure.code);
  const at = (role: Role, claim = {}) => ({
    claim: { clusterId: 'ours', clusterName: 'prod', node: role, epoch: 2, ...claim },
    ssh: party.hosts[role],
    role,
  });
  const access = () => accessThrough([{ ssh: party.hosts.server, apiPort: 6443 }], credentials);

  function setupOf(role: Role, config = {}): HostSetup {
    const { token, agentToken } = credentials;
    const server = `https://${party.hosts.server.host}:6443`;
    const join = role === 'agent' ? { server, token: agentToken } : { 'cluster-init': true, token };
    const own = { 'node-name': role, ...(role === 'server' && { 'agent-token': agentToken }) };
    return { role, config: { ...own, ...join, ...config }, env: {}, manifests: {} };
  }
  async function factsOf(role: Role, ssh = party.hosts[role]) {
    return (await call('inspectHost', { ssh, node: role, ips: [], setup: setupOf(role), selinuxWarn: false })).facts;
  }
  async function delivery(tag: string) {
    const release = await call('resolveRelease', { source: party.source, tag, architectures: ['amd64'] });
    return { release, architecture: 'amd64', delivery: 'auto' };
  }
  async function outcomeOfStart(role: Role): Promise<string> {
    const { state } = await call('serviceState', { ...at(role), waitMs: WAIT_MS });
    return state === 'starting' ? outcomeOfStart(role) : state;
  }

  beforeAll(async () => {
    party = await start();
    credentials = await call('createCredentials', { tlsFiles: {}, generateCa: true });
  });

  test('a bare host shows its key, has nothing to start, and refuses a pin of another key', async () => {
    const [server, agent] = [await factsOf('server'), await factsOf('agent')];
    expect([server.claim, server.k3s]).toEqual([undefined, undefined]);
    expect(server.machineId).not.toBe(agent.machineId);
    await expect(factsOf('server', { ...party.hosts.server, hostKey: agent.hostKey })).rejects.toMatchObject({
      failure: { code: 'host-key-changed', facts: { hop: 'host', presented: server.hostKey } },
    });
    party.hosts.server.hostKey = server.hostKey;
    party.hosts.agent.hostKey = agent.hostKey;
    expect(await codeOf(call('startNode', at('agent')))).toBe('not-installed');
  });

  test('a founder comes up with the given CA, and reads back as it was set up', async () => {
    const setup = setupOf('server');
    await twice('installNode', { ...at('server'), ...(await delivery(TAG)), setup, pki: credentials.pki, start: true });

    expect(await outcomeOfStart('server')).toBe('active');
    const state = { service: 'active', enabled: true, restartPending: false, rollbackPending: false };
    expect(await factsOf('server')).toMatchObject({
      claim: at('server').claim,
      k3s: { ...setup, ...state, version: TAG, standard: true, datastore: 'etcd', caHash: credentials.caHash },
    });
  });

  test('a host refuses another cluster and an older epoch', async () => {
    expect(await codeOf(call('stopNode', at('server', { clusterId: 'theirs' })))).toBe('host-claimed');
    expect(await codeOf(call('stopNode', at('server', { epoch: 1 })))).toBe('stale-operation');
  });

  test('an agent stays stopped until it is started, and then registers', async () => {
    await call('installNode', { ...at('agent'), ...(await delivery(TAG)), setup: setupOf('agent'), start: false });
    expect((await factsOf('agent')).k3s).toMatchObject({ service: 'stopped', enabled: true });

    await twice('startNode', at('agent'));

    const nodes = [
      { name: 'agent', ready: true },
      { name: 'server', ready: true, voter: true },
    ];
    expect(await outcomeOfStart('agent')).toBe('active');
    expect(await call('awaitNodes', { access: access(), nodes })).toMatchObject({ done: true, pending: [] });
  });

  test('fields and cordons come and go', async () => {
    const fields = { annotations: { note: 'x' }, labels: { pool: 'a' }, taints: [] };
    const names = ['agent'];
    const read = async () => (await call('readNodes', { access: access(), names, keys: { agent: keysOf(fields) } }))[0];
    await twice('applyNodeFields', { access: access(), nodes: [{ name: 'agent', fields, owned: NO_KEYS }] });
    await twice('cordonNodes', { access: access(), names });
    expect(await read()).toMatchObject({ labels: { pool: 'a' }, cordoned: true, cordonedByGarboard: true });

    const fewer = { name: 'agent', fields: { ...fields, labels: {} }, owned: keysOf(fields) };
    await call('applyNodeFields', { access: access(), nodes: [fewer] });
    await twice('uncordonNodes', { access: access(), names });
    const { labels, annotations, cordoned } = await read();
    expect([labels, annotations, cordoned]).toEqual([{}, { note: 'x' }, false]);
  });

  test('a join setting restarts nothing, and an upgrade needs its release staged and can be undone', async () => {
    const tainted = setupOf('agent', { 'node-taint': ['a=b:NoSchedule'] });
    expect(await twice('changeNode', { ...at('agent'), setup: tainted })).toEqual({ restarted: false });

    const upgrade = { ...at('agent'), setup: setupOf('agent', { 'kubelet-arg': ['no-such-argument=1'] }), tag: NEXT };
    expect(await codeOf(call('changeNode', upgrade))).toBe('release-not-staged');
    await twice('stageRelease', { ...at('agent'), ...(await delivery(NEXT)), env: {} });
    expect(await call('changeNode', upgrade)).toEqual({ restarted: true });
    expect((await factsOf('agent')).k3s).toMatchObject({ version: NEXT, rollbackPending: true });

    await twice('rollBackChange', at('agent'));
    expect(await outcomeOfStart('agent')).toBe('active');
    expect((await factsOf('agent')).k3s).toMatchObject({ ...tainted, version: TAG, rollbackPending: false });
  });

  test('a snapshot is taken once, and its host names it', async () => {
    const { name } = await twice('takeSnapshot', { ...at('server'), name: 'kept' });

    expect(name).toMatch(/^kept-server-\d{10}$/);
    expect((await factsOf('server')).data.snapshots).toEqual([name]);
    expect(await call('listSnapshots', at('server'))).toMatchObject([{ name }]);
  });

  test('an uninstall leaves a bare host, and a Node that stays until it is deleted', async () => {
    const names = async () => (await call('readNodes', { access: access() })).map(({ name }: any) => name).sort();
    await twice('uninstallNode', { ...at('agent'), keepVolumes: true });
    const { claim, k3s } = await factsOf('agent');
    expect([claim, k3s, await names()]).toEqual([undefined, undefined, ['agent', 'server']]);

    await twice('deleteNode', { access: access(), name: 'agent' });
    expect(await names()).toEqual(['server']);
  });

  test('a stopped server keeps its data, does not start at boot, and has no API', async () => {
    await twice('stopNode', at('server'));

    expect((await factsOf('server')).k3s).toMatchObject({ service: 'stopped', enabled: false, datastore: 'etcd' });
    await expect(call('readNodes', { access: access() })).rejects.toMatchObject({ transient: true });
  });
}
