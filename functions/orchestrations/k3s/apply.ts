// Takes a k3s cluster from whatever it is to what is wanted: observe, plan, carry out.
import { withOwnManifests } from '../../../shared/k3s/addons/inherited';
import type { K3sCluster } from '../../../shared/k3s/cluster';
import type { Architecture, Release } from '../../../shared/k3s/host';
import { changesOf, earliestExpiry, notesOf } from '../../../shared/k3s/plan/describe';
import { planCluster, type K3sPlan } from '../../../shared/k3s/plan/plan';
import type { Situation } from '../../../shared/k3s/plan/situation';
import { newerReleaseNote } from '../../../shared/k3s/plan/upgrade';
import { recordedNodes, type K3sState } from '../../../shared/k3s/state';
import type { Proposal } from '../kind';
import type { Flow, Run } from '../run';
import { converge } from './converge';
import { observe } from './observe';
import { Site, type Machines } from './site';

export interface K3sRequest {
  cluster: K3sCluster;
  state: Partial<K3sState>;
  planOnly: boolean;
  adopt?: boolean;
  replace?: string[];
  machines?: Machines;
}

export interface Survey<Plan extends K3sPlan = K3sPlan> {
  situation: Situation & { latest?: string };
  plan: Plan & { tag: string };
  /** To act on the cluster as planned. */
  open(): Site;
}

const NO_MACHINES: Machines = { provision: new Map(), dispose: new Map() };

export function* proposeApply(run: Run, request: K3sRequest): Flow<Proposal & Survey> {
  const { cluster, state } = request;
  const found = yield* survey(run, request, planCluster);
  const { situation, plan } = found;
  return {
    ...found,
    changes: changesOf(situation, plan),
    notes: [...notesOf(situation, plan), ...newerReleaseNote(cluster.release.version, plan.tag, situation.latest)],
    status: { certificatesExpireAt: earliestExpiry(plan.members.map(({ facts }) => facts)) },
    carryOut: () => converge(found.open(), state),
  };
}

export function* survey<Plan extends K3sPlan>(
  run: Run,
  request: K3sRequest,
  planner: (situation: Situation) => Plan,
): Flow<Survey<Plan>> {
  const { cluster, state, adopt = false, replace = [], machines = NO_MACHINES } = request;
  const { cluster: name, clusterId } = run.identity;
  const [unborn, disposable] = [[...machines.provision.keys()], [...machines.dispose.keys()]];
  const wish = { name, clusterId, cluster, state, adopt, replace, unborn, disposable };

  const situation = withOwnManifests(yield* observe(run, wish, request.planOnly));
  const outline = planner(situation);
  const release = yield* findRelease(run, cluster, outline);
  const plan = { ...outline, tag: release.tag };

  function open(): Site {
    if (!situation.credentials) throw new Error('a plan has no credentials to act with');
    const nodes = new Map(recordedNodes(state).map(({ name: node, ...record }) => [node, record]));
    return new Site(run, situation.cluster, plan, release, machines, nodes, situation.credentials);
  }
  return { situation, plan, open };
}

/** Part of the plan, so that a release whose files are missing stops it before any node is touched. */
function* findRelease(run: Run, { release: source }: K3sCluster, plan: K3sPlan): Flow<Release> {
  const { tag, newcomers, members } = plan;
  const receivers = [...newcomers, ...members.filter(({ upgrade }) => upgrade)];
  if (tag && receivers.length === 0) return { tag, assets: source.assets, checksums: {} };
  const architectures = [...new Set(receivers.map(({ facts }): Architecture => facts?.architecture ?? 'amd64'))];
  const resolving = run.activity.resolveRelease({ source, tag, architectures }, { attempts: 3 });
  return yield* run.step(run.identity.cluster, 'find the release', resolving);
}
