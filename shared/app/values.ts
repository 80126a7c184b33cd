// Single values of an app, checked as the Kubernetes API checks them.
import type * as z from 'zod';
import { quoted } from '../document/findings';
import { map } from '../document/structures';
import { integer, parsed, Refusal, text } from '../document/values';
import {
  DNS_LABEL_RULE,
  DNS_NAME_RULE,
  isAnnotationKey,
  isDnsLabel,
  isDnsSubdomain,
  isLabelValue,
  isQualifiedName,
  LABEL_VALUE_RULE,
  QUALIFIED_NAME_RULE,
} from '../kubernetes/syntax';
import { markWords } from './passwords';

export const MAX_INT32 = 2 ** 31 - 1;

type Rule = (value: string) => Refusal | undefined;

export function rule(holds: (value: string) => boolean, what: string, remedy?: string): Rule {
  return (value) => (holds(value) ? undefined : new Refusal(`${quoted(value)} is not ${what}`, remedy));
}

export function following(check: Rule): z.ZodType<string> {
  return text((value) => check(value) ?? value);
}

export const labelName = rule(isDnsLabel, 'a valid name', DNS_LABEL_RULE);
export const objectName = rule(isDnsSubdomain, 'a valid name', DNS_NAME_RULE);
export const labelKey = rule(isQualifiedName, 'a valid label key', QUALIFIED_NAME_RULE);
export const labelValue = rule(isLabelValue, 'a valid label value', LABEL_VALUE_RULE);
export const dataKey = rule(
  (key) => /^[-\w.]{1,253}$/.test(key) && key !== '.' && !key.startsWith('..'),
  'a valid key',
  'Use letters, digits, hyphens, underscores and dots',
);

export function labels(): z.ZodType<Record<string, string>> {
  return map(following(labelValue), { checkKey: labelKey });
}

export function annotations(): z.ZodType<Record<string, string>> {
  return map(text(markWords), { checkKey: rule(isAnnotationKey, 'a valid annotation key', QUALIFIED_NAME_RULE) });
}

export function count(minimum = 0): z.ZodType<number> {
  return integer(minimum, MAX_INT32);
}

export function countOrPercent(): z.ZodType<string> {
  const read = (value: string): string | undefined => (/^(\d{1,9}|\d{1,2}%|100%)$/.test(value) ? value : undefined);
  return parsed(read, 'a count or a percentage up to 100%');
}

/** Where the API takes a number or a text, it refuses digits as text. */
export function intOrString(value: string): number | string {
  return /^\d+$/.test(value) ? Number(value) : value;
}

const QUANTITY = /^(\d{1,15}(?:\.\d{0,9})?|\.\d{1,9})(?:([KMGTP])i|([mkMGTP])|[eE]([-+]?\d))?$/;

/** NaN unless it is a quantity, such as `0.2`, `200m` or `128Mi`. */
export function amountOf(quantity: string): number {
  const [, digits, binary, decimal, exponent = '0'] = QUANTITY.exec(quantity) ?? [];
  if (binary) return Number(digits) * 1024 ** ('KMGTP'.indexOf(binary) + 1);
  return Number(`${digits}e${decimal ? 3 * ('m kMGTP'.indexOf(decimal) - 1) : exponent}`);
}
