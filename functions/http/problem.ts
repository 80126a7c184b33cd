import type { HttpResponseInit } from '@azure/functions';
import type { Problem } from '../../shared/api';
import { describeFailure, type Failure, type Path } from '../../shared/errors';

const STATUS_BY_CODE: Record<string, number> = {
  'bad-request': 400,
  unauthorized: 401,
  forbidden: 403,
  'not-found': 404,
  conflict: 409,
  'approval-required': 409,
  cancelled: 409,
  'not-ready': 409,
  'precondition-failed': 412,
  'too-large': 413,
  unexpected: 500,
  interrupted: 500,
  'newer-format': 500,
  timeout: 504,
};
/** Anything else is a request that was understood, and cannot be carried out as things stand. */
const UNPROCESSABLE = 422;

export function toProblem(failure: Failure, operation?: string): Problem {
  const { code, path, parts = path ? [failure] : undefined } = failure;
  return {
    type: `urn:garboard:problem:${code}`,
    title: code.charAt(0).toUpperCase() + code.slice(1).replaceAll('-', ' '),
    status: STATUS_BY_CODE[code] ?? UNPROCESSABLE,
    detail: describeFailure(failure),
    errors: parts?.map((part) => ({
      code: part.code,
      subject: part.subject,
      detail: describeFailure(part),
      pointer: part.path && jsonPointer(part.path),
    })),
    operation,
  };
}

export function problemResponse(problem: Problem): HttpResponseInit {
  const challenge = problem.status === 401 && { 'WWW-Authenticate': 'Bearer' };
  const headers = { 'Content-Type': 'application/problem+json', ...challenge };
  return { status: problem.status, headers, body: JSON.stringify(problem) };
}

function jsonPointer(path: Path): string {
  return path.map((key) => `/${String(key).replaceAll('~', '~0').replaceAll('/', '~1')}`).join('');
}
