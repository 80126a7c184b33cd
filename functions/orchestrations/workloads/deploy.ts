// Carries out a plan of workloads: claim, apply what apps need, roll the apps out, prune.
import type { Home } from '../../../activities/workloads/activities';
import { rolloutTimeoutMs } from '../../../shared/app/objects';
import { formatDuration } from '../../../shared/duration';
import { describeFailure, type Failure, type Outcome, unwrap } from '../../../shared/errors';
import type { Survey } from '../../../shared/workloads/finding';
import type { ObjectRef } from '../../../shared/workloads/objects';
import { isDue } from '../../../shared/workloads/plan';
import type { InventoryUpdate, Readiness } from '../../../shared/workloads/record';
import { claimOf, refOfPrerequisite, type WantedApp, type Wish } from '../../../shared/workloads/wish';
import { cluster } from '../../entities/cluster';
import { requireAll } from '../fan-out';
import type { Flow, Run } from '../run';
import { prerequisitesApplied, readinessOf, rolloutsSettled } from './waits';

const PREREQUISITES_TIMEOUT_MS = 5 * 60_000;
const ROLL_OUT = 'roll out';

interface Result {
  app: WantedApp;
  readiness?: Readiness;
  failure?: Failure;
}

export function* deploy(run: Run, home: Home, wish: Wish, survey: Survey): Flow {
  const due = wish.apps.filter((app, index) => isDue(app, survey.apps[index] ?? []));
  yield* run.stopIfCancelled();
  yield* record(run, withSettled(claimOf(wish, due), wish, due));

  const attempt = yield* run.attempt(applyAll(run, home, wish, survey, due));
  const results = attempt.ok ? attempt.value : due.map((app): Result => ({ app, failure: attempt.failure }));
  const allWell = attempt.ok && results.every(({ failure }) => !failure);
  // What left the document may be what a failed app was to replace.
  const pruning = yield* run.attempt(prune(run, home, wish, results, allWell));

  yield* record(run, outcomeOf(wish, results, { pruned: pruning.ok, allWell }));
  unwrap(attempt);
  const outcomes = results.map(({ failure }): Outcome<void> =>
    failure ? { ok: false, failure } : { ok: true, value: undefined },
  );
  requireAll([...outcomes, pruning], run.identity.cluster);
}

function* applyAll(run: Run, home: Home, wish: Wish, survey: Survey, due: WantedApp[]): Flow<Result[]> {
  const prerequisites = wish.prerequisites.filter((_it, index) => survey.prerequisites[index]?.state !== 'same');
  const lacksSomething = [...survey.prerequisites, ...survey.apps.flat()].some(({ state }) => state === 'missing');
  const namespaces = [
    ...new Set(wish.apps.flatMap(({ spec }) => (spec.create_namespace && lacksSomething ? spec.namespace : []))),
  ];
  if (prerequisites.length + namespaces.length > 0) {
    const step = prerequisites.length > 0 ? 'apply secrets and manifests' : 'create namespaces';
    const applying = prerequisitesApplied(
      run,
      { home, prerequisites, namespaces },
      { step, timeoutMs: PREREQUISITES_TIMEOUT_MS },
    );
    yield* run.step(run.identity.cluster, step, applying);
  }
  return due.length > 0 ? yield* rollOut(run, home, due) : [];
}

const subjectOf = ({ goal }: WantedApp): string => `app/${goal.name}`;

function* rollOut(run: Run, home: Home, apps: WantedApp[]): Flow<Result[]> {
  for (const app of apps) run.report({ subject: subjectOf(app), step: ROLL_OUT, state: 'started' });
  const refusals = yield* run.activity.deployApps({ home, apps: apps.map(({ spec, leaving }) => ({ spec, leaving })) });
  const rolling = apps.filter((_app, index) => !refusals[index]);
  const watched = rolling.map((app) => ({
    subject: subjectOf(app),
    target: app.goal.target,
    deadline: run.now + rolloutTimeoutMs(app.spec),
  }));
  const { rollouts } = yield* rolloutsSettled(run, { home, apps: watched }, { step: ROLL_OUT, timeoutMs: 0 });

  return apps.map((app, index) => {
    const rollout = rollouts[rolling.indexOf(app)];
    const failure = refusals[index] ?? (rollout?.waitingFor ? overdue(app, rollout.waitingFor) : undefined);
    const message = failure
      ? describeFailure({ ...failure, remedy: undefined })
      : `${rollout?.ready} of ${rollout?.replicas} ready`;
    run.report({ subject: subjectOf(app), step: ROLL_OUT, state: failure ? 'failed' : 'done', message });
    return { app, failure, readiness: readinessOf(rollout, run.time) };
  });
}

function overdue(app: WantedApp, waitingFor: string): Failure {
  return {
    code: 'timeout',
    subject: subjectOf(app),
    cause: `gave up on its rollout after ${formatDuration(rolloutTimeoutMs(app.spec))}, waiting for ${waitingFor}`,
    remedy: 'Mend the cause or go back to the earlier document, and apply again.',
  };
}

function* prune(run: Run, home: Home, wish: Wish, results: Result[], allWell: boolean): Flow {
  const objects: ObjectRef[] = [
    ...results.flatMap(({ app, failure }) => (failure ? [] : app.leaving)),
    ...(allWell ? [...wish.leavingApps.flatMap((app) => app.objects), ...wish.leavingObjects] : []),
  ];
  if (objects.length === 0) return;
  yield* run.stopIfCancelled();
  const removal = run.activity.removeObjects({ home, objects, staying: wish.prerequisites.map(refOfPrerequisite) });
  yield* run.step(run.identity.cluster, 'remove what is no longer wanted', removal);
}

/** An app that needs no deploy may still have a new document, or have passed an object on to another. */
function withSettled(claim: InventoryUpdate, { apps }: Wish, due: WantedApp[]): InventoryUpdate {
  const settled = apps.filter((app) => !due.includes(app));
  const records = settled.map(({ goal, recorded }) => ({
    ...goal,
    phase: 'ready' as const,
    readiness: recorded?.readiness,
  }));
  return { ...claim, apps: [...claim.apps, ...records] };
}

function outcomeOf(
  wish: Wish,
  results: Result[],
  { pruned, allWell }: { pruned: boolean; allWell: boolean },
): InventoryUpdate {
  const apps = results.map(({ app: { goal, leaving, recorded }, failure, readiness }) => ({
    ...goal,
    objects: failure || !pruned ? [...goal.objects, ...leaving] : goal.objects,
    phase: failure ? ('failed' as const) : ('ready' as const),
    readiness: readiness ?? recorded?.readiness,
  }));
  if (!pruned || !allWell) return { apps };
  const objects = wish.recordedObjects && wish.prerequisites.map(refOfPrerequisite);
  return { apps, objects, removed: wish.leavingApps.map(({ name }) => name) };
}

function* record(run: Run, update: InventoryUpdate): Flow {
  const { operation, cluster: name } = run.identity;
  yield* run.ask([cluster, name], 'updateInventory', { operation, update });
}
