import { readFile } from 'node:fs/promises';
import Module from 'node:module';
import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { ProgrammingModel } from './invoke';
import { unsupported } from './limits';
import { readSettings, type HostJson, type Settings } from './settings';

const triggerTypes = ['httpTrigger', 'timerTrigger', 'orchestrationTrigger', 'activityTrigger', 'entityTrigger'];

export interface Binding {
  name: string;
  type: string;
  route?: string;
  methods?: string[];
  authLevel?: string;
  schedule?: string;
  runOnStartup?: boolean;
  useMonitor?: boolean;
}

interface Metadata {
  name: string;
  bindings: Record<string, Binding>;
  retryOptions?: unknown;
}

export interface AppFunction {
  name: string;
  trigger: Binding;
  clients: Binding[];
  metadata: Metadata;
  handler: unknown;
  model: ProgrammingModel;
}

export interface App {
  settings: Settings;
  /** By lower-case name: Microsoft's host ignores the case of function names. */
  functions: ReadonlyMap<string, AppFunction>;
}

let model: ProgrammingModel;
let registered: Map<string, AppFunction> | undefined;

/** Stands in for `@azure/functions-core`, the module through which the SDK talks to its worker. */
export const core = {
  version: '3.10.0',
  hostVersion: '4.0.0',
  log(): void {},
  setProgrammingModel(value: ProgrammingModel): void {
    model = value;
  },
  registerHook(name: string): never {
    throw unsupported(`the ${name} hook`);
  },
  registerFunction(metadata: Metadata, handler: unknown): { dispose(): void } {
    const { name } = metadata;
    if (!registered) throw new Error(`Function '${name}' can only be registered while the app loads.`);
    if (registered.has(name.toLowerCase())) throw new Error(`Function '${name}' is registered twice.`);
    registered.set(name.toLowerCase(), { name, ...checkBindings(metadata), metadata, handler, model });
    return { dispose() {} };
  },
};

function checkBindings({ name, bindings, retryOptions }: Metadata): Pick<AppFunction, 'trigger' | 'clients'> {
  if (!/^[a-z][\w-]{0,127}$/i.test(name)) throw new Error(`'${name}' is not a valid function name.`);
  if (retryOptions) throw unsupported(`the retry policy of function '${name}'`);
  const all = Object.values(bindings);
  const trigger = all.find(({ type }) => triggerTypes.includes(type));
  const clients = all.filter(({ type }) => type === 'durableClient');
  const other = all.find((binding) => binding !== trigger && !['durableClient', 'http'].includes(binding.type));
  if (other || !trigger) throw unsupported(`the ${other?.type} binding of function '${name}'`);
  return { trigger, clients };
}

/** Collects the functions that `register` hands to {@link core}. */
export async function collectApp(hostJson: HostJson, register: () => unknown): Promise<App> {
  if (registered) throw new Error('Another app is still loading.');
  const functions = (registered = new Map());
  try {
    await register();
  } finally {
    registered = undefined;
  }
  if (functions.size === 0) throw new Error('The app registered no functions.');
  return { settings: readSettings(hostJson), functions };
}

// A module runs once in a process, so it registers only once.
const loaded = new Map<string, Promise<App>>();

/** Loads the Functions app in a folder that holds its host.json and package.json. */
export function loadApp(root: string): Promise<App> {
  const folder = resolve(root);
  const app = loaded.get(folder) ?? importApp(folder);
  loaded.set(folder, app);
  return app;
}

async function importApp(root: string): Promise<App> {
  const read = async <T>(file: string): Promise<T> => JSON.parse(await readFile(resolve(root, file), 'utf8'));
  const [hostJson, { main }] = await Promise.all([read<HostJson>('host.json'), read<{ main: string }>('package.json')]);
  return collectApp(hostJson, async () => {
    // Microsoft's worker supplies the module in the same way.
    const original = Module.prototype.require;
    Module.prototype.require = function (this: Module, id: string) {
      return id === '@azure/functions-core' ? core : original.call(this, id);
    };
    try {
      const file = resolve(root, main);
      await (file.endsWith('.cjs') ? Module.createRequire(file)(file) : import(pathToFileURL(file).href));
    } finally {
      Module.prototype.require = original;
    }
  });
}

export function findFunction(app: App, kind: 'orchestration' | 'activity' | 'entity', name: string): AppFunction {
  const found = app.functions.get(name.toLowerCase());
  if (found?.trigger.type !== `${kind}Trigger`) throw new Error(`The app has no ${kind} function '${name}'.`);
  return found;
}

export function functionsOf(app: App, kind: 'http' | 'timer'): AppFunction[] {
  return [...app.functions.values()].filter(({ trigger }) => trigger.type === `${kind}Trigger`);
}
