import * as z from 'zod';
import type { Path } from '../errors';
import { isRecord } from '../json';
import { isKindName, kinds } from '../kinds';
import { isSecretRef } from '../secrets';
import { layersOf } from './structures';
import { isSource, type Source } from './values';

export interface SecretSource {
  path: Path;
  source: Source;
}

/** Each `{ file }` and `{ env }` where the schema takes one. Elsewhere, as among labels, it is an ordinary map. */
export function secretSources(raw: unknown): SecretSource[] {
  return isRecord(raw) && isKindName(raw.kind) ? sourcesIn(raw, [kinds[raw.kind].schema], []) : [];
}

function sourcesIn(value: unknown, schemas: z.core.$ZodType[], path: Path): SecretSource[] {
  if (typeof value === 'string') return isPath(value, schemas) ? [{ path, source: { file: value } }] : [];
  if (typeof value !== 'object' || value === null || schemas.length === 0) return [];
  const layers = schemas.flatMap(layersOf);
  if (isSource(value) && layers.some((layer) => z.globalRegistry.get(layer)?.['x-source'])) {
    return [{ path, source: value }];
  }
  const children: [string | number, unknown][] = Array.isArray(value) ? [...value.entries()] : Object.entries(value);
  return children.flatMap(([key, child]) => sourcesIn(child, schemasAt(layers, key), [...path, key]));
}

/** Where the schema says `x-path`, one line of text names a file. */
function isPath(value: string, schemas: z.core.$ZodType[]): boolean {
  const takesPath = schemas.flatMap(layersOf).some((layer) => z.globalRegistry.get(layer)?.['x-path']);
  return takesPath && /^.+$/.test(value) && !value.includes('PRIVATE KEY') && !isSecretRef(value);
}

export function schemasAt(layers: z.core.$ZodTypes[], key: string | number): z.core.$ZodType[] {
  return layers.flatMap(({ _zod: { def } }) => {
    if (typeof key === 'number') return def.type === 'array' ? [def.element] : [];
    if (def.type === 'record') return [def.valueType];
    return (def.type === 'object' && Object.hasOwn(def.shape, key) && def.shape[key]) || [];
  });
}
