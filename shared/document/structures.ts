// Objects, maps and lists in documents. As in Terraform, null is absent.
import * as z from 'zod';
import { isRecord } from '../json';
import { suggestName } from './findings';
import { converting, Refusal, report } from './values';

function dropping(absent: (item: unknown) => boolean): (value: unknown) => unknown {
  return (value) =>
    isRecord(value) ? Object.fromEntries(Object.entries(value).filter(([, item]) => !absent(item))) : value;
}

export interface ObjectOptions {
  /** Keys that are known but not taken, each with the way forward. */
  refused?: Record<string, string>;
  /** `""` is absent too. */
  blankIsAbsent?: boolean;
}

/** Takes no key but those of `shape`. */
export function object<Shape extends z.ZodRawShape>(
  shape: Shape,
  { refused = {}, blankIsAbsent = false }: ObjectOptions = {},
): z.ZodType<z.output<z.ZodObject<Shape, z.core.$strict>>> {
  const remedyFor = (key: string): string | undefined =>
    Object.hasOwn(refused, key) ? refused[key] : suggestName(key, Object.keys(shape));
  return z.preprocess(
    dropping((item) => item == null || (blankIsAbsent && item === '')),
    // zod makes one issue of all unknown keys, so its message holds a line for each.
    z.strictObject(shape, {
      error: (issue) => (issue.code === 'unrecognized_keys' ? issue.keys.map(remedyFor).join('\n') : undefined),
    }),
  );
}

export interface MapOptions {
  checkKey?: (key: string) => Refusal | undefined;
  /** A key with no value means `{}`. */
  nullIsEmpty?: boolean;
}

/** Keys of the user's choosing. */
export function map<T>(value: z.ZodType<T>, { checkKey, nullIsEmpty }: MapOptions = {}): z.ZodType<Record<string, T>> {
  const entries = z.record(z.string(), nullIsEmpty ? z.preprocess((item) => item ?? {}, value) : value).check(
    z.superRefine(
      (record, context) => {
        for (const key of Object.keys(record)) {
          const refusal = checkKey?.(key);
          if (refusal) report(context, { ...refusal, path: [key] });
        }
      },
      { when: (payload) => isRecord(payload.value) },
    ),
  );
  return z.preprocess(
    dropping((item) => item == null && !nullIsEmpty),
    entries,
  );
}

export function list<T>(item: z.ZodType<T>): z.ZodType<T[]> {
  return z.array(item.nullable()).transform((items) => items.filter((value) => value !== null));
}

/** An input that may be left out. `fallback` is only documented: it is not copied into the document. */
export function optional<T>(
  schema: z.ZodType<T>,
  description: string,
  fallback?: unknown,
): z.ZodOptional<z.ZodType<T>> {
  return schema.optional().meta({ description, ...(fallback !== undefined && { default: fallback }) });
}

/** The schemas of inputs that several objects share. */
export type ShapeOf<Inputs> = {
  [Key in keyof Inputs]-?: undefined extends Inputs[Key]
    ? z.ZodOptional<z.ZodType<NonNullable<Inputs[Key]>>>
    : z.ZodType<Inputs[Key]>;
};

/** Marks the issue of the form that a value does not have, so that only those of the other are reported. */
export const OTHER_FORM = 'has the other form';

/** A value with two forms. `isFirst` tells which one is meant. */
export function either<First, Second>(
  isFirst: (value: unknown) => boolean,
  first: z.ZodType<First>,
  second: z.ZodType<Second>,
): z.ZodType<First | Second> {
  const only = <T>(meant: boolean, schema: z.ZodType<T>): z.ZodType<T> =>
    z.preprocess(
      converting((value) => (isFirst(value) === meant ? value : new Refusal(OTHER_FORM))),
      schema,
    );
  return z.union([only(true, first), only(false, second)]);
}

/** `schema` and every schema that it wraps or offers as a choice. */
export function layersOf(schema: z.core.$ZodType): z.core.$ZodTypes[] {
  const layer = schema as z.core.$ZodTypes;
  const { def } = layer._zod;
  if ('innerType' in def) return [layer, ...layersOf(def.innerType)];
  if (def.type === 'pipe') return [layer, ...layersOf(def.in), ...layersOf(def.out)];
  return def.type === 'union' ? [layer, ...def.options.flatMap(layersOf)] : [layer];
}

export function needsProvider(schema: z.core.$ZodType): boolean {
  const { provider } = shapeOf(schema);
  return provider !== undefined && Object.keys(shapeOf(provider)).length > 0;
}

export function shapeOf(schema: z.core.$ZodType): z.core.$ZodShape {
  return layersOf(schema).flatMap(({ _zod: { def } }) => (def.type === 'object' ? [def.shape] : []))[0] ?? {};
}
