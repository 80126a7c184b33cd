// Azure Resource Manager: sign-in, the store of resources, long operations, paging, and the faults a test asks for.
import { randomUUID } from 'node:crypto';
import { checkSchema } from './schemas';
import { azureError, type AzureServer, type Reply, type Request } from './server';

export interface Call extends Request {
  /** The path, which for a resource is its id. */
  id: string;
  body: any;
}

interface Operation {
  id: string;
  /** It ends once it, or its resource, has been asked about so many more times. */
  looksLeft: number;
  status: 'InProgress' | 'Succeeded' | 'Failed' | 'Canceled';
  error?: object;
  finish(): void;
  fail(status: string): void;
}

export interface Provider {
  apiVersion: string;
  /** Matches the end of a path. */
  path: RegExp;
  handle(call: Call): Reply;
}

type Fault = { matches: RegExp; times: number; answer: (proceed: () => Reply) => Reply | 'hang up' };

const PAGE_SIZE = 2;

export const nameOf = (id: string): string => id.split('/').at(-1)!;
export const parentOf = (id: string, segments = 2): string => id.split('/').slice(0, -segments).join('/');

export class Arm {
  readonly providers: Provider[] = [];
  /** Each request, as `METHOD type/name`, with the status that it got. */
  readonly calls: { line: string; status: number; method: string; id: string; body: any; headers: any }[] = [];
  /** How many looks a new operation takes. */
  looks = 1;
  /** While set, no operation ends. */
  frozen = false;
  /** Operations end, but their status URLs answer 404. */
  forgetsOperations = false;
  private readonly resources = new Map<string, any>();
  private readonly operations = new Map<string, Operation>();
  private readonly faults: Fault[] = [];
  private readonly failures: { matches: RegExp; status: Operation['status']; error?: object }[] = [];

  constructor(readonly server: AzureServer) {}

  /** The writes that were accepted. */
  get writes(): Arm['calls'] {
    return this.calls.filter(({ method, status }) => !['GET', 'POST'].includes(method) && status < 300);
  }

  get(id: string): any {
    return this.resources.get(id.toLowerCase());
  }

  set(resource: any): any {
    this.resources.set(resource.id.toLowerCase(), resource);
    return resource;
  }

  /** With all that lies below it. */
  remove(id: string): void {
    for (const key of this.resources.keys())
      if (`${key}/`.startsWith(`${id.toLowerCase()}/`)) this.resources.delete(key);
  }

  all(type: string, under = ''): any[] {
    const fits = (key: string) => key.startsWith(under.toLowerCase()) && key.split('/').at(-2) === type.toLowerCase();
    return [...this.resources].filter(([key]) => fits(key)).map(([, resource]) => resource);
  }

  require(id: string): any {
    const resource = this.get(id);
    if (resource) return resource;
    const isGroup = /\/resourcegroups\/[^/]+$/i.test(id);
    throw azureError(
      404,
      isGroup ? 'ResourceGroupNotFound' : 'ResourceNotFound',
      `'${nameOf(id)}' could not be found.`,
    );
  }

  /** Answers the next requests whose line matches. With `proceed`, the request takes effect first. */
  intercept(matches: RegExp, answer: Reply | Fault['answer'], times = 1): void {
    this.faults.push({ matches, times, answer: typeof answer === 'function' ? answer : () => answer });
  }

  /** The next operation on a matching resource is accepted, and then ends badly. */
  failOperation(matches: RegExp, error?: object, status: Operation['status'] = 'Failed'): void {
    this.failures.push({ matches, status, error });
  }

  clearFaults(): void {
    this.faults.length = this.failures.length = 0;
  }

  /** The operation that runs on a resource, or on one below it. */
  runningWithin(id: string): Operation | undefined {
    const isWithin = (other: string) => `${other}/`.toLowerCase().startsWith(`${id}/`.toLowerCase());
    return [...this.operations.values()].find((it) => it.status === 'InProgress' && isWithin(it.id));
  }

  /** Starts an operation, and returns the headers that lead to it. */
  begin(
    id: string,
    ending: Pick<Operation, 'finish' | 'fail'>,
    style: 'async' | 'location' = 'async',
  ): Record<string, string> {
    const key = randomUUID();
    this.operations.set(key, { id, looksLeft: this.looks, status: 'InProgress', ...ending });
    const url = (kind: string) =>
      `${this.server.url}/subscriptions/${id.split('/')[2]}/${kind}/${key}?api-version=2016-03-30&t=a%2Bb`;
    return {
      'retry-after': '0',
      ...(style === 'async' ? { 'azure-asyncoperation': url('operations') } : { location: url('operationresults') }),
    };
  }

  finishOperations(): void {
    for (const operation of this.operations.values()) if (operation.status === 'InProgress') this.end(operation);
  }

  page({ path, query }: Request, items: any[]): Reply {
    const skip = Number(query.get('$skiptoken') ?? 0);
    const next = new URLSearchParams({ ...Object.fromEntries(query), $skiptoken: String(skip + PAGE_SIZE) });
    const nextLink = skip + PAGE_SIZE < items.length ? `${this.server.url}${path}?${next}` : undefined;
    return { status: 200, body: { value: items.slice(skip, skip + PAGE_SIZE), nextLink } };
  }

  answer(request: Request): Reply | 'hang up' {
    const { method, path, text, headers } = request;
    const call: Call = { ...request, id: decodeURIComponent(path), body: text ? JSON.parse(text) : undefined };
    const line = `${method} ${call.id.split('/').slice(-2).join('/')}`;
    const entry = { line, status: 599, method, id: call.id, body: structuredClone(call.body), headers };
    this.calls.push(entry);
    const proceed = (): Reply => {
      const reply = structuredClone(this.attempt(call));
      entry.status = reply.status;
      return reply;
    };
    const fault = this.faults.find(({ matches, times }) => times > 0 && matches.test(line));
    if (!fault) return proceed();
    fault.times--;
    return fault.answer(proceed);
  }

  private attempt(call: Call): Reply {
    try {
      return this.route(call);
    } catch (thrown: any) {
      if (typeof thrown.status === 'number') return thrown;
      throw thrown;
    }
  }

  private route(call: Call): Reply {
    const token = this.server.entra.check(call, this.server.url);
    if (token === 'expired')
      return azureError(
        401,
        'ExpiredAuthenticationToken',
        'The access token expiry UTC time is earlier than current UTC time.',
      );
    if (token === 'invalid') return azureError(401, 'InvalidAuthenticationToken', 'The access token is invalid.');
    const subscription = call.id.split('/')[2];
    if (this.all('resourceGroups', `/subscriptions/${subscription}/`).length === 0) {
      return azureError(404, 'SubscriptionNotFound', `The subscription '${subscription}' could not be found.`);
    }
    if (/\/operation(result)?s\/[^/]+$/.test(call.id)) return this.report(call);

    const provider = this.providers.find(({ path }) => path.test(call.id));
    if (!provider) return azureError(400, 'InvalidResourceType', `No resource type is known for ${call.id}.`);
    const version = call.query.get('api-version');
    if (version !== provider.apiVersion)
      return azureError(400, 'InvalidApiVersionParameter', `The api-version '${version}' is invalid.`);
    if (/^\/subscriptions\/[^/]+\/resourcegroups\//i.test(call.id)) this.require(call.id.split('/', 5).join('/'));
    if (call.method === 'GET') this.look(this.runningWithin(call.id.replace(/\/agentPools.*/i, '')));
    if (call.method === 'PUT') checkSchema(call.id, version, call.body);
    return provider.handle(call);
  }

  private report({ id, query }: Call): Reply {
    const operation = this.operations.get(nameOf(id));
    if (query.get('t') !== 'a+b') return azureError(400, 'InvalidOperationUrl', "The URL's signature is not valid.");
    if (!operation || this.forgetsOperations) return azureError(404, 'NotFound', 'The operation could not be found.');
    this.look(operation);
    const { status, error } = operation;
    const headers = { 'retry-after': '0' };
    if (id.includes('/operations/')) return { status: 200, headers, body: { name: nameOf(id), status, error } };
    return status === 'InProgress'
      ? { status: 202, headers }
      : error
        ? { status: 400, body: { error } }
        : { status: 204 };
  }

  private look(operation?: Operation): void {
    if (operation?.status === 'InProgress' && !this.frozen && --operation.looksLeft <= 0) this.end(operation);
  }

  private end(operation: Operation): void {
    const index = this.failures.findIndex(({ matches }) => matches.test(operation.id));
    const { status, error } =
      index < 0 ? { status: 'Succeeded' as const, error: undefined } : this.failures.splice(index, 1)[0];
    Object.assign(operation, { status, error });
    if (status === 'Succeeded') operation.finish();
    else operation.fail(status);
  }
}
