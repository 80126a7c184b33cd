// Wording that the CLI and the status page share, so it needs nothing of Node.
import type { ClusterStatus, Operation } from './api';

export function count(amount: number, noun: string): string {
  return `${amount} ${noun}${amount === 1 ? '' : 's'}`;
}

export function duration(milliseconds: number): string {
  const seconds = Math.max(0, Math.round(milliseconds / 1000));
  if (seconds < 60) return `${seconds}s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)}m${seconds % 60}s`;
  if (seconds < 2 * 86_400) return `${Math.floor(seconds / 3600)}h${Math.floor(seconds / 60) % 60}m`;
  return `${Math.floor(seconds / 86_400)}d`;
}

export function relativeTime(time: string, now: number): string {
  const ahead = Date.parse(time) - now;
  return ahead > 1000 ? `in ${duration(ahead)}` : `${duration(-ahead)} ago`;
}

export function subjectOf({ cluster, app }: Operation): string {
  return app ? `${cluster}/${app}` : cluster;
}

export function titleOf(operation: Operation): string {
  return `${operation.planOnly ? 'plan' : operation.action} ${subjectOf(operation)}`;
}

export function driftOf({ drift }: ClusterStatus, now: number): string {
  if (!drift) return 'not checked';
  const found = drift.changes.length === 0 ? 'none' : count(drift.changes.length, 'change');
  return `${drift.error === undefined ? found : 'check failed'} (${relativeTime(drift.checkedAt, now)})`;
}
