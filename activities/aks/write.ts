// Starts a write, and follows it. Each start reads the resource first, so it can run twice.
import {
  hasFailed,
  isGoing,
  isInProgress,
  isOwnedBy,
  typeOf,
  type Owner,
  type Resource,
} from '../../shared/aks/resources';
import { requestFor, type Request, type Write } from '../../shared/aks/writes';
import { FINISHED, type Begun, type Polled } from '../../shared/cloud/operation';
import { GarboardError } from '../../shared/errors';
import type { Arm } from './arm';
import { ArmError, retryAfterOf, subjectOf, wordsIn, type Answer } from './errors';

/** How long a new identity may take to become known to the service that assigns roles. */
const REPLICATION_MS = 10 * 60_000;
/** In place of an operation's URL: only the resource's own state tells how it is going. */
const NO_OPERATION = '';

export async function beginWrite(arm: Arm, write: Write, owner: Owner, waitedMs: number): Promise<Begun> {
  const { id, action } = write;
  const live = await arm.read<Resource>(id);
  if (!live && action === 'delete') return FINISHED;
  if (live && !isOwnedBy(owner, live) && !(action === 'update' && write.takesOver)) throw notOurs(id);
  // A resource that is stuck can still be deleted.
  if (live && (action === 'delete' ? isGoing(live) : isInProgress(live))) {
    return { state: 'busy', why: `its state is ${live.properties.provisioningState}` };
  }
  const request = live ? requestFor(write, live) : creation(write);
  if (!request) return FINISHED;
  try {
    return begunBy(await arm.send(id, { ...request, headers: preconditionFor(id, request, live) }));
  } catch (error) {
    if (!(error instanceof ArmError)) throw error;
    if (error.azureCode === 'RoleAssignmentExists' || (action === 'delete' && error.isAbsence)) return FINISHED;
    if (error.azureCode === 'PrincipalNotFound' && waitedMs < REPLICATION_MS) return error.asBusy();
    throw error;
  }
}

function creation(write: Write): Request {
  if (write.action === 'create') return { method: 'PUT', body: write.body };
  throw new GarboardError({
    code: 'azure-refused',
    subject: subjectOf(write.id),
    cause: 'it was deleted meanwhile',
    remedy: 'Apply again.',
  });
}

/** A bare PUT would overwrite a cluster that someone else has just made, or changed. */
function preconditionFor(id: string, { method }: Request, live?: Resource<{ eTag?: string }>): Record<string, string> {
  if (!['cluster', 'pool'].includes(typeOf(id)) || method === 'DELETE') return {};
  const eTag = live?.eTag ?? live?.properties.eTag;
  return !live ? { 'if-none-match': '*' } : eTag ? { 'if-match': eTag } : {};
}

function begunBy({ status, headers, body }: Answer): Begun {
  const handle = headers['azure-asyncoperation'] ?? (status === 200 ? undefined : headers.location);
  const { properties = {} } = (body ?? {}) as Partial<Resource>;
  const isOver = status !== 202 && (properties.provisioningState ?? 'Succeeded') === 'Succeeded';
  return !handle && isOver ? FINISHED : { state: 'running', handle: handle ?? NO_OPERATION };
}

export async function pollWrite(
  arm: Arm,
  { id, action }: Pick<Write, 'id' | 'action'>,
  handle: string,
): Promise<Polled> {
  try {
    const polled = arm.isOwn(handle) ? await pollOperation(arm, id, handle) : undefined;
    return polled ?? (await pollResource(arm, id, action));
  } catch (error) {
    // The operation goes on while Azure cannot be asked, so only the wait's deadline ends this.
    if (error instanceof ArmError && error.isPassing)
      return { ...error.asBusy(), state: 'running', detail: error.failure.cause };
    if (error instanceof GarboardError && error.transient) return { state: 'running', detail: error.failure.cause };
    throw error;
  }
}

/** Unset if Azure has forgotten the operation, or will not show it to this identity. */
async function pollOperation(arm: Arm, id: string, url: string): Promise<Polled | undefined> {
  const answer = await arm.send(id, { method: 'GET', url }).catch((error: unknown) => {
    if (error instanceof ArmError && [403, 404].includes(error.status)) return undefined;
    throw error;
  });
  if (!answer) return undefined;
  const { status = answer.status === 202 ? 'InProgress' : 'Succeeded' } = (answer.body || {}) as { status?: string };
  if (status === 'Succeeded') return FINISHED;
  if (status === 'Failed' || status === 'Canceled') throw ended(id, status, answer.body);
  return { state: 'running', retryAfterMs: retryAfterOf(answer) };
}

async function pollResource(arm: Arm, id: string, action: Write['action']): Promise<Polled> {
  const live = await arm.read<Resource<{ status?: { provisioningError?: object } }>>(id);
  if (!live && action === 'delete') return FINISHED;
  if (!live) throw ended(id, 'Failed', { message: 'the resource is gone' });
  const { provisioningState: state, status } = live.properties;
  if (hasFailed(live)) throw ended(id, state, status?.provisioningError);
  return isInProgress(live) || action === 'delete' ? { state: 'running', detail: state } : FINISHED;
}

function ended(id: string, state: string | undefined, problem: unknown): GarboardError {
  const cause = `Azure's operation ended as ${state}: ${wordsIn(problem) || 'no reason given'}`;
  return new GarboardError({
    code: 'azure-failed',
    subject: subjectOf(id),
    cause,
    remedy: 'Mend the cause, and run the command again.',
  });
}

function notOurs(id: string): GarboardError {
  const remedy = 'It was not touched. Plan again to see where things stand.';
  return new GarboardError({
    code: 'not-ours',
    subject: subjectOf(id),
    cause: "it exists, and does not carry this record's mark",
    remedy,
  });
}
