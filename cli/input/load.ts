import { parseDocument } from '../../shared/document/parse';
import { describeFailure, type Failure, GarboardError, refuseAll, toFailure } from '../../shared/errors';
import { sameJson } from '../../shared/json';
import type { Document } from '../../shared/kinds';
import { MAX_REQUEST_BYTES } from '../../shared/limits';
import { count } from '../../shared/words';
import { type Input, type InputOptions, readInputs } from './documents';
import { resolveSecrets } from './secrets';
import { REQUEST_LIMIT } from './text';

/** A valid document. `raw` has its secrets filled in, and is what the service is sent. */
export interface Loaded extends Input {
  document: Document;
  warnings: string[];
}

/**
 * Reads and checks all documents, and throws all that is wrong with them at once. `offline` needs neither a provider
 * nor the secrets, so a document can be checked by someone who may not apply it.
 */
export async function loadDocuments(options: InputOptions, { offline }: { offline: boolean }): Promise<Loaded[]> {
  const failures: Failure[] = [];
  const documents = new Map<string, Loaded>();
  for (const input of await readInputs(options, failures)) {
    const found: Failure[] = [];
    const loaded = await load(input, offline, found);
    if (loaded) {
      const id = identityOf(loaded.document);
      const first = documents.get(id)?.locate(['name']);
      if (first)
        found.push({ code: 'duplicate-document', subject: 'name', cause: `${id} is also at ${first}`, path: ['name'] });
      else documents.set(id, loaded);
    }
    failures.push(...located(input, found));
  }
  refuseInvalid(failures);
  return [...documents.values()];
}

async function load(input: Input, offline: boolean, failures: Failure[]): Promise<Loaded | undefined> {
  const { resolved, unread } = await resolveSecrets(input);
  try {
    if (Buffer.byteLength(JSON.stringify(resolved)) > MAX_REQUEST_BYTES) {
      throw new GarboardError({ code: 'too-large', subject: 'document', cause: `is larger than ${REQUEST_LIMIT}` });
    }
    // Bare inputs get their provider from the stored document.
    const { document, warnings } = parseDocument(resolved, { offline: offline || input.bare });
    if (!offline) failures.push(...unread);
    const all = [
      ...located(input, unread).map(describeFailure),
      ...warnings.map((text) => `${document.name}: ${text}`),
    ];
    return { ...input, raw: resolved, document, warnings: all };
  } catch (error) {
    const failure = toFailure(error, 'document');
    const found = failure.parts ?? [failure];
    // What the schema says of a stand-in would only hide why the value is missing.
    const samePath = (a: Failure) => (b: Failure) => sameJson(a.path, b.path);
    failures.push(
      ...found.filter((each) => !unread.some(samePath(each))),
      ...unread.filter((each) => !offline || found.some(samePath(each))),
    );
    return undefined;
  }
}

/** What commands call it. */
export function identityOf(document: Document): string {
  return document.kind === 'app' && document.cluster ? `${document.cluster}/${document.name}` : document.name;
}

/** Puts `file:line` before each failure, in the order of the file. */
export function located(input: Input, failures: Failure[]): Failure[] {
  return failures
    .map((failure) => ({ failure, place: input.locate(failure.path ?? []) }))
    .sort((a, b) => a.place.length - b.place.length || Number(a.place > b.place) - Number(a.place < b.place))
    .map(({ failure, place }) => ({ ...failure, subject: `${place}: ${failure.subject}` }));
}

export function refuseInvalid(failures: Failure[]): void {
  refuseAll(failures, { code: 'invalid-document', subject: 'invalid input', cause: count(failures.length, 'problem') });
}
