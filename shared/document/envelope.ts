// What every document has around its `spec`.
import * as z from 'zod';
import { definedOnly } from '../json';
import { DNS_LABEL_RULE, isDnsLabel } from '../kubernetes/syntax';
import { type Workloads, workloadsShape } from '../workloads/schema';
import { object, optional, shapeOf } from './structures';
import { boolean, parsed, text } from './values';

export interface Envelope<Kind extends string, Spec, Provider = never> extends Workloads {
  kind: Kind;
  name: string;
  /** Absent only in a document that was parsed offline. */
  provider?: Provider;
  spec: Spec;
  adopt?: boolean;
}

interface DocumentShape<Kind extends string> {
  $schema: z.ZodOptional<z.ZodType<string>>;
  kind: z.ZodType<Kind>;
  name: z.ZodType<string>;
  adopt: z.ZodOptional<z.ZodType<boolean>>;
}

export function documentShape<Kind extends string>(kind: Kind): DocumentShape<Kind> {
  return {
    $schema: optional(text(), 'Where an editor finds this schema. Garboard ignores it.'),
    kind: z.literal(kind).describe('What the document describes.'),
    name: parsed((value) => (isDnsLabel(value) ? value : undefined), 'a valid name', DNS_LABEL_RULE),
    adopt: optional(boolean(), 'Take over what already exists. The plan shows it and needs approval.', false),
  };
}

/** The whole document of one kind of cluster. */
export function envelope<Kind extends string, Spec, Provider = never>(
  kind: Kind,
  { spec, provider }: { spec: z.ZodType<Spec>; provider?: z.ZodType<Provider> },
): z.ZodType<Envelope<Kind, Spec, Provider>> {
  const { adopt, ...head } = documentShape(kind);
  const shape = {
    ...head,
    name: head.name.describe('Its name in Garboard and in the kubeconfig: a DNS label.'),
    provider: provider
      ? optional(provider, 'Where it runs, and as whom. `validate` and `render` need none.')
      : optional(
          object({}).transform(() => undefined),
          'This kind needs none.',
        ),
    spec,
    adopt,
    ...workloadsShape(),
  };
  const refused = Object.fromEntries(Object.keys(shapeOf(spec)).map((key) => [key, 'Move it under spec']));
  return object(shape, { refused }).transform(
    ({ $schema, ...document }) => definedOnly(document) as Envelope<Kind, Spec, Provider>,
  );
}
