// Puts k3s on one host.
import { refuseAll } from '../../../shared/errors';
import type { HostSetup, ReleaseSource } from '../../../shared/k3s/cluster';
import type { Architecture, Release } from '../../../shared/k3s/host';
import type { Newcomer } from '../../../shared/k3s/plan/assess';
import { occupied } from '../../../shared/k3s/plan/refusals';
import type { K3sState, NodeRecord } from '../../../shared/k3s/state';
import type { SecretRef } from '../../../shared/secrets';
import { withKeys } from '../../../shared/ssh/pins';
import type { Call, Flow, Run } from '../run';
import { workflow } from '../workflow';
import { hostOf, type Site } from './site';

/** The same for every host of a cluster. */
export interface Supplies {
  release: Release;
  source: ReleaseSource;
  selinuxWarn: boolean;
}

export interface Installation {
  name: string;
  record: NodeRecord;
  setup: HostSetup;
  /** Unset if the host has not been inspected yet. */
  architecture?: Architecture;
  vipInterface?: string;
  provision?: Call;
  /** An earlier attempt left its k3s running. */
  stopFirst?: boolean;
  /** For a founder: the CAs, and the order to start at once. */
  founds?: { pki: SecretRef };
}

export function suppliesOf({ release, cluster }: Site): Supplies {
  return { release, source: cluster.release, selinuxWarn: cluster.selinuxWarn };
}

export function installationOf(site: Site, { node, facts }: Newcomer): Installation {
  const { name } = node;
  const wasUninstalled = site.plan.departures.some((departure) => departure.name === name);
  const provision = site.machines.provision.get(name);
  return {
    name,
    record: site.nodes.get(name) as NodeRecord,
    setup: site.setupForStart(node),
    architecture: facts?.architecture,
    vipInterface: node.vipInterface,
    provision,
    stopFirst: !wasUninstalled && facts?.k3s && facts.k3s.service !== 'stopped',
    founds: site.plan.founding && node === site.plan.anchor ? { pki: site.credentials.pki } : undefined,
  };
}

/** Returns the node's record if the host was first seen here. */
export const installK3s = workflow(
  'installK3s',
  function* (run, { supplies, ...installation }: Installation & { supplies: Supplies }): Flow<NodeRecord | undefined> {
    const { name, setup, provision, stopFirst, founds } = installation;
    if (provision) yield* run.call(provision);
    const late = installation.architecture ? undefined : yield* preflight(run, installation, supplies);
    const { record, architecture, release } = late ?? { ...installation, ...supplies };
    const host = hostOf(run, name, record.ssh);
    if (late?.running ?? stopFirst) yield* run.activity.stopNode({ ...host, role: setup.role });
    const { delivery } = supplies.source;
    const input = { ...host, setup, release, architecture: architecture as Architecture, delivery };
    yield* run.step(name, 'install', run.activity.installNode({ ...input, pki: founds?.pki, start: Boolean(founds) }));
    return late?.record;
  },
);

/** For a host that could not be inspected with the others. Its key is pinned before anything is sent to it. */
function* preflight(
  run: Run,
  { name, record, setup, vipInterface }: Installation,
  { release, source, selinuxWarn }: Supplies,
): Flow<{ record: NodeRecord; architecture?: Architecture; release: Release; running: boolean }> {
  const intent = { node: name, ips: record.ips, setup, selinuxWarn, vipInterface };
  const inspection = run.activity.inspectHost({ ssh: record.ssh, ...intent });
  const { facts, problems } = yield* run.step(name, 'inspect', inspection);
  const isForeign = facts.claim ? facts.claim.clusterId !== run.identity.clusterId : Boolean(facts.k3s);
  const failures = isForeign ? [occupied({ name }, facts)] : problems;
  refuseAll(failures, { code: 'preflight', subject: name, cause: 'its host is not ready for k3s' });

  const pinned = { ...record, ssh: withKeys(record.ssh, facts), machineId: facts.machineId };
  yield* run.save<K3sState>({ entries: { nodes: { [name]: pinned } } });
  const { architecture } = facts;
  const seen = { record: pinned, architecture, release, running: (facts.k3s?.service ?? 'stopped') !== 'stopped' };
  if (!architecture || release.checksums[architecture]) return seen;
  const architectures = [architecture];
  return { ...seen, release: yield* run.activity.resolveRelease({ source, tag: release.tag, architectures }) };
}
