// Every request that does work runs as this orchestration: admit, propose, approve, carry out, release.
import * as df from 'durable-functions';
import type { ClusterStatus, Plan } from '../../shared/api';
import { storedDocument } from '../../shared/cluster-record';
import { describeFailure, GarboardError, toFailure, type Outcome } from '../../shared/errors';
import { digestOf } from '../../shared/json';
import {
  changesCluster,
  DRIFT_CHECK_KEY,
  type OperationEnd,
  type OperationRequest,
  type OperationStatus,
} from '../../shared/operation';
import { describeChange, requireApproval, toPlan } from '../../shared/plan';
import { referencesIn } from '../../shared/secrets';
import { cluster } from '../entities/cluster';
import { eventLog } from '../entities/event-log';
import { pack, unpack, type Payload } from '../payload';
import { askAdmission, type Grant } from './admit';
import type { Achievement, Proposal } from './kind';
import { propose, workflowsOf } from './kinds';
import { Run, type Flow } from './run';
import { beganInAnotherVersion, interruption } from './workflow';
import { checkReadiness } from './workloads/propose';

export const OPERATION = 'operation';

/** With this many operations to purge, one tidies up. A host that runs only for a command has no timer to do it. */
const BACKLOG_WORTH_TIDYING = 10;
const MAX_DRIFT_LINES = 50;

/** How far an operation got, kept even if it then fails. */
interface Course {
  plan?: Plan;
  status?: Partial<ClusterStatus>;
  began?: boolean;
}

export function registerOperation(): void {
  df.app.orchestration(OPERATION, function* ({ df: context }): Flow<Payload<OperationEnd>> {
    const request = unpack(context.getInput<Payload<OperationRequest>>());
    const { header } = request;
    const run = new Run(context, { operation: header.id, cluster: header.cluster, clusterId: '', epoch: 0 });
    const end = (outcome: Outcome<unknown>, plan?: Plan): Payload<OperationEnd> => endOf(run, outcome, plan);
    if (beganInAnotherVersion(context)) return end({ ok: false, failure: interruption(header.cluster) });

    const admitted = yield* run.attempt(askAdmission(run, request));
    const { verdict, grant } = admitted.ok
      ? admitted.value
      : { verdict: { verdict: 'refused', failure: admitted.failure } as const };
    context.setCustomStatus(pack<OperationStatus>({ ...verdict, header }, header.cluster));
    if (!grant) return end({ ok: true, value: undefined });

    // An operation's id is random, so the id of the cluster that it creates is too.
    run.identity = { ...run.identity, clusterId: grant.record?.id ?? digestOf(header.id), epoch: grant.epoch };
    const course: Course = {};
    const outcome = yield* run.attempt(perform(run, request, grant, course));
    yield* windUp(run, request, grant, course, outcome);
    return end(outcome, course.plan);
  });
}

function* perform(run: Run, request: OperationRequest, grant: Grant, course: Course): Flow<unknown> {
  const { header, warnings = [] } = request;
  const document = request.document ?? storedDocument(grant.record, header.app);
  const proposal = yield* propose(run, request, grant);
  const basis = [header.cluster, grant.record?.id, header.action === 'destroy' ? undefined : document];
  course.plan = toPlan(proposal.changes, [...warnings, ...proposal.notes], basis);
  course.status = proposal.status;
  if (header.planOnly) return undefined;

  requireApproval(course.plan, request.approve, header.cluster);
  const achievement = yield* carryOut(run, request, grant, proposal, course);
  if (achievement.leftOver) throw new GarboardError(achievement.leftOver);
  return achievement.result;
}

function* carryOut(
  run: Run,
  { header, document: brought, options }: OperationRequest,
  { record }: Grant,
  proposal: Proposal,
  course: Course,
): Flow<Achievement> {
  const { id: operation, cluster: name, app, action } = header;
  const document = (action === 'destroy' ? undefined : brought) ?? record?.document;
  if (app) return (yield* proposal.carryOut()) ?? {};
  if (document && ['apply', 'restore', 'rotate', 'destroy'].includes(action)) {
    const phase = action === 'destroy' ? 'destroying' : record ? 'changing' : 'creating';
    yield* run.ask([cluster, name], 'begin', { operation, id: run.identity.clusterId, document, phase });
    course.began = true;
  }

  const achievement = (yield* proposal.carryOut()) ?? {};

  if (action === 'destroy' || (action === 'forget' && !options.node)) {
    const { remains } = achievement;
    yield* run.ask([cluster, name], 'drop', { operation, remains });
    const deletion = run.activity.pruneSecrets({ keep: referencesIn(remains), storedBefore: header.startedAt });
    yield* run.step(name, 'delete the secrets', deletion);
  }
  return achievement;
}

function* windUp(
  run: Run,
  { header }: OperationRequest,
  grant: Grant,
  course: Course,
  outcome: Outcome<unknown>,
): Flow {
  const { id: operation, cluster: name } = header;
  if (changesCluster(header)) {
    const phase = course.began ? (outcome.ok ? 'ready' : 'failed') : undefined;
    yield* run.attempt(run.ask([cluster, name], 'release', { operation, phase }));
  }
  if (header.key === DRIFT_CHECK_KEY) {
    const status = { ...course.status, drift: driftOf(run, outcome, course.plan) };
    const { record, epoch } = grant;
    const checked = record && (yield* run.attempt(checkReadiness(run, record, workflowsOf(record.document))));
    run.tell([cluster, name], 'noteCheck', { epoch, status, readiness: checked?.ok ? checked.value : [] });
  }
  if (grant.backlog >= BACKLOG_WORTH_TIDYING) yield* run.attempt(run.activity.tidy({}, { attempts: 1 }));
  // Awaited, so that no event arrives after the operation is seen to have ended.
  yield* run.attempt(run.ask([eventLog, operation], 'append', run.takeEvents()));
}

function driftOf(run: Run, outcome: Outcome<unknown>, plan?: Plan): ClusterStatus['drift'] {
  const changes = plan?.changes.slice(0, MAX_DRIFT_LINES).map(describeChange) ?? [];
  const error = outcome.ok ? undefined : describeFailure(outcome.failure).split('\n', MAX_DRIFT_LINES).join('\n');
  return { checkedAt: run.time, changes, error };
}

function endOf(run: Run, outcome: Outcome<unknown>, plan?: Plan): Payload<OperationEnd> {
  const { cluster: name } = run.identity;
  const endedAt = run.time;
  try {
    if (outcome.ok) return pack({ status: 'succeeded', endedAt, plan, result: outcome.value }, name);
    const { failure } = outcome;
    const status = failure.code === 'cancelled' || failure.code === 'interrupted' ? failure.code : 'failed';
    return pack({ status, endedAt, plan, failure }, name);
  } catch (error) {
    return pack({ status: 'failed', endedAt, failure: toFailure(error, name) }, name);
  }
}
