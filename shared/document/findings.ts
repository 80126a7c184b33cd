// How errors and warnings about a document are worded.
import { closest, distance } from 'fastest-levenshtein';
import type { Failure, Path } from '../errors';
import { maskSecrets } from '../secrets';

const MAX_ECHO = 80;

/** A user's text for a message: quoted, on one line, and short. */
export function quoted(text: string): string {
  const masked = maskSecrets(text);
  return JSON.stringify(masked.length > MAX_ECHO ? `${masked.slice(0, MAX_ECHO)}…` : masked);
}

export function formatPath(path: Path): string {
  const segments = path.map((key) => {
    if (typeof key === 'number') return `[${key}]`;
    return /^[\w$-]{1,80}$/.test(key) ? `.${key}` : `[${quoted(key)}]`;
  });
  return segments.join('').replace(/^\./, '') || 'document';
}

export function invalidAt(path: Path, cause: string, remedy?: string, code = 'invalid-value'): Failure {
  return { code, subject: formatPath(path), cause, ...(remedy && { remedy }), path };
}

export function warningAt(path: Path, message: string): string {
  return `${formatPath(path)}: ${message}`;
}

/** The known name that `name` is most likely a slip for, if any is near. */
export function nearestName(name: string, known: readonly string[]): string | undefined {
  if (known.length === 0 || name.length > MAX_ECHO) return undefined;
  const plain = (text: string): string => text.toLowerCase().replace(/[-_]/g, '');
  const typed = plain(name);
  const candidates = known.map(plain);
  const best = closest(typed, candidates);
  if (distance(typed, best) <= Math.max(2, typed.length / 3)) return known[candidates.indexOf(best)];
  const holds = (long: string, short: string): boolean => short.length > 2 && long.includes(short);
  return known[candidates.findIndex((candidate) => holds(candidate, typed) || holds(typed, candidate))];
}

export function suggestName(name: string, known: readonly string[]): string {
  if (known.length === 0) return 'Remove it';
  const nearest = nearestName(name, known);
  return nearest ? `Did you mean ${nearest}?` : `Use one of ${known.join(', ')}`;
}

export function startsWith(path: Path, prefix: Path): boolean {
  return prefix.every((key, index) => path[index] === key);
}
