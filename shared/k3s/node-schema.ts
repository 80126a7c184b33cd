import type * as z from 'zod';
import { quoted } from '../document/findings';
import { map, object, optional } from '../document/structures';
import { parsed, Refusal, text } from '../document/values';
import * as syntax from '../kubernetes/syntax';
import { familyOf, parseIp } from '../network';
import type { Connection } from '../ssh/connection';
import type { Role } from './cluster';
import { flagList } from './flag-list';
import { splitCommas } from './flags';

export interface NodeSpec {
  name?: string;
  ip: string;
  connection?: Connection;
  flags?: string[];
  annotations?: Record<string, string>;
  labels?: Record<string, string>;
  taints?: Record<string, string>;
}

/** One value, or one of each address family with a comma between. */
export function perFamily(parse: (text: string) => string | undefined, what: string, pair: string): z.ZodType<string> {
  const parseAll = (written: string): string | undefined => {
    const values = splitCommas(written).map(parse);
    if (values.length === 0 || !values.every((value) => value !== undefined)) return undefined;
    return new Set(values.map(familyOf)).size === values.length ? values.join(',') : undefined;
  };
  return parsed(parseAll, what, `Give one, or for dual stack one of each family, as in ${pair}`);
}

function keysBy(isValid: (key: string) => boolean): { checkKey: (key: string) => Refusal | undefined } {
  return {
    checkKey: (key) => (isValid(key) ? undefined : new Refusal('is not a valid key', syntax.QUALIFIED_NAME_RULE)),
  };
}

function readLabelValue(value: string): string | Refusal {
  return syntax.isLabelValue(value)
    ? value
    : new Refusal(`${quoted(value)} is not a valid value`, syntax.LABEL_VALUE_RULE);
}

function readTaint(written: string): string | Refusal {
  const value = written.includes(':') ? written : `:${written}`;
  if (syntax.parseTaint(`key=${value}`)) return value;
  const label = readLabelValue(value.slice(0, value.lastIndexOf(':')));
  if (label instanceof Refusal) return label;
  return new Refusal(`${quoted(written)} is not in the form value:Effect or :Effect`, syntax.TAINT_EFFECT_RULE);
}

export function nodesSchema(connection: z.ZodType<Connection>): (role: Role) => z.ZodType<Record<string, NodeSpec>> {
  const ip = perFamily(parseIp, 'an IP address', '192.0.2.10,2001:db8::10');
  const identity = {
    name: optional(text(), 'Its name in Kubernetes. By default, its key.'),
    ip: ip.describe('The address that other nodes reach it at. For dual stack, two with a comma between.'),
    connection: optional(connection, 'How to reach it over SSH, where that differs from `spec.connection`.'),
  };
  const fields = {
    annotations: optional(map(text(), keysBy(syntax.isAnnotationKey)), 'Annotations of the Node.', {}),
    labels: optional(map(text(readLabelValue), keysBy(syntax.isQualifiedName)), 'Labels of the Node.', {}),
    taints: optional(
      map(text(readTaint), keysBy(syntax.isQualifiedName)),
      'Taints of the Node, each as `value:Effect` or `:Effect`.',
      {},
    ),
  };
  const refused = { additional_flags: 'It is now flags' };
  return (role) => {
    const flags = optional(flagList(role), `Flags of \`k3s ${role}\`, after \`global_flags\`.`, []);
    return map(object({ ...identity, flags, ...fields }, { blankIsAbsent: true, refused }));
  };
}
