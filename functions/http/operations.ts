import type { HttpResponseInit } from '@azure/functions';
import type * as df from 'durable-functions';
import type { Action, EventPage, Operation, OperationList } from '../../shared/api';
import { GarboardError, noSuchCluster } from '../../shared/errors';
import type { OperationEnd, OperationRequest, OperationStatus } from '../../shared/operation';
import { cluster } from '../entities/cluster';
import { readEntity, signalEntity } from '../entities/entity';
import { eventLog } from '../entities/event-log';
import { readInstance, type Instance } from '../instances';
import { interruption } from '../orchestrations/workflow';
import { unpack, type Payload } from '../payload';
import { startOperation } from '../start-operation';
import { poll } from './poll';
import { problemResponse, toProblem } from './problem';
import { conditionsOf, countOf } from './request';
import type { Exchange } from './route';

const VERDICT_WAIT_MS = 20_000;
const MAX_EVENT_WAIT_S = 30;
const OPERATION_ID = /^[a-z0-9-]+\.[0-9a-f]{16}$/;

export type Work = Partial<Omit<OperationRequest, 'header'>> & { action: Action; planOnly?: boolean };

/** Starts an operation, and answers with the verdict on it. One that is slow to get a verdict shows it later. */
export async function accept(exchange: Exchange, work: Work): Promise<HttpResponseInit & { jsonBody?: Operation }> {
  const { client, params, key, query, request } = exchange;
  const { action, planOnly = false, options = {}, ...rest } = work;
  const { id } = await startOperation(
    client,
    { cluster: params.name, app: params.app, action, planOnly, key },
    { options, approve: query.approve, ...conditionsOf(request), ...rest },
  );
  const hasVerdict = (instance?: Instance): boolean => Boolean(statusOf(instance)) || instance?.running === false;
  const instance = await poll(() => readInstance(client, id), hasVerdict, VERDICT_WAIT_MS);
  const status = statusOf(instance);
  if (status?.verdict === 'refused') {
    return problemResponse(toProblem(status.failure, status.operation && urlOf(status.operation)));
  }
  const operation = await describe(client, id, instance);
  return { status: 202, headers: { Location: urlOf(operation.id), 'Retry-After': '1' }, jsonBody: operation };
}

export async function getOperation({ client, params }: Exchange): Promise<HttpResponseInit> {
  return { jsonBody: await readOperation(client, params.id) };
}

export async function listOperations({ client, params }: Exchange): Promise<HttpResponseInit> {
  const entries = (await readEntity(client, cluster, params.name)).operations.filter(({ admitted }) => admitted);
  if (entries.length === 0) throw new GarboardError(noSuchCluster(params.name));
  const operations = await Promise.all(entries.toReversed().map(({ id }) => readOperation(client, id)));
  return { jsonBody: { operations: operations.map(({ plan, result, ...brief }) => brief) } satisfies OperationList };
}

export async function getEvents(exchange: Exchange): Promise<HttpResponseInit> {
  const { client, params } = exchange;
  const after = countOf(exchange, 'after');
  const readPage = async (): Promise<EventPage> => {
    // The status is read first, so that an ended operation's page has every event.
    const { id, status } = await readOperation(client, params.id);
    const { events, last } = await readEntity(client, eventLog, id);
    return { events: events.filter(({ seq }) => seq > after), next: Math.max(after, last), status };
  };
  const hasNews = ({ events, status }: EventPage): boolean => events.length > 0 || status !== 'running';
  return { jsonBody: await poll(readPage, hasNews, Math.min(countOf(exchange, 'wait'), MAX_EVENT_WAIT_S) * 1000) };
}

export async function cancelOperation({ client, params }: Exchange): Promise<HttpResponseInit> {
  const operation = await readOperation(client, params.id);
  if (operation.status === 'running') {
    await signalEntity(client, [cluster, operation.cluster], 'stop', { operation: operation.id, because: 'cancelled' });
    await poll(
      () => readEntity(client, cluster, operation.cluster),
      ({ operations }) => operations.some(({ id, stopped }) => id === operation.id && stopped),
      VERDICT_WAIT_MS,
    );
  }
  return { status: 202, headers: { Location: urlOf(operation.id) }, jsonBody: operation };
}

export async function readOperation(client: df.DurableClient, id: string): Promise<Operation> {
  return describe(client, id, OPERATION_ID.test(id) ? await readInstance(client, id) : undefined);
}

async function describe(client: df.DurableClient, id: string, instance?: Instance): Promise<Operation> {
  if (!instance) {
    const cause = 'there is no such operation, or it is so old that it was purged';
    throw new GarboardError({ code: 'not-found', subject: id, cause });
  }
  const status = statusOf(instance);
  if (status?.verdict === 'joined') return readOperation(client, status.operation);
  const { header } = status ?? unpack((await readInstance(client, id, true))?.input as Payload<OperationRequest>);
  const end = endOf(instance, header.cluster, status);
  if (!end) return { ...header, status: 'running' };
  const { failure, ...rest } = end;
  return { ...header, ...rest, problem: failure && toProblem(failure) };
}

function endOf(instance: Instance, name: string, status?: OperationStatus): OperationEnd | undefined {
  const endedAt = instance.updatedAt;
  if (status?.verdict === 'refused') return { status: 'failed', endedAt, failure: status.failure };
  if (instance.running) return undefined;
  if (instance.completed) return unpack(instance.output as Payload<OperationEnd>);
  return { status: 'interrupted', endedAt, failure: interruption(name) };
}

function statusOf(instance?: Instance): OperationStatus | undefined {
  return instance?.customStatus ? unpack(instance.customStatus as Payload<OperationStatus>) : undefined;
}

function urlOf(id: string): string {
  return `/api/operations/${id}`;
}
