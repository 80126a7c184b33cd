// Reads what a request brings: its document, its conditions and its parameters.
import type { HttpRequest } from '@azure/functions';
import { parseDocument } from '../../shared/document/parse';
import { GarboardError } from '../../shared/errors';
import { isRecord } from '../../shared/json';
import { MAX_REQUEST_BYTES } from '../../shared/limits';
import type { OperationRequest } from '../../shared/operation';
import type { Exchange } from './route';

export type Brought = Pick<OperationRequest, 'document' | 'warnings'>;

export function badRequest(subject: string, cause: string, remedy?: string): GarboardError {
  return new GarboardError({ code: 'bad-request', subject, cause, remedy });
}

export async function readJson(request: HttpRequest): Promise<unknown> {
  const bytes = await request.arrayBuffer();
  if (bytes.byteLength > MAX_REQUEST_BYTES) {
    throw new GarboardError({ code: 'too-large', subject: 'the request', cause: 'its body is over the limit of 8 MB' });
  }
  if (bytes.byteLength === 0) {
    if (!request.headers.has('transfer-encoding')) return undefined;
    // Microsoft's host drops a chunked body. Taken for none, it would make a plan or a restore use the stored document.
    throw badRequest('the request', 'its chunked body did not arrive', 'Send it with Content-Length.');
  }
  try {
    return JSON.parse(new TextDecoder('utf-8', { fatal: true }).decode(bytes));
  } catch {
    // The parser's own message quotes the text, which may be a secret.
    const remedy = 'Send the document as JSON. `garboard apply -f FILE` reads YAML too, and points at the line.';
    throw badRequest('the request', 'its body is not JSON in UTF-8', remedy);
  }
}

/** The body as a valid document, its secrets moved to the store. Empty if there is no body. */
export async function optionalDocument({ request, params, services }: Exchange): Promise<Brought> {
  const body = await readJson(request);
  if (body === undefined) return {};
  const named = params.app ? { name: params.app, cluster: params.name } : { name: params.name };
  const refusal = (key: string, cause: string, remedy?: string): GarboardError =>
    new GarboardError({ code: 'invalid-document', subject: key, path: [key], cause, remedy });
  if (isRecord(body) && body.kind && (body.kind === 'app') !== Boolean(params.app)) {
    throw refusal(
      'kind',
      'it does not go with this URL',
      'An app goes to clusters/{name}/apps/{app}, a cluster to clusters/{name}.',
    );
  }
  const { document, warnings } = parseDocument(isRecord(body) ? { ...named, ...body } : body);
  if (document.name !== named.name)
    throw refusal('name', `the document is named ${document.name}, and the URL names ${named.name}`);
  if (document.kind === 'app' && document.cluster !== params.name) {
    throw refusal('cluster', `the document names ${document.cluster}, and the URL names ${params.name}`);
  }
  return { document: await services.scopeOf(params.name).secrets.seal(document), warnings };
}

export async function requiredDocument(exchange: Exchange): Promise<Brought> {
  const brought = await optionalDocument(exchange);
  if (brought.document) return brought;
  throw badRequest('the request', 'it has no body', 'Send the document as JSON.');
}

export function conditionsOf({ headers }: HttpRequest): Pick<OperationRequest, 'ifMatch' | 'createOnly'> {
  const ifMatch = headers.get('if-match')?.replace(/^"(.*)"$/, '$1');
  return { ifMatch, createOnly: headers.get('if-none-match') === '*' };
}

export function choiceOf<const T extends string>({ query }: Exchange, name: string, choices: T[], fallback?: T): T {
  const choice = choices.find((it) => it === (query[name] ?? fallback));
  if (choice) return choice;
  throw badRequest(`?${name}`, `it must be one of ${choices.join(', ')}`);
}

export function countOf({ query }: Exchange, name: string): number {
  const text = query[name] ?? '0';
  if (/^\d{1,9}$/.test(text)) return Number(text);
  throw badRequest(`?${name}`, 'it must be a whole number');
}
