import type * as z from 'zod';
import { quoted } from '../document/findings';
import { map } from '../document/structures';
import { Refusal, text } from '../document/values';
import * as syntax from '../kubernetes/syntax';

/** The Kubernetes labels of a managed pool's nodes. */
export function nodeLabels(): z.ZodType<Record<string, string>> {
  const value = text((word) =>
    syntax.isLabelValue(word) ? word : new Refusal(`${quoted(word)} is not a valid value`, syntax.LABEL_VALUE_RULE),
  );
  const badKey = new Refusal('is not a valid key', syntax.QUALIFIED_NAME_RULE);
  return map(value, { checkKey: (key) => (syntax.isQualifiedName(key) ? undefined : badKey) });
}
