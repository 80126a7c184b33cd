// The single values that documents are made of. They convert as Terraform converts them.
import * as z from 'zod';
import { parseDuration } from '../duration';
import type { Path } from '../errors';
import { isRecord } from '../json';
import { parseCidr, parseHost, parseIp } from '../network';
import { isSecretRef, markSecret } from '../secrets';
import { quoted, suggestName } from './findings';

/** What a conversion returns in place of a value that it does not take. */
export class Refusal {
  constructor(
    readonly cause: string,
    readonly remedy?: string,
    /** From the value that was being read. */
    readonly path: Path = [],
  ) {}
}

export type Convert<From, To> = (value: From) => To | Refusal;

export function report(context: z.core.ParsePayload, { cause, remedy, path }: Refusal): void {
  context.issues.push({ code: 'custom', message: cause, params: { remedy }, path: [...path], input: undefined });
}

/** For `.transform()`: a conversion's refusal becomes an issue. */
export function converting<From, To>(convert: Convert<From, To>): (value: From, context: z.core.ParsePayload) => To {
  return (value, context) => {
    const result = convert(value);
    if (!(result instanceof Refusal)) return result;
    report(context, result);
    return z.NEVER;
  };
}

export const REQUIRED = 'is required';

/** It names the type alone, as the value may be a secret. */
export function wrongType(value: unknown, expected: string): Refusal {
  if (value == null) return new Refusal(REQUIRED);
  const names: Record<string, string> = { string: 'text', object: 'a map', boolean: 'true or false' };
  const found = Array.isArray(value) ? 'a list' : (names[typeof value] ?? `a ${typeof value}`);
  return new Refusal(`must be ${expected}, not ${found}`);
}

/** In `jsonSchema`, the first of several types is the proper one, and the rest are converted to it. */
function scalar<T>(convert: Convert<unknown, T>, jsonSchema: Record<string, unknown>): z.ZodType<T> {
  return z.unknown().transform(converting(convert)).meta(jsonSchema);
}

function toText(value: unknown): string | Refusal {
  if (typeof value === 'string') return value;
  if (typeof value === 'number' && !(Math.abs(value) <= Number.MAX_SAFE_INTEGER)) {
    return new Refusal('was read as a number too large to keep its digits', 'Put it in quotes');
  }
  return typeof value === 'number' || typeof value === 'boolean' ? String(value) : wrongType(value, 'text');
}

function fromText<T>(convert: Convert<string, T>): Convert<unknown, T> {
  return (value) => {
    const result = toText(value);
    return result instanceof Refusal ? result : convert(result);
  };
}

const unchanged = (value: string): string => value;
const TEXT_TYPES = ['string', 'number', 'boolean'];

export function text(convert: Convert<string, string> = unchanged): z.ZodType<string> {
  return scalar(fromText(convert), { type: TEXT_TYPES });
}

/** Text that `parse` takes, in the form that it returns. */
export function parsed(parse: (value: string) => string | undefined, what: string, remedy?: string): z.ZodType<string> {
  return text((value) => parse(value.trim()) ?? new Refusal(`${quoted(value)} is not ${what}`, remedy));
}

export function matching(pattern: RegExp, what: string, remedy?: string): z.ZodType<string> {
  return parsed((value) => (pattern.test(value) ? value : undefined), what, remedy);
}

export const UNQUOTED_NUMBER = new Refusal(
  'was read as a number, which loses zeros (1.30 becomes 1.3, 0644 becomes 644 or 420)',
  'Put it in quotes',
);

/** A version or a file mode: text that a number cannot stand for. */
export function exactText(convert: Convert<string, string> = unchanged): z.ZodType<string> {
  const read = fromText(convert);
  return scalar((value) => (typeof value === 'number' ? UNQUOTED_NUMBER : read(value)), { type: 'string' });
}

export function boolean(): z.ZodType<boolean> {
  const spellings = new Map<unknown, boolean>([
    ...[true, 'true', '1'].map((value) => [value, true] as const),
    ...[false, 'false', '0'].map((value) => [value, false] as const),
  ]);
  return scalar((value) => spellings.get(value) ?? new Refusal('must be true or false'), {
    type: ['boolean', 'string'],
    pattern: '^(true|false|1|0)$',
  });
}

export function integer(minimum = 0, maximum = Number.MAX_SAFE_INTEGER): z.ZodType<number> {
  const bounded = maximum < Number.MAX_SAFE_INTEGER;
  const expected = `a whole number ${bounded ? `from ${minimum} to ${maximum}` : `of at least ${minimum}`}`;
  const read = fromText((value) => {
    const number = /^-?\d+(\.0+)?$/.test(value.trim()) ? Number(value) : NaN;
    return number >= minimum && number <= maximum ? number : new Refusal(`must be ${expected}`);
  });
  return scalar(read, { type: ['integer', 'string'], pattern: '^-?\\d+$', minimum, ...(bounded && { maximum }) });
}

export function port(): z.ZodType<number> {
  return integer(1, 65535);
}

export function oneOf<const T extends string>(choices: readonly T[]): z.ZodType<T> {
  const read = fromText(
    (value) =>
      choices.find((choice) => choice === value) ??
      new Refusal(`${quoted(value)} is not a known choice`, suggestName(value, choices)),
  );
  return scalar(read, { type: 'string', enum: choices });
}

/** It stays text; `durationMs` reads it. */
export function duration({ zero = true } = {}): z.ZodType<string> {
  return text((value) => {
    const ms = parseDuration(value.trim());
    if (ms === undefined) return new Refusal(`${quoted(value)} is not a duration`, 'Write it as 30s, 5m or 1h30m');
    return ms > 0 || zero ? value.trim() : new Refusal('must be longer than 0s');
  });
}

export function ipAddress(): z.ZodType<string> {
  return parsed(parseIp, 'an IP address');
}

export function cidr(): z.ZodType<string> {
  return parsed(parseCidr, 'a range in CIDR form', 'Write it as 10.42.0.0/16');
}

export function host(): z.ZodType<string> {
  // The value is not echoed: `user:password@host` is a likely mistake.
  return text(
    (value) =>
      parseHost(value.trim()) ??
      new Refusal('is not a host name or an IP address', 'Give it with no user, scheme, port or path'),
  );
}

export type Source = { file: string } | { env: string };

export function isSource(value: unknown): value is Source {
  if (!isRecord(value) || Object.keys(value).length !== 1) return false;
  return typeof value.file === 'string' || typeof value.env === 'string';
}

const sourceSchema = (key: string, description: string): Record<string, unknown> => ({
  type: 'object',
  properties: { [key]: { type: 'string', description } },
  required: [key],
  additionalProperties: false,
});

/** Text for which the CLI also takes `{ file: PATH }` and `{ env: NAME }`. A reference passes unread. */
export function sourced(convert: Convert<string, string> = unchanged): z.ZodType<string> {
  const read = fromText(convert);
  const readResolved: Convert<unknown, string> = (value) => {
    if (typeof value === 'string' && isSecretRef(value)) return value;
    if (!isRecord(value)) return read(value);
    return isSource(value)
      ? new Refusal(
          'names a file or a variable, but the service reads no path or variable',
          'Send the value itself, or use the garboard CLI, which reads them',
        )
      : new Refusal('must be text, { file: PATH } or { env: NAME }');
  };
  return scalar(readResolved, {
    'x-source': true,
    anyOf: [
      { type: TEXT_TYPES },
      sourceSchema('file', 'A file that the CLI reads.'),
      sourceSchema('env', 'An environment variable that the CLI reads.'),
    ],
  });
}

/** An editor ends a file with a newline, which is no part of the one-line password in it. */
export function withoutFinalNewline(value: string): string {
  return /^([^\r\n]*)[\r\n]+$/.exec(value)?.[1] ?? value;
}

/** Comes out marked. `check` must not echo the value. */
export function secret(check?: (value: string) => Refusal | undefined): z.ZodType<string> {
  return sourced((written) => {
    const value = withoutFinalNewline(written);
    return value === '' ? new Refusal('is empty') : (check?.(value) ?? markSecret(value));
  });
}
