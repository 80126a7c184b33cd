// Starting a write and following its operation. Each is safe to run twice.
import { FINISHED, type Begun, type Finished, type Polled, type Running } from '../../shared/cloud/operation';
import { markOf } from '../../shared/yandex/mark';
import type { Resource, Status, Write } from '../../shared/yandex/messages';
import type { YandexClient } from './client';
import { Code, hasCode, YandexError } from './errors';
import type { MethodName } from './sdk';

export interface Job {
  subject: string;
  write: Write;
  folder: string;
  mark: string;
  /** The cluster that it changes, or whose node group it changes. */
  clusterId?: string;
  /** Roles were granted just now, and may not be in force yet. */
  afterGrant?: boolean;
}

interface Operation {
  id: string;
  done: boolean;
  error?: { code: number; message: string };
}

/** How long throttling, or a role that is still spreading, is waited out. */
const PATIENCE_MS = 2 * 60_000;
const AT_REST: Status[] = ['RUNNING', 'STOPPED'];

export async function begin(
  client: YandexClient,
  job: Job,
  key: string,
  waitedMs: number,
  again = false,
): Promise<Begun> {
  const { subject, write } = job;
  try {
    const method = `${write.service}.${write.method}` as MethodName;
    return begun(subject, await client.call<Operation>(subject, method, write.body, { 'idempotency-key': key }));
  } catch (error) {
    if (write.method === 'delete' && hasCode(error, Code.NOT_FOUND)) return FINISHED;
    const resumed = write.method === 'create' && hasCode(error, Code.ALREADY_EXISTS) && (await resume(client, job));
    if (resumed) return resumed;

    const throttled = error instanceof YandexError && error.refused.throttled;
    if (error instanceof YandexError && (throttled || (job.afterGrant && hasCode(error, Code.PERMISSION_DENIED)))) {
      if (waitedMs < PATIENCE_MS) return { state: 'busy', why: error.refused.message };
      throw new YandexError(subject, { ...error.refused, throttled: false });
    }
    if (!hasCode(error, Code.FAILED_PRECONDITION, Code.ABORTED)) throw error;
    // No code is documented to mean "busy", so the resources are asked. What was in the way may have just ended.
    if (await isAtWork(client, job)) return { state: 'busy', why: error.refused.message };
    if (again) throw error;
    return begin(client, job, key, waitedMs, true);
  }
}

export async function poll(client: YandexClient, subject: string, operationId: string): Promise<Polled> {
  try {
    return begun(subject, await client.call<Operation>(subject, 'operation.get', { operationId }));
  } catch (error) {
    // The operation goes on whether or not it can be seen.
    if (error instanceof YandexError && error.transient) return { state: 'running', detail: error.refused.message };
    throw error;
  }
}

function begun(subject: string, { id, done, error }: Operation): Finished | Running {
  // An error shows while the operation is still rolling back.
  if (!done) return { state: 'running', handle: id, detail: error && `undoing it: ${error.message}` };
  if (error) throw new YandexError(subject, error, { final: true });
  return FINISHED;
}

/** Yandex does not say how long it remembers an idempotency key, so a name that is taken may be this write's work. */
async function resume(client: YandexClient, { subject, write, folder, mark }: Job): Promise<Begun | undefined> {
  const { service, body } = write;
  const lists = { cluster: 'clusters', nodeGroup: 'groups', serviceAccount: 'accounts' } as const;
  if (service === 'folder' || service === 'key') return undefined;
  const resources: Resource[] = await client[lists[service]](folder);
  const own = resources.find((resource) => 'name' in body && resource.name === body.name && markOf(resource) === mark);
  if (!own) return undefined;
  const operations = await client.list<Operation>(subject, `${service}.listOperations`, 'operations', {
    [`${service}Id`]: own.id,
  });
  const running = operations.find(({ done }) => !done);
  return running ? begun(subject, running) : FINISHED;
}

async function isAtWork(client: YandexClient, { folder, clusterId }: Job): Promise<boolean> {
  if (!clusterId) return false;
  const [clusters, groups] = await Promise.all([client.clusters(folder), client.groups(folder)]);
  const parts = [
    ...clusters.filter(({ id }) => id === clusterId),
    ...groups.filter((group) => group.clusterId === clusterId),
  ];
  return parts.some(({ status }) => !AT_REST.includes(status));
}
