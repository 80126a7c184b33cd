export type Path = (string | number)[];

/** What went wrong, as plain data, so that it survives the trip through a workflow's history. */
export interface Failure {
  /** Stable, in kebab case. The last segment of a problem's `type`. */
  code: string;
  /** What it is about: a node, a key of the document, a cloud resource. */
  subject: string;
  cause: string;
  remedy?: string;
  /** Where in the document the cause lies. */
  path?: Path;
  /** The last lines that the failing program wrote. */
  log?: string[];
  /** Values that a caller acts on, so that none has to parse the cause. */
  facts?: Record<string, string>;
  /** Several failures that are reported together. */
  parts?: Failure[];
}

export class GarboardError extends Error {
  readonly failure: Failure;
  /** Trying again may succeed, so a workflow retries the activity that threw it. */
  readonly transient: boolean;

  constructor({ transient = false, ...failure }: Failure & { transient?: boolean }) {
    super(describeFailure(failure));
    this.name = 'GarboardError';
    this.failure = failure;
    this.transient = transient;
  }
}

export function describeFailure({ subject, cause, remedy, log = [], parts = [] }: Failure): string {
  const headline = remedy ? `${subject}: ${cause}. ${remedy}` : `${subject}: ${cause}`;
  const below = [...log.map((line) => `| ${line}`), ...parts.flatMap((part) => describeFailure(part).split('\n'))];
  return [headline, ...below.map((line) => `  ${line}`)].join('\n');
}

export function messageOf(error: unknown): string {
  return typeof error === 'object' && error !== null && 'message' in error ? String(error.message) : String(error);
}

export function toFailure(error: unknown, subject: string): Failure {
  return error instanceof GarboardError ? error.failure : { code: 'unexpected', subject, cause: messageOf(error) };
}

/** Throws all `failures` as one error, if there are any. */
export function refuseAll(failures: Failure[], summary: Omit<Failure, 'parts'>): void {
  if (failures.length > 0) throw new GarboardError({ ...summary, parts: failures });
}

export type Outcome<T> = { ok: true; value: T } | { ok: false; failure: Failure };

export function unwrap<T>(outcome: Outcome<T>): T {
  if (!outcome.ok) throw new GarboardError(outcome.failure);
  return outcome.value;
}

export function failuresOf(outcomes: Outcome<unknown>[]): Failure[] {
  return outcomes.flatMap((outcome) => (outcome.ok ? [] : [outcome.failure]));
}

export function noSuchCluster(name: string): Failure {
  return { code: 'not-found', subject: name, cause: 'there is no such cluster', remedy: '`garboard get` lists them.' };
}

export function notRunning(name: string): Failure {
  return { code: 'not-ready', subject: name, cause: 'it has not come up yet', remedy: 'Let an apply finish first.' };
}

/** Refuses stored data that a later Garboard wrote. */
export function requireFormat(subject: string, format: number, newest: number): void {
  if (format <= newest) return;
  const cause = `it has format ${format}, and this Garboard reads up to ${newest}`;
  throw new GarboardError({ code: 'newer-format', subject, cause, remedy: 'Upgrade Garboard.' });
}
