import * as z from 'zod';
import { type KindName, kinds } from '../kinds';

type JsonSchema = z.core.JSONSchema.JSONSchema;

/**
 * What a document of this kind may hold, for editors and the reference. Where a value has several types, the first is
 * the proper one and the rest are converted. `x-source` is on values that `{ file }` and `{ env }` can stand for.
 */
export function jsonSchemaOf(kind: KindName): Record<string, unknown> {
  const generated = z.toJSONSchema(kinds[kind].schema, {
    io: 'input',
    // zod leaves out the default of a value that is converted.
    override: ({ zodSchema, jsonSchema }) => {
      const { def } = zodSchema._zod;
      const fallback = def.type === 'default' ? def.defaultValue : z.globalRegistry.get(zodSchema)?.default;
      if (fallback !== undefined) jsonSchema.default = fallback;
    },
  });
  // Through text, so that no two places share one object.
  const schema = JSON.parse(JSON.stringify(generated)) as JsonSchema;
  allowNulls(schema);
  return { ...schema, title: `Garboard ${kind} document` };
}

/** Null is absent, so it can stand wherever a value may be left out. */
function allowNulls(schema: JsonSchema): void {
  schema.anyOf?.forEach(allowNulls);
  const members = [
    ...Object.entries(schema.properties ?? {}).map(
      ([key, member]) => [member, !schema.required?.includes(key)] as const,
    ),
    [schema.additionalProperties, true] as const,
    [schema.items, false] as const,
  ];
  for (const [member, mayBeAbsent] of members) {
    if (typeof member !== 'object' || Array.isArray(member)) continue;
    allowNulls(member);
    if (!mayBeAbsent) continue;
    if (member.type) Object.assign(member, { type: [member.type, 'null'].flat() });
    member.enum?.push(null);
    member.anyOf?.push({ type: 'null' });
  }
}
