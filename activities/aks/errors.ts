// What Azure's refusals mean, and how they reach the user: in Azure's own words.
import { nameOf, typeOf } from '../../shared/aks/resources';
import type { Busy } from '../../shared/cloud/operation';
import { GarboardError } from '../../shared/errors';
import { isRecord } from '../../shared/json';

export interface Answer {
  status: number;
  headers: Record<string, string | undefined>;
  body: unknown;
}

interface Problem {
  code?: string;
  message?: string;
  details?: Problem[] | null;
}

const MAX_WORDS = 2000;

export function subjectOf(id: string): string {
  return `${typeOf(id)} ${nameOf(id)}`;
}

/** AKS often leaves out the `error` that other services wrap theirs in. */
function problemIn(body: unknown): Problem {
  return !isRecord(body) ? {} : isRecord(body.error) ? body.error : body;
}

export function wordsIn(body: unknown): string {
  const words = ({ code, message, details }: Problem): string[] => [
    [code, message?.trim().replace(/\.$/, '')].filter(Boolean).join(': '),
    ...(Array.isArray(details) ? details.flatMap(words) : []),
  ];
  return words(problemIn(body)).filter(Boolean).join('; ').slice(0, MAX_WORDS);
}

export function retryAfterOf({ headers }: Answer): number | undefined {
  const seconds = Number(headers['retry-after']);
  return seconds >= 0 ? Math.max(seconds * 1000, 100) : undefined;
}

export class ArmError extends GarboardError {
  readonly status: number;
  readonly azureCode?: string;

  constructor(
    about: string,
    private readonly answer: Answer,
  ) {
    const { status, body } = answer;
    const { code } = problemIn(body);
    const transient = status >= 500 || status === 408 || code === 'ExpiredAuthenticationToken';
    super({
      code: transient ? 'azure-unavailable' : 'azure-refused',
      subject: subjectOf(about),
      cause: `${wordsIn(body) || 'no reason given'} (HTTP ${status})`,
      ...(status === 403 && { remedy: "Give Garboard's Azure identity that permission, and run the command again." }),
      transient,
    });
    [this.status, this.azureCode] = [status, code];
  }

  /** A subscription that the identity cannot see is reported as not found, though all in it may be there. */
  get isAbsence(): boolean {
    return this.status === 404 && this.azureCode !== 'SubscriptionNotFound';
  }

  /** `OperationNotAllowed` also stands for lasting refusals, such as a spent quota, and only its text tells them apart. */
  get isPassing(): boolean {
    const isConflict = ['EtagMismatch', 'AnotherOperationInProgress'].includes(this.azureCode ?? '');
    return (
      [412, 429].includes(this.status) || (this.status === 409 && (isConflict || /in.?progress/i.test(this.message)))
    );
  }

  asBusy(): Busy {
    return { state: 'busy', why: this.failure.cause, retryAfterMs: retryAfterOf(this.answer) };
  }
}

/** For `catch`. */
export function busyIfPassing(error: unknown): Busy {
  if (error instanceof ArmError && error.isPassing) return error.asBusy();
  throw error;
}

/** For `catch`, on a read that only serves a check: an identity may have rights to one resource group alone. */
export function unlessForbidden(error: unknown): undefined {
  if (error instanceof ArmError && error.status === 403) return undefined;
  throw error;
}
