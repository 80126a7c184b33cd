import { randomUUID } from 'node:crypto';
import type { AppFunction } from './app';
import type { Settings } from './settings';

export type LogLevel = 'trace' | 'debug' | 'information' | 'warning' | 'error' | 'critical';
export type Log = (level: LogLevel, message: string) => void;

/** A value as it travels between Microsoft's host and its worker. */
export interface TypedData {
  string?: string;
  json?: string;
  int?: number;
  double?: number;
  bytes?: Uint8Array;
  http?: {
    method?: string;
    url?: string;
    params?: Record<string, string>;
    statusCode?: string;
    headers?: Record<string, string>;
    cookies?: unknown[];
    body?: TypedData;
  };
}

export interface ProgrammingModel {
  getInvocationModel(invocation: object): {
    getArguments(): Promise<{ context: unknown; inputs: unknown[] }>;
    invokeFunction(context: unknown, inputs: unknown[], handler: unknown): Promise<unknown>;
    getResponse(context: unknown, result: unknown): Promise<{ returnValue?: TypedData | null }>;
  };
}

export interface Environment {
  settings: Settings;
  /** Where the SDK's durable client reaches the host. */
  rpcUrl: string;
  log: Log;
}

/** Runs a function through the SDK's own conversions, within host.json's functionTimeout. */
export async function invoke(
  { settings, rpcUrl, log }: Environment,
  { name, trigger, clients, metadata, handler, model }: AppFunction,
  data: TypedData | undefined,
  triggerMetadata: Record<string, TypedData> = {},
): Promise<TypedData | undefined> {
  const client = { taskHubName: settings.hubName, rpcBaseUrl: rpcUrl, creationUrls: {}, managementUrls: { id: '' } };
  const inputData = [
    { name: trigger.name, data },
    ...clients.map((binding) => ({ name: binding.name, data: { json: JSON.stringify(client) } })),
  ];
  const invocation = model.getInvocationModel({
    invocationId: randomUUID(),
    metadata,
    request: { inputData, triggerMetadata },
    log: (level: LogLevel, _category: string, message: string) => log(level, message),
  });
  const { context, inputs } = await invocation.getArguments();
  const result = await within(settings.functionTimeoutMs, name, invocation.invokeFunction(context, inputs, handler));
  return (await invocation.getResponse(context, result)).returnValue ?? undefined;
}

function within<T>(limitMs: number, name: string, work: Promise<T>): Promise<T> {
  // Node fires a longer timeout at once.
  if (limitMs >= 2 ** 31) return work;
  return new Promise((resolve, reject) => {
    const expire = (): void => reject(new Error(`Function '${name}' exceeded the timeout of ${limitMs / 1000} s.`));
    const timeout = setTimeout(expire, limitMs).unref();
    void work.then(resolve, reject).finally(() => clearTimeout(timeout));
  });
}

export function messageOf(error: unknown): string {
  return String((error as Error | undefined)?.message ?? error);
}
