import type { HttpResponseInit } from '@azure/functions';
import type { OperationOptions } from '../../shared/operation';
import { accept, readOperation } from './operations';
import { poll } from './poll';
import { problemResponse } from './problem';
import { badRequest, choiceOf, optionalDocument } from './request';
import type { Exchange } from './route';

/** Azure ends a request after 230 s. */
const LISTING_WAIT_MS = 120_000;
const SNAPSHOT_NAME = /^[A-Za-z0-9][\w.-]{0,252}$/;

export function takeSnapshot(exchange: Exchange): Promise<HttpResponseInit> {
  const snapshot = exchange.query.name === undefined ? undefined : snapshotName(exchange, 'name');
  return accept(exchange, { action: 'snapshot', options: { snapshot } });
}

export async function listSnapshots(exchange: Exchange): Promise<HttpResponseInit> {
  const accepted = await accept(exchange, { action: 'list-snapshots' });
  const id: string | undefined = accepted.jsonBody?.id;
  if (!id) return accepted;
  const read = (): ReturnType<typeof readOperation> => readOperation(exchange.client, id);
  const { status, problem, result } = await poll(read, (it) => it.status !== 'running', LISTING_WAIT_MS);
  if (status === 'running') return accepted;
  return problem ? problemResponse(problem) : { jsonBody: result };
}

export async function restoreSnapshot(exchange: Exchange): Promise<HttpResponseInit> {
  return accept(exchange, { action: 'restore', options: restoring(exchange), ...(await optionalDocument(exchange)) });
}

export function rotate(exchange: Exchange): Promise<HttpResponseInit> {
  const options = { rotate: choiceOf(exchange, 'what', ['certificates', 'token']) };
  return accept(exchange, { action: 'rotate', options });
}

export function restoring(exchange: Exchange): OperationOptions {
  return { ...replacing(exchange), snapshot: snapshotName(exchange, 'snapshot') };
}

export function replacing({ query }: Exchange): OperationOptions {
  return { replace: query.replace?.split(',').filter(Boolean).sort() };
}

function snapshotName({ query }: Exchange, parameter: string): string {
  const name = query[parameter] ?? '';
  if (SNAPSHOT_NAME.test(name)) return name;
  throw badRequest(`?${parameter}`, "it must be a snapshot's name: letters, digits, dots, hyphens and underscores");
}
