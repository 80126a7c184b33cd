// Plans workloads: with the plan of their cluster, or one app on its own.
import type { Home } from '../../../activities/workloads/activities';
import type { Change } from '../../../shared/api';
import type { AppDocument } from '../../../shared/app/spec';
import type { ClusterRecord } from '../../../shared/cluster-record';
import { GarboardError, notRunning, unwrap } from '../../../shared/errors';
import type { ClusterAccess } from '../../../shared/kubernetes/access';
import { someOf } from '../../../shared/lists';
import type { OperationRequest } from '../../../shared/operation';
import { describeChange } from '../../../shared/plan';
import type { Survey } from '../../../shared/workloads/finding';
import { isCore } from '../../../shared/workloads/objects';
import { goneWithCluster, presumedSurvey, workloadChanges, workloadNotes } from '../../../shared/workloads/plan';
import {
  type Inventory,
  NO_WORKLOADS,
  noSuchApp,
  type Readiness,
  updatedInventory,
} from '../../../shared/workloads/record';
import { claimOf, isEmpty, type Wish, wishOfApp, wishOfCluster, wishToRemove } from '../../../shared/workloads/wish';
import { requireAll } from '../fan-out';
import type { KindWorkflows, Proposal, Task } from '../kind';
import type { Flow, Retry, Run } from '../run';
import { deploy } from './deploy';
import { readinessOf } from './waits';

const OUT_OF_REACH = ['kubernetes-unreachable', 'kubernetes-unavailable'];

interface Setting {
  kind: KindWorkflows;
  task: Task<never, never>;
  inventory: Inventory;
  approve?: string;
}

/** Adds the cluster's secrets, manifests and apps to the kind's own proposal. */
export function* withWorkloads(
  run: Run,
  ofKind: Proposal,
  { kind, task, inventory, approve }: Setting,
): Flow<Proposal> {
  const wish = wishOfCluster(task.document, inventory);
  if (isEmpty(wish)) return ofKind;
  requireFree(run, wish, inventory);

  const access = ofKind.access ?? kind.access(task.document, task.state);
  const clusterChanges = !kind.borrowed && ofKind.changes.length > 0;
  const isNew = !access || ofKind.changes.some(({ resource, action }) => resource === 'cluster' && action !== 'update');
  const seen = access && (yield* run.attempt(survey(run, homeOf(run, access, wish), wish, isNew, { attempts: 2 })));
  // The cluster's own changes may be what brings its API back, so only a refusal of the objects stops them.
  const isExcused = (code: string): boolean =>
    OUT_OF_REACH.includes(code) || (clusterChanges && code !== 'objects-refused');
  const unreached = seen && !seen.ok && isExcused(seen.failure.code) ? seen.failure : undefined;
  const surveyed = seen && !unreached ? unwrap(seen) : undefined;
  const planned = surveyed ?? presumedSurvey(wish);
  const changes = workloadChanges(wish, planned);
  const blind = `the Kubernetes API is out of reach (${unreached?.cause}), so secrets, manifests and apps are planned from the record alone`;

  return {
    ...ofKind,
    changes: [...ofKind.changes, ...changes],
    notes: [...ofKind.notes, ...(unreached ? [blind] : []), ...workloadNotes(wish, planned)],
    *carryOut() {
      const achievement = (yield* ofKind.carryOut()) ?? {};
      const deployed = yield* run.attempt(deployAsPlanned());
      if (deployed.ok) return achievement;
      const { leftOver: failure } = achievement;
      requireAll(failure ? [{ ok: false, failure }, deployed] : [deployed], run.identity.cluster);
    },
  };

  function* deployAsPlanned(): Flow {
    const home = homeOf(run, requireAccess(run, kind.access(task.document, yield* run.load<never>())), wish);
    const current = surveyed && !clusterChanges ? surveyed : yield* survey(run, home, wish, isNew);
    if (approve !== 'all') requireForeseen(run, workloadChanges(wish, current), changes);
    yield* deploy(run, home, wish, current);
  }
}

/** Adds to a proposal to destroy the cluster what becomes of its apps. */
export function withAppsListed(ofKind: Proposal, { borrowed }: KindWorkflows, { apps }: Inventory): Proposal {
  if (apps.length === 0) return ofKind;
  if (!borrowed) return { ...ofKind, changes: [...apps.map(goneWithCluster), ...ofKind.changes] };
  const names = someOf(
    apps.map(({ name }) => name),
    50,
  );
  return { ...ofKind, notes: [...ofKind.notes, `these apps keep running, and are no longer managed: ${names}`] };
}

export function* proposeForApp(
  run: Run,
  request: OperationRequest,
  record: ClusterRecord,
  kind: KindWorkflows,
): Flow<Proposal> {
  const inventory = record.inventory ?? NO_WORKLOADS;
  const wish = wishOfRequest(request, inventory);
  requireFree(run, wish, inventory);
  const home = homeOf(run, requireAccess(run, accessOf(record, kind)), wish);
  const surveyed = wish.apps.length > 0 ? yield* survey(run, home, wish, false, { attempts: 3 }) : presumedSurvey(wish);
  return {
    changes: workloadChanges(wish, surveyed),
    notes: workloadNotes(wish, surveyed),
    carryOut: () => deploy(run, home, wish, surveyed),
  };
}

/** By app, for the cluster's status. */
export function* checkReadiness(
  run: Run,
  record: ClusterRecord,
  kind: KindWorkflows,
): Flow<[string, Readiness | undefined][]> {
  const [{ apps } = NO_WORKLOADS, access] = [record.inventory, accessOf(record, kind)];
  if (!access || apps.length === 0) return [];
  const look = { home: homeOf(run, access, { adopt: false }), targets: apps.map(({ target }) => target), waitMs: 0 };
  const { time } = run;
  const rollouts = yield* run.activity.watchRollouts(look, { attempts: 1 });
  return apps.map(({ name }, index) => [name, readinessOf(rollouts[index], time)]);
}

function wishOfRequest(
  { header: { cluster, app = '', action }, document }: OperationRequest,
  { apps }: Inventory,
): Wish {
  const recorded = apps.find(({ name }) => name === app);
  const wanted = action === 'apply' ? ((document as AppDocument | undefined) ?? recorded?.document) : undefined;
  if (wanted) return wishOfApp(wanted, recorded);
  if (recorded) return wishToRemove(recorded);
  throw new GarboardError(noSuchApp(cluster, app));
}

function survey(run: Run, home: Home, wish: Wish, settling: boolean, retry?: Retry): Flow<Survey> {
  const { prerequisites, apps, leavingObjects } = wish;
  const leavingNamespaces = leavingObjects.filter((ref) => isCore(ref, 'Namespace')).map(({ name }) => name);
  const work = apps.map(({ spec, leaving }) => ({ spec, leaving }));
  return run.activity.surveyWorkloads({ home, prerequisites, apps: work, leavingNamespaces, settling }, retry);
}

/** The entity checks this again as the claim is made. Here it stops the plan. */
function requireFree(run: Run, wish: Wish, inventory: Inventory): void {
  updatedInventory(inventory, claimOf(wish, wish.apps), run.identity.cluster);
}

function requireForeseen(run: Run, changes: Change[], planned: Change[]): void {
  const losses = (all: Change[]): string[] => all.filter((it) => it.needsApproval).map(describeChange);
  const approved = new Set(losses(planned));
  const unforeseen = losses(changes).filter((loss) => !approved.has(loss));
  if (unforeseen.length === 0) return;
  throw new GarboardError({
    code: 'plan-outdated',
    subject: run.identity.cluster,
    cause: `the cluster is up, and its workloads turn out to need approval to ${someOf(unforeseen)}`,
    remedy: 'None was changed. Apply again: the plan now shows it.',
  });
}

function accessOf({ document, state }: ClusterRecord, kind: KindWorkflows): ClusterAccess | undefined {
  return kind.access(document as never, state as never);
}

function requireAccess(run: Run, access?: ClusterAccess): ClusterAccess {
  if (access) return access;
  throw new GarboardError(notRunning(run.identity.cluster));
}

function homeOf(run: Run, access: ClusterAccess, { adopt }: { adopt: boolean }): Home {
  return { access, clusterId: run.identity.clusterId, adopt };
}
