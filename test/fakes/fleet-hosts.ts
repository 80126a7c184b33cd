// The activities on k3s hosts, acting on a fleet in memory.
import { randomBytes } from 'node:crypto';
import type { Host, K3sHostActivities } from '../../activities/k3s/hosts';
import type { Scope } from '../../activities/scope';
import { GarboardError } from '../../shared/errors';
import { sha256 } from '../../shared/json';
import { markConfigSecrets, markEnvSecrets, markRegistrySecrets } from '../../shared/k3s/flags';
import type { Installation } from '../../shared/k3s/host';
import { isTag } from '../../shared/k3s/version';
import { replaceMarks } from '../../shared/secrets';
import type { SshTarget } from '../../shared/ssh/target';
import { fingerprint, passwordIn, type FakeHost, type FakeK3s, type Fleet } from './fleet';

const random = () => randomBytes(32).toString('hex');

function fail(code: string, cause: string, rest: object = {}): never {
  throw new GarboardError({ code, subject: 'host', cause, ...rest });
}

async function credentials({ secrets }: Scope, ca: string | undefined, server: string, node: string) {
  const secure = (user: string, password: string) => secrets.keep(ca ? `K10${ca}::${user}:${password}` : password);
  const [token, agentToken] = [await secure('server', server), await secure('node', node)];
  return { pki: await secrets.keep(`pki of ${ca?.split('').reverse().join('')}`), token, agentToken, caHash: ca };
}

/** The bundle does not hold the hash in plain, or redaction would take the hash for a secret. */
export async function caOf(pki: string, { secrets }: Scope): Promise<string> {
  return (await secrets.reveal(pki)).replace('pki of ', '').split('').reverse().join('');
}

async function installationOf(k3s: FakeK3s, { secrets }: Scope): Promise<Installation> {
  const { role, config, env, registries, manifests } = k3s.setup;
  const marked = {
    config: markConfigSecrets(config),
    env: markEnvSecrets(env),
    registries: registries && markRegistrySecrets(registries),
  };
  const names = new Map<string, string>();
  replaceMarks(marked, (secret) => (names.set(secret, ''), ''));
  for (const secret of names.keys()) names.set(secret, await secrets.nameOf(secret));
  return {
    role,
    ...replaceMarks(marked, (secret) => names.get(secret)!),
    manifests: Object.fromEntries(Object.entries(manifests).map(([name, text]) => [name, sha256(text)])),
    version: k3s.version,
    standard: true,
    service: k3s.running ? 'active' : k3s.failure && k3s.enabled ? 'starting' : 'stopped',
    enabled: k3s.enabled,
    restartPending: Boolean(k3s.running) && k3s.running !== fingerprint(k3s),
    rollbackPending: Boolean(k3s.rollback),
    datastore: k3s.hasData ? 'etcd' : undefined,
    caHash: k3s.ca,
  };
}

export function fleetHosts(fleet: Fleet): K3sHostActivities {
  const done = new Set<string>();
  const firstTime = ({ claim }: Host, what: string) => done.size < done.add(JSON.stringify([claim, what])).size;

  function reach(ssh: SshTarget): FakeHost {
    const host = fleet.host(ssh.host);
    if (!host.up) fail('ssh-unreachable', `${ssh.host} does not answer`, { transient: true });
    const facts = { presented: host.key, hop: 'host' };
    if (ssh.hostKey && ssh.hostKey !== host.key) fail('host-key-changed', 'its host key has changed', { facts });
    return host;
  }

  function claimed({ ssh, claim, takeOver }: Host & { takeOver?: boolean }): FakeHost {
    if (!ssh.hostKey) fleet.breaches.push(`${claim.node} was changed with no pinned key`);
    const host = reach(ssh);
    const isOurs = host.claim?.clusterId === claim.clusterId;
    if (host.claim && !isOurs && !takeOver) fail('host-claimed', 'another cluster has it');
    if (isOurs && host.claim!.epoch > claim.epoch) fail('stale-operation', 'a later operation has been here');
    host.claim = claim;
    return host;
  }

  function installed(input: Host): FakeHost {
    if (!reach(input.ssh).k3s) fail('not-installed', 'k3s is not installed on this host');
    return claimed(input);
  }

  const restart = (host: FakeHost) => (fleet.stop(host), fleet.start(host));
  const planeOf = (host: FakeHost) => fleet.planes.get(host.k3s!.ca!)!;
  const channel = (name: string) => fleet.channels[name] ?? fail('unknown-channel', `there is no channel ${name}`);

  return {
    async resolveRelease({ source, tag, architectures }) {
      const checksums = Object.fromEntries(architectures.map((it) => [it, sha256(it)]));
      return { tag: tag ?? (isTag(source.version) ? source.version : channel(source.version)), assets: '', checksums };
    },
    latestOf: async (input) => channel(input.channel),

    async inspectHost({ ssh }, scope) {
      const { key, machineId, claim, k3s, snapshots } = reach(ssh);
      const data = { volumes: [], snapshots: [...snapshots.keys()] };
      const installation = k3s && (await installationOf(k3s, scope));
      return {
        facts: { hostKey: key, machineId, architecture: 'amd64', claim, k3s: installation, data },
        problems: [],
      };
    },

    async installNode(input, scope) {
      const [setup, ca] = [await scope.secrets.reveal(input.setup), input.pki && (await caOf(input.pki, scope))];
      const host = claimed(input);
      host.k3s = {
        ca: ca === 'undefined' ? undefined : ca,
        ...host.k3s,
        setup,
        version: input.release.tag,
        enabled: true,
      };
      if (input.start) fleet.start(host);
    },
    stageRelease: async (input) => void (claimed(input).k3s!.staged = input.release.tag),

    async changeNode(input, scope) {
      const setup = await scope.secrets.reveal(input.setup);
      const host = installed(input);
      const k3s = host.k3s!;
      const { tag = k3s.version, forceRestart = k3s.forced } = input;
      if (tag !== k3s.version && tag !== k3s.staged) fail('release-not-staged', `${tag} is not staged`);
      const restarts = k3s.running !== fingerprint({ setup, version: tag }) || forceRestart !== k3s.forced;
      if (restarts) k3s.rollback ??= { setup: k3s.setup, version: k3s.version };
      Object.assign(k3s, { setup, version: tag, forced: forceRestart, enabled: true });
      if (restarts) restart(host);
      return { restarted: Boolean(k3s.rollback) };
    },
    confirmChange: async (input) => void (claimed(input).k3s!.rollback = undefined),
    async rollBackChange(input) {
      const host = claimed(input);
      if (!host.k3s!.rollback) return;
      Object.assign(host.k3s!, host.k3s!.rollback, { rollback: undefined });
      restart(host);
    },
    claimHost: async (input) => void claimed(input),

    async uninstallNode(input) {
      const host = claimed(input);
      fleet.stop(host, { planned: !input.keepVolumes });
      if (host.k3s) fleet.history.push(`uninstall ${input.claim.node}`);
      Object.assign(host, { k3s: undefined, claim: undefined, snapshots: new Map() });
    },

    startNode: async (input) => fleet.start(installed(input)),
    async stopNode(input) {
      const host = claimed(input);
      fleet.stop(host, { planned: true });
      if (host.k3s) host.k3s.enabled = false;
    },
    async serviceState({ ssh }) {
      const { running, failure } = reach(ssh).k3s ?? {};
      return running ? { state: 'active', log: [] } : { state: 'failed', log: [failure ?? 'stopped'] };
    },

    async createCredentials({ generateCa, token, agentToken }, scope) {
      const given = await scope.secrets.reveal({ token, agentToken });
      return credentials(
        scope,
        generateCa ? random() : undefined,
        given.token ?? random(),
        given.agentToken ?? random(),
      );
    },
    async readCredentials({ ssh }, scope) {
      const { ca, setup } = reach(ssh).k3s!;
      return credentials(scope, ca, passwordIn(setup.config.token), passwordIn(setup.config['agent-token']));
    },
    createServerToken: ({ caHash }, { secrets }) => secrets.keep(`K10${caHash}::server:${random()}`),

    async takeSnapshot(input) {
      const host = claimed(input);
      const taken = [...host.snapshots.keys()].find((name) => name.startsWith(`${input.name}-`));
      const name = taken ?? `${input.name}-${input.claim.node}-${Math.floor(Date.now() / 1000)}`;
      if (!taken) fleet.history.push(`snapshot ${input.claim.node}`);
      host.snapshots.set(name, structuredClone(planeOf(host).nodes));
      return { name };
    },
    async listSnapshots({ ssh }) {
      const createdAt = new Date(0).toISOString();
      return [...reach(ssh).snapshots.keys()].map((name) => ({
        name,
        location: `file:///${name}`,
        size: 1,
        createdAt,
      }));
    },
    async resetFromSnapshot(input) {
      const host = claimed(input);
      // A fresh host gets its CAs from the snapshot, which only its cluster's token opens.
      host.k3s!.ca ??= /^K10(\w+)::/.exec(String(host.k3s!.setup.config.token))?.[1];
      const plane = planeOf(host);
      const others = [...plane.members].filter((name) => fleet.isRunning(plane, name));
      if (!host.snapshots.has(input.snapshot)) fail('restore-failed', `k3s could not restore ${input.snapshot}`);
      if (!firstTime(input, 'reset')) return;
      if (others.length > 0) fleet.breaches.push(`restored while ${others} ran`);
      const password = passwordIn(host.k3s!.setup.config.token);
      const nodes = structuredClone(host.snapshots.get(input.snapshot));
      Object.assign(plane, { nodes, password, members: new Set([input.claim.node]) });
      host.k3s!.hasData = true;
    },
    async moveDatastoreAside(input) {
      const host = claimed(input);
      fleet.stop(host, { planned: true });
      Object.assign(host.k3s!, { hasData: false, enabled: false });
    },
    copySqlite: async (input) => void claimed(input),
    rotateCertificates: async (input) => void (firstTime(input, 'rotate') && restart(claimed(input))),
    async rotateToken(input, { secrets }) {
      planeOf(claimed(input)).password = passwordIn(await secrets.reveal(input.newToken));
    },
  };
}
