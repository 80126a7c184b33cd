import { availableParallelism } from 'node:os';

export interface HostJson {
  functionTimeout?: string;
  extensions?: {
    http?: { routePrefix?: string };
    durableTask?: {
      hubName?: string;
      defaultVersion?: string;
      maxConcurrentActivityFunctions?: number;
      maxConcurrentOrchestratorFunctions?: number;
      maxConcurrentEntityFunctions?: number;
    };
  };
}

export interface Settings {
  hubName: string;
  defaultVersion: string;
  routePrefix: string;
  functionTimeoutMs: number;
  maxActivities: number;
  maxOrchestrators: number;
  maxEntities: number;
}

/** What host.json says, with the defaults of Microsoft's host. */
export function readSettings({ functionTimeout = '00:30:00', extensions }: HostJson): Settings {
  const durable = extensions?.durableTask ?? {};
  const defaultCap = 10 * availableParallelism();
  return {
    hubName: durable.hubName ?? 'TestHubName',
    defaultVersion: durable.defaultVersion ?? '',
    routePrefix: extensions?.http?.routePrefix ?? 'api',
    functionTimeoutMs: milliseconds(functionTimeout),
    maxActivities: durable.maxConcurrentActivityFunctions ?? defaultCap,
    maxOrchestrators: durable.maxConcurrentOrchestratorFunctions ?? defaultCap,
    maxEntities: durable.maxConcurrentEntityFunctions ?? defaultCap,
  };
}

function milliseconds(timeSpan: string): number {
  if (timeSpan === '-1') return Infinity;
  const parts = /^(?:(\d+)\.)?(\d\d):(\d\d):(\d\d(?:\.\d+)?)$/.exec(timeSpan);
  if (!parts) throw new Error(`host.json: functionTimeout "${timeSpan}" is not of the form hh:mm:ss.`);
  const [, days = 0, hours, minutes, seconds] = parts;
  return (((Number(days) * 24 + Number(hours)) * 60 + Number(minutes)) * 60 + Number(seconds)) * 1000;
}
