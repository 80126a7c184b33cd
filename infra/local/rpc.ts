// The HTTP API that the SDK's DurableClient calls.
import { findFunction } from './app';
import { rewriteDates } from './dates';
import { signalTo } from './entities';
import { EventType } from './history';
import { alreadyRunning, createInstance, newId } from './instances';
import { checkInstanceId, maxPayloadBytes, toEntityId, unsupported, type Payload } from './limits';
import { addressOf, type Address, type Outgoing } from './messages';
import type { Runtime } from './runtime';
import { checked, HttpError, type Reply, type Request } from './server';
import { isLive, type Filter, type Listed } from './store';

const pageSize = 100;
const continuationHeader = 'x-ms-continuation-token';

type Handler = (runtime: Runtime, request: Request, first: string, second: string) => Reply | Promise<Reply>;

const handlers: [RegExp, Handler][] = [
  [/^POST orchestrators\/([^/]+)(?:\/(.+))?$/, start],
  [/^GET instances$/, list],
  [/^DELETE instances$/, purgeMatching],
  [/^GET instances\/([^/]+)$/, status],
  [/^DELETE instances\/([^/]+)$/, purge],
  [/^POST instances\/([^/]+)\/raiseEvent\/([^/]+)$/, raiseEvent],
  [/^POST instances\/([^/]+)\/terminate$/, terminate],
  [/^GET entities\/([^/]+)\/(.+)$/, readEntity],
  [/^POST entities\/([^/]+)\/(.+)$/, signalEntity],
];

export async function serveRpc(runtime: Runtime, request: Request, segments: string[]): Promise<Reply> {
  const call = `${request.method} ${segments.join('/')}`;
  const option = ['showHistory', 'taskHub', 'connection'].find((name) => request.url.searchParams.has(name));
  if (option) throw new HttpError(501, unsupported(`the client's option ${option}`).message);
  for (const [pattern, handler] of handlers) {
    const [matched, first = '', second = ''] = pattern.exec(call) ?? [];
    const decode = (text: string): string => checked(() => decodeURIComponent(text));
    if (matched) return handler(runtime, request, decode(first), decode(second));
  }
  throw new HttpError(501, unsupported(call).message);
}

async function start(runtime: Runtime, request: Request, name: string, id: string): Promise<Reply> {
  const instanceId = checked(() => checkInstanceId(id || newId()));
  checked(() => findFunction(runtime.app, 'orchestration', name));
  const input = await payloadOf(request);
  const version = request.url.searchParams.get('version') ?? undefined;
  let started: Outgoing | undefined;
  await runtime.queue.commit({
    stored: [input],
    write() {
      started = createInstance(runtime, { name, instanceId, input, version });
      return started ? [started] : [];
    },
  });
  if (!started) throw new HttpError(500, alreadyRunning(instanceId));
  return json(202, JSON.stringify({ id: instanceId }));
}

function status({ store }: Runtime, _request: Request, instanceId: string): Reply {
  const instance = store.instance(instanceId);
  return instance ? json(isLive(instance) ? 202 : 200, describe(instance)) : { status: 404 };
}

function list({ store }: Runtime, request: Request): Reply {
  const page = store.list(filterOf(request), decodeURIComponent(request.headers[continuationHeader] ?? ''), pageSize);
  const last = page[pageSize - 1];
  const headers = last && { [continuationHeader]: encodeURIComponent(last.instanceId) };
  return json(200, `[${page.map(describe).join()}]`, headers);
}

function purge(runtime: Runtime, _request: Request, instanceId: string): Promise<Reply> {
  const instance = runtime.store.instance(instanceId);
  if (instance && isLive(instance)) throw new HttpError(412, `The orchestration '${instanceId}' has not ended.`);
  return purgeAll(runtime, () => {
    const current = runtime.store.instance(instanceId);
    return current && !isLive(current) ? [instanceId] : [];
  });
}

function purgeMatching(runtime: Runtime, request: Request): Promise<Reply> {
  if (!request.url.searchParams.has('createdTimeFrom')) throw new HttpError(400, 'A purge needs createdTimeFrom.');
  const filter = filterOf(request);
  return purgeAll(runtime, () => runtime.store.endedInstances(filter));
}

async function purgeAll({ store, queue }: Runtime, select: () => string[]): Promise<Reply> {
  let purged: string[] = [];
  await queue.commit({
    write() {
      purged = select();
      for (const instanceId of purged) store.removeInstance(instanceId);
    },
  });
  return purged.length > 0 ? json(200, JSON.stringify({ instancesDeleted: purged.length })) : { status: 404 };
}

async function raiseEvent(runtime: Runtime, request: Request, instanceId: string, Name: string): Promise<Reply> {
  const event = { EventType: EventType.EventRaised, Name, Input: await payloadOf(request) };
  return sendToLive(runtime, instanceId, (to) => ({ kind: 'event', to, event }));
}

function terminate(runtime: Runtime, request: Request, instanceId: string): Promise<Reply> {
  const reason = request.url.searchParams.get('reason') ?? '';
  return sendToLive(runtime, instanceId, (to) => ({ kind: 'terminate', to, reason }));
}

async function sendToLive(runtime: Runtime, instanceId: string, message: (to: Address) => Outgoing): Promise<Reply> {
  const instance = runtime.store.instance(instanceId);
  if (!instance) return { status: 404 };
  return isLive(instance) ? send(runtime, message(addressOf(instance))) : { status: 410 };
}

function readEntity({ store, interceptor }: Runtime, _request: Request, name: string, key: string): Reply {
  const entityId = checked(() => toEntityId(name, key));
  const current = store.entityState(entityId);
  const state = interceptor.readEntity ? interceptor.readEntity(entityId, current) : current;
  return state == null ? { status: 404 } : json(200, rewriteDates(state));
}

async function signalEntity(runtime: Runtime, request: Request, name: string, key: string): Promise<Reply> {
  const input = await payloadOf(request);
  const operation = request.url.searchParams.get('op') ?? '';
  const signal = checked(() => signalTo(runtime.app, { name, key }, operation, input));
  return send(runtime, signal);
}

async function send({ queue }: Runtime, message: Outgoing): Promise<Reply> {
  await queue.commit({ write: () => [message] });
  return { status: 202 };
}

async function payloadOf(request: Request): Promise<Payload> {
  const text = (await request.body(maxPayloadBytes)).toString();
  return text ? rewriteDates(checked(() => JSON.stringify(JSON.parse(text)))) : null;
}

function filterOf({ url: { searchParams } }: Request): Filter {
  const time = (name: string, otherwise: number): number => {
    const text = searchParams.get(name);
    return text ? checked(() => Date.parse(new Date(text).toISOString())) : otherwise;
  };
  const statuses = searchParams.get('runtimeStatus') ?? 'Pending,Running,Completed,Failed,Terminated';
  return {
    createdFrom: time('createdTimeFrom', 0),
    createdTo: time('createdTimeTo', Number.MAX_SAFE_INTEGER),
    statuses: statuses.toLowerCase().split(','),
  };
}

function describe({
  name,
  instanceId,
  version,
  status,
  created,
  updated,
  input,
  output,
  customStatus,
}: Listed): string {
  // Microsoft's host reports whole seconds.
  const toSeconds = (time: number): string => `${new Date(time).toISOString().slice(0, 19)}Z`;
  const times = { createdTime: toSeconds(created), lastUpdatedTime: toSeconds(updated) };
  const fields = JSON.stringify({ name, instanceId, version, runtimeStatus: status, ...times });
  return `{"input":${input},"output":${output},"customStatus":${customStatus},${fields.slice(1)}`;
}

function json(status: number, body: string, headers?: Record<string, string>): Reply {
  return { status, headers: { 'content-type': 'application/json', ...headers }, body };
}
