// A small client for any path of the Kubernetes API. Objects go in and out as plain JSON.
import { createInterface, type Interface } from 'node:readline';
import { text } from 'node:stream/consumers';
import type { V1DeleteOptions, V1Status } from '@kubernetes/client-node';
import { GarboardError, messageOf } from '../../shared/errors';
import type { Stored } from '../../shared/kubernetes/objects';
import { API, ApiError, ignoring } from './errors';
import type { Failover } from './failover';
import type { HttpRequest, HttpResponse } from './route';

export const FIELD_MANAGER = 'garboard';

const DEADLINE_MS = 15_000;
const PAGE_SIZE = 500;

export interface RequestOptions {
  query?: Record<string, string | number | boolean | undefined>;
}

export interface WriteOptions {
  dryRun?: boolean;
  fieldManager?: string;
}

export interface Collection {
  path: string;
  fieldSelector?: string;
  labelSelector?: string;
}

export interface WatchEvent<T> {
  type: 'ADDED' | 'MODIFIED' | 'DELETED';
  object: T;
}

/** A template tag: each value becomes exactly one segment of the path. */
export function apiPath(parts: TemplateStringsArray, ...names: string[]): string {
  // With no name, a DELETE would take the whole collection.
  if (names.some((name) => /^\.{0,2}$/.test(name))) {
    throw new GarboardError({
      code: 'invalid-name',
      subject: API,
      cause: `a name in ${parts.join('…')} is empty or only dots`,
    });
  }
  return String.raw(parts, ...names.map(encodeURIComponent));
}

/** A request whose answer is lost is sent again, so every write must be safe to repeat. */
export class KubernetesClient {
  constructor(
    private readonly failover: Failover,
    /** The CA that the servers are verified against, unless it is the system's. */
    readonly serverCa?: string,
    /** What the API said in `Warning` headers. */
    readonly warnings = new Set<string>(),
    private readonly signal?: AbortSignal,
  ) {}

  /** The same client, whose requests also end with `signal`. */
  until(signal: AbortSignal): KubernetesClient {
    return new KubernetesClient(this.failover, this.serverCa, this.warnings, this.endedBy(signal));
  }

  /** Unset if there is no such object. */
  get<T>(path: string): Promise<T | undefined> {
    return this.json<T>({ method: 'GET', path }).catch(ignoring(404));
  }

  async list<T>({ path, ...selectors }: Collection): Promise<{ items: T[]; resourceVersion: string }> {
    type Page = { items: T[] | null; metadata: { resourceVersion: string; continue?: string } };
    const items: T[] = [];
    let page: Page | undefined;
    do {
      const query = { ...selectors, limit: PAGE_SIZE, continue: page?.metadata.continue };
      page = await this.json<Page>({ method: 'GET', path }, { query });
      items.push(...(page.items ?? []));
    } while (page.metadata.continue);
    return { items, resourceVersion: page.metadata.resourceVersion };
  }

  /** The changes after `resourceVersion`, for `seconds`, or until the server no longer has that version. */
  async *watch<T extends Stored>(
    { path, ...selectors }: Collection,
    resourceVersion: string,
    seconds: number,
  ): AsyncGenerator<WatchEvent<T>> {
    const query = { ...selectors, watch: true, resourceVersion, timeoutSeconds: seconds };
    const stop = new AbortController();
    const deadline = setTimeout(() => stop.abort(), (seconds + 2) * 1000);
    let lines: Interface | undefined;
    try {
      const { body } = await this.open({ method: 'GET', path }, { query }, this.endedBy(stop.signal));
      lines = createInterface({ input: body });
      for await (const line of lines) {
        const event = JSON.parse(line) as WatchEvent<T> | { type: 'ERROR'; object: V1Status };
        if (event.type !== 'ERROR') yield event;
        else if (event.object.code === 410) return;
        else throw new ApiError(event.object.code ?? 500, JSON.stringify(event.object));
      }
    } catch (error) {
      throw asInterruption(error);
    } finally {
      clearTimeout(deadline);
      lines?.close();
      stop.abort();
    }
  }

  create<T>(path: string, object: object, options?: WriteOptions): Promise<T> {
    return this.write('POST', path, 'application/json', object, writeQuery(options));
  }

  /** A JSON merge patch. With `metadata.resourceVersion` in it, it gets 409 if the object has changed since. */
  patch<T>(path: string, patch: object, options?: WriteOptions): Promise<T> {
    return this.write('PATCH', path, 'application/merge-patch+json', patch, writeQuery(options));
  }

  /** With `metadata.resourceVersion` in it, it gets 409 if the object has changed since. */
  replace<T>(path: string, object: object, options?: WriteOptions): Promise<T> {
    return this.write('PUT', path, 'application/json', object, writeQuery(options));
  }

  /** Server-side apply. */
  apply<T>(path: string, object: object, options: WriteOptions & { force?: boolean } = {}): Promise<T> {
    const query = { ...writeQuery(options), force: options.force };
    return this.write('PATCH', path, 'application/apply-patch+yaml', object, query);
  }

  /** An object that is already gone counts as deleted. */
  async delete(path: string, options: V1DeleteOptions = {}): Promise<void> {
    await this.write('DELETE', path, 'application/json', options).catch(ignoring(404));
  }

  text(request: HttpRequest, options: RequestOptions = {}): Promise<string> {
    return this.inTime(request, options, ({ body }) => text(body));
  }

  /** When the certificate of the server that answers runs out, as an ISO time. */
  certificateExpiry(): Promise<string> {
    return this.inTime({ method: 'GET', path: '/version' }, {}, async ({ socket, body }) => {
      const expiry = new Date(socket.getPeerCertificate().valid_to);
      await text(body);
      return expiry.toISOString();
    });
  }

  private async inTime<T>(
    request: HttpRequest,
    options: RequestOptions,
    read: (response: HttpResponse) => Promise<T>,
  ): Promise<T> {
    const late = new AbortController();
    const deadline = setTimeout(() => late.abort(), DEADLINE_MS);
    try {
      return await read(await this.open(request, options, this.endedBy(late.signal)));
    } catch (error) {
      throw asInterruption(error);
    } finally {
      clearTimeout(deadline);
    }
  }

  private write<T>(
    method: HttpRequest['method'],
    path: string,
    contentType: string,
    body: object,
    query?: RequestOptions['query'],
  ): Promise<T> {
    return this.json({ method, path, body: JSON.stringify(body), headers: { 'content-type': contentType } }, { query });
  }

  private async json<T>(request: HttpRequest, options?: RequestOptions): Promise<T> {
    const answer = await this.text(request, options);
    try {
      return JSON.parse(answer) as T;
    } catch {
      throw new GarboardError({
        code: 'kubernetes-refused',
        subject: API,
        cause: `the answer to ${request.method} ${request.path} is not JSON`,
        remedy: 'Check that the address is that of a Kubernetes API server.',
      });
    }
  }

  private async open(request: HttpRequest, { query = {} }: RequestOptions, signal: AbortSignal): Promise<HttpResponse> {
    const given = Object.entries(query).filter(([, value]) => value !== undefined);
    const search = new URLSearchParams(given.map(([key, value]): [string, string] => [key, String(value)]));
    const path = search.size > 0 ? `${request.path}?${search}` : request.path;
    const response = await this.failover.send({ ...request, path }, signal);
    const { status, headers, body } = response;
    for (const [, quoted = ''] of (headers.warning ?? '').matchAll(/299 \S+ "((?:[^"\\]|\\.)*)"/g)) {
      this.warnings.add(quoted.replace(/\\(.)/g, '$1'));
    }
    if (status >= 300) throw new ApiError(status, await text(body));
    return response;
  }

  private endedBy(signal: AbortSignal): AbortSignal {
    return this.signal ? AbortSignal.any([this.signal, signal]) : signal;
  }
}

function writeQuery({ dryRun, fieldManager = FIELD_MANAGER }: WriteOptions = {}): RequestOptions['query'] {
  return { fieldManager, fieldValidation: 'Strict', dryRun: dryRun ? 'All' : undefined };
}

function asInterruption(error: unknown): GarboardError {
  if (error instanceof GarboardError) return error;
  const cause = `the answer broke off (${messageOf(error)})`;
  return new GarboardError({ code: 'kubernetes-unreachable', subject: API, cause, transient: true });
}
