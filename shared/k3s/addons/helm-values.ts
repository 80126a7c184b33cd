// Helm's `--set` syntax: `a.b=1,c={x,y},d[0].e=f`, with `\` before a dot or a comma that is meant as text.
import { quoted } from '../../document/findings';
import { isSecretName, markOnce } from '../../document/url-secrets';
import { Refusal } from '../../document/values';
import { isRecord } from '../../json';

export type HelmValues = Record<string, unknown>;

const ASSIGNMENT = /\s*((?:\\.|[^\\=,\s])+)=(\{[^}]*\}|"[^"]*"|'[^']*'|(?:\\.|[^\\,])*)(?:,|$)/gsy;
const SEGMENT = /^((?:\\.|[^\\[\]])+)((?:\[\d{1,3}\])*)$/s;

const unescaped = (text: string): string => text.replace(/\\(.)/gs, '$1');
const splitAt = (separator: string, text: string): string[] => text.split(new RegExp(`(?<!\\\\)[${separator}]`));

function valueOf(text: string): unknown {
  if (/^\{.*\}$/s.test(text)) return text === '{}' ? [] : splitAt(',', text.slice(1, -1)).map(valueOf);
  const plain = /^(["'])(.*)\1$/s.exec(text)?.[2] ?? unescaped(text.trim());
  return /^(true|false|null|0|-?[1-9]\d{0,14})$/i.test(plain) ? JSON.parse(plain.toLowerCase()) : plain;
}

function pathOf(key: string): (string | number)[] | undefined {
  const segments = splitAt('.', key).map((segment) => SEGMENT.exec(segment));
  if (!segments.every((segment) => segment !== null)) return undefined;
  return segments.flatMap(([, name = '', indexes = '']) => [
    unescaped(name),
    ...(indexes.match(/\d+/g) ?? []).map(Number),
  ]);
}

function withValue(tree: unknown, [step, ...rest]: (string | number)[], value: unknown): unknown {
  if (step === undefined) return value;
  if (typeof step === 'string') {
    const table = isRecord(tree) ? tree : {};
    return { ...table, [step]: withValue(table[step], rest, value) };
  }
  const items: unknown[] = Array.isArray(tree) ? [...tree] : [];
  items[step] = withValue(items[step], rest, value);
  return items;
}

/** `base`, with the assignments in `text` laid over it. */
export function setHelmValues(base: HelmValues, text: string): HelmValues | Refusal {
  const remedy = 'Write it as key1=value,key2=value';
  if (/(^|\s)--?[a-z]/.test(text)) return new Refusal("takes only the argument of Helm's --set, and no flags", remedy);
  let [values, end] = [base, 0];
  for (const { 0: whole, 1: key = '', 2: value = '' } of text.matchAll(ASSIGNMENT)) {
    const path = pathOf(key);
    if (!path) return new Refusal(`${quoted(key)} is not the name of a Helm value`, remedy);
    values = withValue(values, path, valueOf(value)) as HelmValues;
    end += whole.length;
  }
  return end === text.length ? values : new Refusal(`has no key=value at character ${end + 1}`, remedy);
}

export function markHelmSecrets(text: string): string {
  return text.replace(/([\w.]+)=([\w+/=.~-]{8,})(?=,|$)/g, (whole, key: string, value: string) =>
    isSecretName(key) || key.endsWith('.key') ? `${key}=${markOnce(value)}` : whole,
  );
}
