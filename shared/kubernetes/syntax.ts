// What the Kubernetes API takes as a name, a label and a taint.
import type { Taint } from './node';

const DNS_LABEL = /^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/;
const LABEL_WORD = /^[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?$/;
const EFFECTS: Taint['effect'][] = ['NoSchedule', 'PreferNoSchedule', 'NoExecute'];

export const MAX_ANNOTATION_BYTES = 256 * 1024;

export const DNS_LABEL_RULE =
  'Use at most 63 lower-case letters, digits and hyphens, with a letter or digit at each end';
export const DNS_NAME_RULE = 'Use lower-case letters, digits, hyphens and dots, with a letter or digit at each end';
export const LABEL_VALUE_RULE =
  'Use at most 63 letters, digits, hyphens, underscores and dots, with a letter or digit at each end';
export const QUALIFIED_NAME_RULE = `${LABEL_VALUE_RULE}, after an optional prefix such as example.com/`;
export const TAINT_EFFECT_RULE = `The effect is one of ${EFFECTS.join(', ')}`;

export function isDnsLabel(text: string): boolean {
  return text.length <= 63 && DNS_LABEL.test(text);
}

export function isDnsSubdomain(text: string): boolean {
  return text.length <= 253 && text.split('.').every((part) => DNS_LABEL.test(part));
}

/** The key of a label or a taint. */
export function isQualifiedName(text: string): boolean {
  const slash = text.indexOf('/');
  return LABEL_WORD.test(text.slice(slash + 1)) && (slash < 0 || isDnsSubdomain(text.slice(0, slash)));
}

export function isAnnotationKey(text: string): boolean {
  return isQualifiedName(text.toLowerCase());
}

export function isLabelValue(text: string): boolean {
  return text === '' || LABEL_WORD.test(text);
}

/** From `key=value`. */
export function parseLabel(text: string): [key: string, value: string] | undefined {
  const [, key = '', value = ''] = /^([^=]*)(?:=(.*))?$/s.exec(text) ?? [];
  return isQualifiedName(key) && isLabelValue(value) ? [key, value] : undefined;
}

/** From `key=value:Effect` or `key:Effect`. */
export function parseTaint(text: string): Taint | undefined {
  const [, label = '', ending] = /^([^:]*):(\w+)$/.exec(text) ?? [];
  const [key, value] = parseLabel(label) ?? [];
  const effect = EFFECTS.find((known) => known === ending);
  return key && effect ? { key, ...(value && { value }), effect } : undefined;
}

export function formatTaint({ key, value, effect }: Taint): string {
  return value ? `${key}=${value}:${effect}` : `${key}:${effect}`;
}

export function normalTaint(written: string): string | undefined {
  const taint = parseTaint(written);
  return taint && formatTaint(taint);
}
