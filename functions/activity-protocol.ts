// How a call and its failure cross between an orchestration and an activity.
import { describeFailure, messageOf, type Failure } from '../shared/errors';

export interface ActivityCall {
  cluster: string;
  input: unknown;
}

const EMBEDDED_FAILURE = /\[failure:([\w-]+)\]/;

/** Only a thrown error is retried, and only its message survives, so the failure rides inside that. */
export function toRetryableError(failure: Failure): Error {
  const encoded = Buffer.from(JSON.stringify(failure)).toString('base64url');
  return new Error(`[failure:${encoded}] ${describeFailure(failure)}`);
}

export function fromRetryableError(error: unknown, activity: string): Failure {
  const encoded = EMBEDDED_FAILURE.exec(messageOf(error))?.[1];
  if (!encoded) return { code: 'unexpected', subject: activity, cause: messageOf(error) };
  return JSON.parse(Buffer.from(encoded, 'base64url').toString()) as Failure;
}
