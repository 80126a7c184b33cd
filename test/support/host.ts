// Runs apps on the embedded host from their TypeScript source. Import this before anything registers a function.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import * as df from 'durable-functions';
import projectHostJson from '../../host.json';
import { startHost, type App, type Host, type HostOptions } from '../../infra/local';
import { collectApp, core, findFunction } from '../../infra/local/app';
import type { HostJson } from '../../infra/local/settings';

jest.doMock('@azure/functions-core', () => core, { virtual: true });

/** The app that `register` registers. It may be called many times, and the app may run on many hosts. */
export function captureApp(register: () => unknown, hostJson: HostJson = projectHostJson): Promise<App> {
  return collectApp(hostJson, register);
}

/** A copy of an app in which the named activities have other handlers. */
export function withActivities(app: App, handlers: Record<string, (input: any, context: any) => unknown>): App {
  const functions = new Map(app.functions);
  for (const [name, handler] of Object.entries(handlers)) {
    functions.set(name.toLowerCase(), { ...findFunction(app, 'activity', name), handler });
  }
  return { ...app, functions };
}

const folders: string[] = [];
const hosts: Host[] = [];

afterAll(async () => {
  await stopHosts();
  for (const folder of folders) rmSync(folder, { recursive: true, force: true });
});

/** Stops every host of this test file. That happens by itself after the file's last test. */
async function stopHosts(): Promise<void> {
  await Promise.all(hosts.splice(0).map((host) => host.stop()));
}

/** The path of a database that does not exist yet, and is removed after the file's last test. */
export function tempDatabase(): string {
  const folder = mkdtempSync(join(tmpdir(), 'garboard-host-'));
  folders.push(folder);
  return join(folder, 'host.db');
}

export interface TestHost extends Host {
  database: string;
  /** The SDK's own client. */
  client: df.DurableClient;
}

/** Starts a host, by default on a fresh database and without timer-triggered functions. */
export async function startTestHost(options: Partial<HostOptions> & { app: App }): Promise<TestHost> {
  const database = options.database ?? tempDatabase();
  const host = await startHost({ timers: false, ...options, database });
  hosts.push(host);
  const binding = { taskHubName: 'test', rpcBaseUrl: host.rpcUrl, creationUrls: {}, managementUrls: {} };
  const context: any = { options: { extraInputs: [df.input.durableClient()] }, extraInputs: { get: () => binding } };
  return { ...host, database, client: df.getClient(context) };
}
