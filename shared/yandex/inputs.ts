// The kinds of value that several of Yandex's inputs share.
import type * as z from 'zod';
import { quoted } from '../document/findings';
import { list, map, object } from '../document/structures';
import { converting, exactText, matching, oneOf, parsed, Refusal, sourced, text } from '../document/values';
import { MARK } from './mark';
import type { Labels } from './messages';

export interface Location {
  zone: string;
  subnet_id: string;
}

export const NAME_RULE =
  'Use at most 63 lower-case letters, digits and hyphens, with a letter first and no hyphen last';

const MAX_LABELS = 63;

export function isResourceName(name: string): boolean {
  return /^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$/.test(name);
}

export function resourceName(): z.ZodType<string> {
  return parsed((value) => (isResourceName(value) ? value : undefined), 'a valid name', NAME_RULE);
}

export function resourceId(): z.ZodType<string> {
  return matching(/^[\w.-]{1,50}$/, 'an id', 'Give the id itself, such as b1gia87mbaomkfvsleds');
}

export function description(): z.ZodType<string> {
  return text((value) => ([...value].length <= 256 ? value : new Refusal('is longer than 256 characters')));
}

/** In any case, as Terraform's provider takes it. */
export function choice<const T extends string>(choices: readonly T[]): z.ZodType<T> {
  return text((value) => choices.find((known) => known.toLowerCase() === value.toLowerCase()) ?? value)
    .pipe(oneOf(choices) as z.ZodType<T, string>)
    .meta({ type: 'string', enum: choices });
}

export function version(): z.ZodType<string> {
  return exactText(
    (value) =>
      /^v?(1\.[1-9]\d*)$/.exec(value.trim())?.[1] ??
      new Refusal(`${quoted(value)} is not a minor version`, 'Write it as "1.32". Yandex chooses the patch'),
  );
}

/** `punctuation` is what this resource's labels may hold beside letters and digits. */
export function labels(punctuation: string): z.ZodType<Labels> {
  const rule = `Use at most 63 lower-case letters, digits and ${[...punctuation].join(' ')}`;
  const fits = (word: string): boolean =>
    word.length <= 63 && [...word].every((letter) => /[a-z0-9]/.test(letter) || punctuation.includes(letter));
  const checkKey = (key: string): Refusal | undefined => {
    if (key === MARK) return new Refusal("is Garboard's own mark", 'Remove it');
    return /^[a-z]/.test(key) && fits(key) ? undefined : new Refusal('is not a valid key', `${rule}, a letter first`);
  };
  const value = text((word) => (fits(word) ? word : new Refusal(`${quoted(word)} is not a valid value`, rule)));
  const tooMany = new Refusal(`has more than ${MAX_LABELS} labels`, 'Yandex takes 64, and one is the mark of Garboard');
  return map(value, { checkKey }).transform(
    converting((all) => (Object.keys(all).length > MAX_LABELS ? tooMany : all)),
  );
}

export function locations(): z.ZodType<Location[]> {
  const location = object({
    zone: matching(/^[a-z][-a-z0-9]*$/, 'a zone', 'Write it as ru-central1-a').describe('The availability zone.'),
    subnet_id: resourceId().describe('A subnet in that zone.'),
  });
  return list(location);
}

/** A public key, or a file of them. */
export function publicKeys(): z.ZodType<string> {
  return sourced((value) => {
    if (value.includes('PRIVATE KEY'))
      return new Refusal('is a private key', 'Give the public one, from the .pub file');
    const keys = linesOf(value).filter((line) => !line.startsWith('#'));
    return keys.length > 0 && keys.every((key) => /(^|\s)(ssh|ecdsa|sk)-\S+\s+\S/.test(key))
      ? keys.join('\n')
      : new Refusal('is not an SSH public key', 'Give it as "ssh-ed25519 AAAA…", or as { file: PATH }');
  });
}

export function linesOf(value: string): string[] {
  return value
    .split('\n')
    .map((line) => line.trim())
    .filter(Boolean);
}
