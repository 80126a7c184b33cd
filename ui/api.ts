import type { Problem } from '../shared/api';

const STORED_KEY = 'garboard-key';
/** The Date header has whole seconds, so a smaller difference says nothing. */
const MIN_SKEW_MS = 3000;

let skew = 0;

/** Kept for this tab alone. */
export const apiKey = {
  get: (): string | null => sessionStorage.getItem(STORED_KEY),
  set: (key: string): void => sessionStorage.setItem(STORED_KEY, key),
  forget: (): void => sessionStorage.removeItem(STORED_KEY),
};

export class Refused extends Error {
  constructor(readonly problem: Problem) {
    super(problem.detail);
  }
}

export async function read<T>(path: string, signal: AbortSignal): Promise<T> {
  const url = location.pathname.replace(/ui\/?$/i, path);
  const response = await fetch(url, { headers: { authorization: `Bearer ${apiKey.get()}` }, signal });
  const ahead = Date.parse(response.headers.get('date') ?? '') - Date.now();
  skew = Math.abs(ahead) > MIN_SKEW_MS ? ahead : 0;
  if (response.ok) return response.json();
  const isProblem = response.headers.get('content-type')?.includes('problem+json');
  throw isProblem ? new Refused(await response.json()) : new Error(`It answered with status ${response.status}`);
}

/** The time on the service, whose clock stamps the events. */
export function serviceTime(): number {
  return Date.now() + skew;
}
