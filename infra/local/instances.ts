// How orchestration instances begin and end. All of it runs inside a commit.
import { randomUUID } from 'node:crypto';
import type { Ending, Start } from './episode';
import { EventType } from './history';
import { addressOf, resultFor, type Outgoing, type ReplyTo } from './messages';
import type { Runtime } from './runtime';
import { isLive, type Instance } from './store';

export function newId(): string {
  return randomUUID().replaceAll('-', '');
}

export function alreadyRunning(instanceId: string): string {
  return `An orchestration with the id '${instanceId}' is already running.`;
}

/** Returns the message that sets the instance going, or nothing if a live one has its id. */
export function createInstance(runtime: Runtime, start: Start): Outgoing | undefined {
  const { name, instanceId, input, version = runtime.settings.defaultVersion, parent } = start;
  const existing = runtime.store.instance(instanceId);
  if (existing && isLive(existing)) return undefined;
  const now = runtime.clock.now();
  return beginExecution(runtime, {
    instanceId,
    root: parent?.root ?? instanceId,
    parent: parent ? JSON.stringify(parent) : null,
    name,
    version,
    status: 'Pending',
    input,
    output: null,
    customStatus: null,
    created: now,
    updated: now,
  });
}

export function createChild(runtime: Runtime, child: Start & { parent: ReplyTo }): Outgoing {
  return createInstance(runtime, child) ?? childFailed(child.parent, alreadyRunning(child.instanceId), '{}');
}

export function endInstance(runtime: Runtime, instance: Instance, ending: Ending): Outgoing[] {
  if (ending.status === 'ContinuedAsNew') return [beginExecution(runtime, { ...instance, input: ending.input })];
  const output = ending.status === 'Completed' ? ending.output : JSON.stringify(ending.reason);
  runtime.store.updateInstance({ ...instance, status: ending.status, output });
  if (!instance.parent) return [];
  const parent: ReplyTo = JSON.parse(instance.parent);
  if (ending.status === 'Completed') {
    return [resultFor(parent, { EventType: EventType.ChildCompleted, TaskScheduledId: parent.task, Result: output })];
  }
  // Microsoft's host gives a terminated child no details, which the SDK cannot read: the parent fails.
  return [childFailed(parent, ending.reason, ending.status === 'Terminated' ? null : '{}')];
}

function beginExecution({ store }: Runtime, fields: Omit<Instance, 'execution'>): Outgoing {
  const instance = { ...fields, execution: newId() };
  store.createInstance(instance);
  return { kind: 'start', to: addressOf(instance) };
}

function childFailed(parent: ReplyTo, Reason: string, Details: string | null): Outgoing {
  return resultFor(parent, { EventType: EventType.ChildFailed, TaskScheduledId: parent.task, Reason, Details });
}
