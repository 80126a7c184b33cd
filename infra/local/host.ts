import { randomBytes, timingSafeEqual } from 'node:crypto';
import { activityWorker } from './activities';
import type { App } from './app';
import { systemClock, type Clock } from './clock';
import { openDatabase } from './database';
import { entityWorker } from './entities';
import type { Interceptor } from './interceptor';
import type { Log } from './invoke';
import type { Message } from './messages';
import { orchestrationWorker } from './orchestrations';
import { Queue } from './queue';
import { routesOf, serveRoute } from './routes';
import { serveRpc } from './rpc';
import type { Runtime } from './runtime';
import { runSchedule, schedulesOf } from './schedules';
import { HttpError, listen } from './server';
import { Store } from './store';

export interface HostOptions {
  app: App;
  /** The SQLite file. It is created if it is missing. */
  database: string;
  /** On loopback. By default, a free one. */
  port?: number;
  log?: Log;
  /** Chooses, by the root's id, which orchestrations found unfinished wait for `release`. */
  hold?: (instanceId: string) => boolean;
  /** False keeps timer-triggered functions from firing. Durable timers still do. */
  timers?: boolean;
  /** The time of orchestrations and their durable timers. */
  clock?: Clock;
  interceptor?: Interceptor;
}

export interface Host {
  /** The origin of the app's HTTP routes. */
  url: string;
  /** The Durable client's endpoint. Whoever knows it controls every orchestration. */
  rpcUrl: string;
  /** Resolves if the host cannot go on, as on a full disk. It then answers 503 until it is stopped. */
  failure: Promise<Error>;
  /** The ids of the root orchestrations that are held. */
  held(): string[];
  release(matches: (instanceId: string) => boolean): void;
  /** Whether an orchestration that is not held is live, or any other work is under way. */
  busy(): boolean;
  /** Resolves once the host is not busy. Rejects if it fails or stops first. */
  idle(): Promise<void>;
  /** Stops at once. Activities under way are abandoned, and the next host delivers them again. */
  stop(): Promise<void>;
}

export async function startHost(options: HostOptions): Promise<Host> {
  const { app, port = 0, log = () => {}, hold = () => false, clock = systemClock, interceptor = {} } = options;
  const routes = routesOf(app);
  const schedules = options.timers === false ? [] : await schedulesOf(app);
  const database = await openDatabase(options.database);
  const server = await listen(port).catch((error: Error) => {
    database.close();
    throw error;
  });

  const secret = randomBytes(24).toString('hex');
  const rpcUrl = `${server.origin}/durabletask/${secret}/`;
  bypassProxies();

  let onFailure: (error: Error) => void = () => {};
  const failure = new Promise<Error>((resolve) => (onFailure = resolve));
  void failure.then((error) => log('critical', error.message));

  const store = new Store(database.connection);
  const queue = new Queue({ path: database.path, store, clock, interceptor, onFailure, deliver });
  const runtime: Runtime = { app, settings: app.settings, rpcUrl, log, store, queue, clock, interceptor };
  const toActivity = activityWorker(runtime);
  const toEntity = entityWorker(runtime);
  const toOrchestration = orchestrationWorker(runtime);

  function deliver(message: Message): void {
    if (message.kind === 'activity') toActivity(message);
    else if (message.kind === 'entity') toEntity(message);
    else toOrchestration(message);
  }

  function refuseIfHalted(): void {
    if (queue.halted) throw new HttpError(503, queue.halted.message);
  }

  server.serve((request) => {
    refuseIfHalted();
    const [first, second = '', ...rest] = request.segments;
    const isRpc = first === 'durabletask' && isSecret(second, secret);
    // Whatever a handler made of the host's failure, the client should hear the cause.
    return (isRpc ? serveRpc(runtime, request, rest) : serveRoute(runtime, routes, request)).finally(refuseIfHalted);
  });

  const cancels: (() => void)[] = [];
  let stopped: Promise<void> | undefined;
  function stop(): Promise<void> {
    if (stopped) return stopped;
    queue.halt(new Error('The host has stopped.'));
    for (const cancel of cancels) cancel();
    database.close();
    return (stopped = server.close());
  }

  try {
    queue.recover(hold);
    for (const schedule of schedules) cancels.push(runSchedule(runtime, schedule));
  } catch (error) {
    await stop();
    throw error;
  }

  return {
    url: server.origin,
    rpcUrl,
    failure,
    held: () => queue.held(),
    release: (matches) => queue.release(matches),
    busy: () => queue.busy(),
    idle: () => queue.idle(),
    stop,
  };
}

function isSecret(given: string, secret: string): boolean {
  return Buffer.byteLength(given) === secret.length && timingSafeEqual(Buffer.from(given), Buffer.from(secret));
}

/** The SDK's client obeys `http_proxy` even for loopback, which would hand a proxy the secret and every payload. */
function bypassProxies(): void {
  const entries = (process.env.no_proxy || process.env.NO_PROXY || '').split(/[\s,]+/).filter(Boolean);
  if (entries.includes('*') || entries.includes('127.0.0.1')) return;
  process.env.no_proxy = [...entries, '127.0.0.1'].join();
}
