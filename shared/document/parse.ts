import { type Failure, GarboardError } from '../errors';
import { isRecord } from '../json';
import { type Document, isKindName, kindOf, kinds } from '../kinds';
import { isDnsLabel } from '../kubernetes/syntax';
import { MAX_STORED_DOCUMENT_BYTES } from '../limits';
import { replaceMarks } from '../secrets';
import { count } from '../words';
import { invalidAt, quoted, suggestName } from './findings';
import { runSchema, salvage } from './issues';
import { checkStructure } from './structure-limits';
import { needsProvider } from './structures';
import { REQUIRED } from './values';

export interface ParsedDocument {
  /** Normalised, with its secrets marked. */
  document: Document;
  warnings: string[];
}

/** Throws one error that holds everything wrong with the document. `offline`: it needs no `provider`. */
export function parseDocument(raw: unknown, { offline = false }: { offline?: boolean } = {}): ParsedDocument {
  if (!isRecord(raw)) throw invalidDocument(raw, [invalidAt([], 'must be a map with kind, name and spec')]);
  if (!isKindName(raw.kind)) throw invalidDocument(raw, [unknownKind(raw.kind)]);
  const kind = kindOf({ kind: raw.kind });

  const overLimits = [...(kind.checkLimits?.(raw) ?? []), ...checkStructure(raw)];
  if (overLimits.length > 0) throw invalidDocument(raw, overLimits);

  const { value: document, failures } = runSchema(kind.schema, raw);
  if (!offline && raw.provider == null && needsProvider(kind.schema)) {
    failures.push(invalidAt(['provider'], REQUIRED));
  }
  if (!offline && raw.kind === 'app' && raw.cluster == null) failures.push(invalidAt(['cluster'], REQUIRED));
  // A stand-in for the name, which no other rule needs, so that a bad one hides no other error.
  const rest = document ? { value: document, dropped: [], failures: [] } : salvage(kind.schema, { ...raw, name: 'x' });
  const across = rest.value ? [...kind.check(rest.value, rest.dropped), ...checkSize(rest.value)] : [];
  const all = [...failures, ...rest.failures, ...across];
  if (!document || all.length > 0) throw invalidDocument(raw, all);
  return { document, warnings: kind.warnings(document) };
}

function unknownKind(kind: unknown): Failure {
  const known = Object.keys(kinds);
  return typeof kind === 'string'
    ? invalidAt(['kind'], `${quoted(kind)} is not a known kind`, suggestName(kind, known))
    : invalidAt(
        ['kind'],
        `must be one of ${known.join(', ')}`,
        "For a file of a Terraform module's bare inputs, give the CLI --kind and --name",
      );
}

function checkSize(document: Document): Failure[] {
  const reference = `secret:${'0'.repeat(32)}`;
  const bytes = Buffer.byteLength(JSON.stringify(replaceMarks(document, () => reference)));
  if (bytes <= MAX_STORED_DOCUMENT_BYTES) return [];
  const cause = `is ${Math.ceil(bytes / 1024)} KiB without its secrets, over the limit of ${MAX_STORED_DOCUMENT_BYTES / 1024} KiB`;
  return [invalidAt([], cause, 'State what nodes share once, for all of them', 'over-limit')];
}

function invalidDocument(raw: unknown, parts: Failure[]): GarboardError {
  const name = isRecord(raw) && typeof raw.name === 'string' && isDnsLabel(raw.name) ? raw.name : undefined;
  return new GarboardError({
    code: 'invalid-document',
    subject: name ?? 'document',
    cause: `${name ? 'the document ' : ''}has ${count(parts.length, 'error')}`,
    parts,
  });
}
