// Yandex's refusals, in its own words and under the name of the resource.
import { GarboardError } from '../../shared/errors';

/** gRPC's status codes. */
export const Code = {
  CANCELLED: 1,
  INVALID_ARGUMENT: 3,
  DEADLINE_EXCEEDED: 4,
  NOT_FOUND: 5,
  ALREADY_EXISTS: 6,
  PERMISSION_DENIED: 7,
  RESOURCE_EXHAUSTED: 8,
  FAILED_PRECONDITION: 9,
  ABORTED: 10,
  INTERNAL: 13,
  UNAVAILABLE: 14,
  UNAUTHENTICATED: 16,
};

export interface Refused {
  code: number;
  message: string;
  /** Throttling has the code of a quota, and only the details tell them apart. */
  throttled?: boolean;
}

const PASSING = [Code.CANCELLED, Code.DEADLINE_EXCEEDED, Code.INTERNAL, Code.UNAVAILABLE];

const ADVICE: Record<number, [code: string, remedy: string]> = {
  [Code.ALREADY_EXISTS]: [
    'name-taken',
    'Choose another name. Those of service accounts are unique in the cloud, and those of node groups in the folder.',
  ],
  [Code.PERMISSION_DENIED]: ['forbidden', 'Grant the role that is missing (docs/yandex.md lists them), and try again.'],
  [Code.RESOURCE_EXHAUSTED]: ['quota', 'Ask for less, or have the quota raised, and apply again.'],
  [Code.UNAUTHENTICATED]: [
    'unauthenticated',
    'Give a valid key or a fresh token in `provider`. `destroy` takes one with -f.',
  ],
};

export class YandexError extends GarboardError {
  /** `final`: an operation ended with it, so the same call would only bring it back. */
  constructor(
    subject: string,
    readonly refused: Refused,
    { final = false } = {},
  ) {
    const [code = 'cloud-error', remedy] = (!refused.throttled && ADVICE[refused.code]) || [];
    const cause = `Yandex Cloud: ${refused.message.trim().replace(/\.$/, '') || `status ${refused.code}`}`;
    super({ code, subject, cause, remedy, transient: !final && (refused.throttled || PASSING.includes(refused.code)) });
  }
}

export function hasCode(error: unknown, ...codes: number[]): error is YandexError {
  return error instanceof YandexError && codes.includes(error.refused.code);
}

/** For `.catch()`. A resource that is forbidden or out of reach is not absent. */
export function ifAbsent(error: unknown): undefined {
  if (hasCode(error, Code.NOT_FOUND)) return undefined;
  throw error;
}
