// The inputs that say where an app's pods may run.
import * as z from 'zod';
import { list, object, optional } from '../document/structures';
import { converting, integer, oneOf, Refusal } from '../document/values';
import type { Expression, NodeAffinity, PodAffinity, Toleration } from './spec';
import { count, following, labelKey, labelName, labels, labelValue } from './values';

const SET_OPERATORS = ['In', 'NotIn', 'Exists', 'DoesNotExist'];

function sized<T>(item: z.ZodType<T>, fits: (length: number) => boolean, cause: string): z.ZodType<T[]> {
  return list(item).transform(converting((items) => (fits(items.length) ? items : new Refusal(cause))));
}

const nonEmpty = <T>(item: z.ZodType<T>): z.ZodType<T[]> => sized(item, (length) => length > 0, 'must not be empty');

const weight = (): z.ZodType<number> => integer(1, 100).describe('Its weight among the preferences.');

function expression(operators: string[]): z.ZodType<Expression> {
  return object({
    key: following(labelKey).describe("A label's key."),
    operator: oneOf(operators).describe('How to compare.'),
    values: optional(list(following(labelValue)), 'What to compare it with.', []),
  }).transform(converting((it) => valuesFault(it) ?? it));
}

function valuesFault({ operator, values = [] }: Expression): Refusal | undefined {
  const needs = (fits: boolean, what: string): Refusal | undefined =>
    fits ? undefined : new Refusal(`${operator} takes ${what}`, undefined, ['values']);
  if (operator.endsWith('In')) return needs(values.length > 0, 'at least one value');
  if (operator.includes('Exist')) return needs(values.length === 0, 'no value');
  return needs(/^\d{1,18}$/.test(values.join()), 'one whole number');
}

export function nodeAffinitySchema(): z.ZodType<NodeAffinity> {
  const term = object({
    match_expressions: nonEmpty(expression([...SET_OPERATORS, 'Gt', 'Lt'])).describe('All must hold.'),
  });
  const required = object({ node_selector_term: nonEmpty(term).describe('One must hold.') });
  return object({
    required_during_scheduling_ignored_during_execution: optional(
      sized(required, (length) => length <= 1, 'takes one entry, whose node_selector_term lists the alternatives'),
      'What a node must meet. One entry.',
    ),
    preferred_during_scheduling_ignored_during_execution: optional(
      list(object({ weight: weight(), preference: term.describe('What the node meets.') })),
      'What makes a node preferred.',
    ),
  });
}

export function podAffinitySchema(): z.ZodType<PodAffinity> {
  const term = object({
    label_selector: object({
      match_labels: optional(labels(), 'Labels that they have.'),
      match_expressions: optional(list(expression(SET_OPERATORS)), 'All must hold.'),
    }).describe('The other pods.'),
    namespaces: optional(list(following(labelName)), "Where they are. By default, in the app's namespace."),
    topology_key: following(labelKey).describe('The node label whose value makes two nodes one place.'),
  });
  return object({
    required_during_scheduling_ignored_during_execution: optional(list(term), 'All must hold.'),
    preferred_during_scheduling_ignored_during_execution: optional(
      list(object({ weight: weight(), pod_affinity_term: term.describe('What should hold.') })),
      'What makes a node preferred.',
    ),
  });
}

export function tolerationSchema(): z.ZodType<Toleration> {
  const shape = {
    key: optional(following(labelKey), "The taint's key. With none, `Exists` tolerates every taint."),
    operator: optional(oneOf(['Equal', 'Exists']), 'Whether the value must match.', 'Equal'),
    value: optional(following(labelValue), "The taint's value."),
    effect: optional(oneOf(['NoSchedule', 'PreferNoSchedule', 'NoExecute']), 'By default, every effect.'),
    toleration_seconds: optional(count(), 'With `NoExecute`: how long the pod may stay.'),
  };
  return object(shape, { blankIsAbsent: true }).transform(converting((it) => tolerationFault(it) ?? it));
}

function tolerationFault({ key, operator, value, effect, toleration_seconds }: Toleration): Refusal | undefined {
  if (!key && operator !== 'Exists') return new Refusal('needs a key, or operator: Exists');
  if (value && operator === 'Exists') return new Refusal('does not go with operator: Exists', 'Remove it', ['value']);
  if (toleration_seconds === undefined || effect === 'NoExecute') return undefined;
  return new Refusal('needs effect: NoExecute', undefined, ['toleration_seconds']);
}
