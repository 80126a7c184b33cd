// What a cloud says of a write. A refusal or a failure is none of these: it is thrown, in the cloud's own words.
import { sha256 } from '../json';

/** It is finished, or there was nothing to do. */
export interface Finished {
  state: 'done';
}

export interface Running {
  state: 'running';
  /** What to ask the cloud about: an operation's id or URL. */
  handle: string;
  /** What the cloud says of it meanwhile. */
  detail?: string;
  retryAfterMs?: number;
}

/** The cloud did not take the write, but may later: another operation runs, it throttles, or a grant is spreading. */
export interface Busy {
  state: 'busy';
  /** In the cloud's own words. */
  why: string;
  retryAfterMs?: number;
}

export type Begun = Finished | Running | Busy;
export type Polled = Finished | Omit<Running, 'handle'>;

export const FINISHED: Finished = { state: 'done' };

/** The same parts always give the same UUID. It has the form of version 4, which every cloud takes. */
export function uuidOf(...parts: string[]): string {
  return sha256(parts.join('\n')).replace(/^(.{8})(.{4}).(.{3}).(.{3})(.{12}).*/, '$1-$2-4$3-8$4-$5');
}
