import type { Failure, Path } from '../errors';
import { invalidAt } from './findings';
import { GAP } from './gaps';

const MAX_DEPTH = 64;
/** YAML aliases can make a small file stand for a vast tree. */
const MAX_VALUES = 200_000;

/** What no schema should be shown: NUL, which marks secrets, `__proto__`, gaps, and trees without end. */
export function checkStructure(raw: unknown): Failure[] {
  const failures: Failure[] = [];
  let values = 0;

  const visit = (value: unknown, path: Path): Failure | undefined => {
    if (path.length > MAX_DEPTH) return invalidAt(path.slice(0, 4), `is nested more than ${MAX_DEPTH} levels deep`);
    if (++values > MAX_VALUES) return invalidAt([], `holds more than ${MAX_VALUES} values`);
    const key = path.at(-1);
    if (key === GAP) {
      const remedy = `Replace { ${GAP}: … } with the value of that expression`;
      failures.push(invalidAt(path.slice(0, -1), 'is not filled in yet', remedy, 'not-filled-in'));
    }
    if (key === '__proto__') failures.push(invalidAt(path, 'is not allowed as a key', 'Rename it'));
    if ([key, value].some((part) => typeof part === 'string' && part.includes('\0'))) {
      failures.push(invalidAt(path, 'contains a NUL character', 'Remove it, or save the file it came from as UTF-8'));
    }
    if (typeof value !== 'object' || value === null) return undefined;
    for (const [childKey, child] of Array.isArray(value) ? value.entries() : Object.entries(value)) {
      const fatal = visit(child, [...path, childKey]);
      if (fatal) return fatal;
    }
    return undefined;
  };

  const fatal = visit(raw, []);
  return fatal ? [fatal] : failures;
}
