// How an object stands against what is wanted. Both sides come from the API server, so both have its defaults.
import type { FieldChange } from '../api';
import { markArguments, markNamed, markWords } from '../app/passwords';
import { isRecord, sameJson } from '../json';
import { differences } from '../plan';
import { MASK, maskSecrets } from '../secrets';
import { isCore, type Manifest } from './objects';

/** Its value is the cluster's random id. */
export const OWNER_LABEL = 'garboard.io/cluster';
export const REVISION = 'deployment.kubernetes.io/revision';

export interface Finding {
  /** `foreign`: it exists, and is not this cluster's. `unknown`: it cannot be tried out yet. */
  state: 'missing' | 'same' | 'changed' | 'foreign' | 'unknown';
  fields?: FieldChange[];
  /** Its pod template changes. */
  restarts?: boolean;
}

export interface Survey {
  /** In the order of the wish. */
  prerequisites: Finding[];
  apps: Finding[][];
  /** The claims in each namespace that is to be deleted. */
  volumes: Record<string, string[]>;
  warnings: string[];
}

const MAX_FIELDS = 20;
const MAX_VALUE_LENGTH = 160;

/** `sealed`: any text in the object may be a secret, so the plan says only where it differs. */
export function compare(live: Manifest, next: Manifest, { sealed }: { sealed: boolean }): Finding {
  const [before, after] = [essenceOf(live), essenceOf(next)];
  if (sameJson(before, after)) return { state: 'same' };
  const all = differences(byNames(before, !sealed), byNames(after, !sealed));
  const show = (value: unknown): unknown => {
    if (value === undefined || typeof value === 'boolean' || (typeof value === 'number' && !isCore(live, 'Secret')))
      return value;
    const text = JSON.stringify(maskSecrets(value));
    if (sealed) return MASK;
    return text.length > MAX_VALUE_LENGTH ? `${text.slice(0, MAX_VALUE_LENGTH)}…` : maskSecrets(value);
  };
  const fields: FieldChange[] = all
    .slice(0, MAX_FIELDS)
    .map(({ path, from, to }) => ({ path, from: show(from), to: show(to) }));
  if (all.length > MAX_FIELDS) fields.push({ path: `(${all.length - MAX_FIELDS} more fields)` });
  if (all.length === 0) fields.push({ path: '(the order of a list)' });
  const templateOf = ({ spec }: Manifest): unknown => (isRecord(spec) ? spec.template : undefined);
  return { state: 'changed', fields, restarts: !sameJson(templateOf(live), templateOf(next)) };
}

function essenceOf({ status: _status, metadata: { labels, annotations }, ...rest }: Manifest): object {
  // kubectl's copy of the whole object repeats its secrets.
  const noise = { [REVISION]: undefined, 'kubectl.kubernetes.io/last-applied-configuration': undefined };
  const metadata = { labels: { ...labels, [OWNER_LABEL]: undefined }, annotations: { ...annotations, ...noise } };
  return { ...rest, metadata };
}

/** Lists of named things become maps, so that a difference names the variable or the container. */
function byNames(value: unknown, mark: boolean): unknown {
  if (isRecord(value)) {
    const entries = Object.entries(value).map(([key, item]) => [key, byNames(item, mark)]);
    const { name, value: content } = value;
    const marked = mark &&
      typeof name === 'string' &&
      typeof content === 'string' && { value: markNamed(name, content) };
    return { ...Object.fromEntries(entries), ...marked };
  }
  if (!Array.isArray(value)) return mark && typeof value === 'string' ? markWords(value) : value;
  if (mark && value.length > 0 && value.every((item) => typeof item === 'string')) return markArguments(value);
  const items = value.map((item) => byNames(item, mark));
  const named = items.flatMap((item) => {
    const { name, ...rest } = isRecord(item) ? item : {};
    return typeof name === 'string' && Object.keys(rest).length > 0 ? [[name, rest] as const] : [];
  });
  return mark && new Map(named).size === items.length ? Object.fromEntries(named) : items;
}
