// The values that only Azure's inputs take.
import * as z from 'zod';
import { quoted } from '../document/findings';
import { map } from '../document/structures';
import { converting, exactText, matching, oneOf, parsed, Refusal, sourced, text } from '../document/values';
import { normalTaint, TAINT_EFFECT_RULE } from '../kubernetes/syntax';
import { parseCidr, parseIp } from '../network';
import { MARK, sameId } from './resources';

const GUID = '[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}';
const GROUP = '[\\p{L}\\p{Nd}_.()-]{0,89}[\\p{L}\\p{Nd}_()-]';
const MAX_TAGS = 49;

export function guid(): z.ZodType<string> {
  return matching(new RegExp(`^${GUID}$`, 'i'), 'a GUID', 'Give the id, not the name');
}

export function groupName(): z.ZodType<string> {
  const rule = 'Use at most 90 letters, digits, hyphens, underscores, dots and parentheses, with no dot at the end';
  return matching(new RegExp(`^${GROUP}$`, 'u'), "a resource group's name", rule);
}

/** `type` is the end of such an id, with NAME for each name. `words` may stand in its place. */
export function resourceId(type: string, words: string[] = []): z.ZodType<string> {
  const tail = type.replaceAll('.', '\\.').replaceAll('NAME', '\\w[\\w.-]*');
  const id = `/subscriptions/${GUID}/resourceGroups/${GROUP}/providers/${tail}`;
  const form = [...words, `/subscriptions/ID/resourceGroups/GROUP/providers/${type}`].join(' or ');
  return matching(
    new RegExp(`^(${[id, ...words].join('|')})$`, 'iu'),
    'the id of such a resource',
    `Write it as ${form}`,
  );
}

/** Azure's own tools differ in the case of these words. `retired` holds the way forward from former choices. */
export function choice<const T extends string>(choices: T[], retired: Record<string, string> = {}): z.ZodType<T> {
  const respell = converting((value: unknown) => {
    if (typeof value !== 'string') return value;
    const gone = Object.entries(retired).find(([name]) => sameId(name, value));
    return gone
      ? new Refusal(`${gone[0]} is not available`, gone[1])
      : (choices.find((it) => sameId(it, value)) ?? value);
  });
  return z.preprocess(respell, oneOf(choices));
}

export function version(): z.ZodType<string> {
  return exactText(
    (value) =>
      /^v?(1\.\d{1,3}(\.\d{1,3})?)$/.exec(value.trim())?.[1] ??
      new Refusal(`${quoted(value)} is not a Kubernetes version`, 'Write it as "1.35" or "1.35.2"'),
  );
}

export function tags(): z.ZodType<Record<string, string>> {
  const value = text((it) =>
    it.length <= 256 ? it : new Refusal('is longer than the 256 characters that Azure allows'),
  );
  const checkKey = (key: string): Refusal | undefined => {
    if (sameId(key, MARK)) return new Refusal("is Garboard's own mark", 'Remove it');
    return /^[^<>%&\\?/\p{Cc}]{1,512}$/u.test(key)
      ? undefined
      : new Refusal("is not a tag's name", 'Use at most 512 characters, and none of < > % & \\ ? /');
  };
  return map(value, { checkKey }).transform(
    converting((all) => {
      const keys = Object.keys(all).map((key) => key.toLowerCase());
      if (new Set(keys).size < keys.length) return new Refusal('has two names that differ only in case', 'Keep one');
      return keys.length > MAX_TAGS ? new Refusal(`has more than ${MAX_TAGS} tags`) : all;
    }),
  );
}

export function taint(): z.ZodType<string> {
  return parsed(
    (value) => normalTaint(value) && value,
    'a taint',
    `Write it as key=value:Effect. ${TAINT_EFFECT_RULE}`,
  );
}

export function addressRange(): z.ZodType<string> {
  const parse = (value: string): string | undefined => parseIp(value) ?? parseCidr(value);
  return parsed(parse, 'an address or a range', 'Write it as 203.0.113.0/24');
}

export function spotPrice(): z.ZodType<number> {
  const price = parsed(
    (value) => (/^(-1|\d+(\.\d{1,5})?)$/.test(value) && Number(value) !== 0 ? value : undefined),
    'a price',
    'Give US dollars an hour, with at most five decimals, or -1 for up to the regular price',
  );
  return price.transform(Number);
}

/** The text is never echoed: a private key is a likely mistake. */
export function sshPublicKey(): z.ZodType<string> {
  return sourced((written) => {
    const key = written.replace(/[\r\n]/g, '').trim();
    return /^ssh-(rsa|ed25519) AAAA[\w+/]+=*( .*)?$/.test(key) && !/\sssh-\w+ AAAA/.test(written.trim())
      ? key
      : new Refusal('is not one OpenSSH public key, RSA or Ed25519', 'Give the content of a .pub file');
  });
}
