import type { Operation, OperationEvent, Plan } from '../../shared/api';

export interface Answer {
  status: number;
  headers: Headers;
  body: any;
}

export class ApiClient {
  constructor(
    public url: string,
    readonly key: string,
  ) {}

  async request(method: string, path: string, body?: unknown, headers: Record<string, string> = {}): Promise<Answer> {
    const response = await fetch(`${this.url}/api/${path}`, {
      method,
      headers: { authorization: `Bearer ${this.key}`, ...headers },
      body: typeof body === 'string' || body === undefined ? body : JSON.stringify(body),
    });
    const isJson = response.headers.get('content-type')?.includes('json');
    return {
      status: response.status,
      headers: response.headers,
      body: await (isJson ? response.json() : response.text()),
    };
  }

  async get(path: string): Promise<any> {
    const { status, body } = await this.request('GET', path);
    if (status !== 200) throw new Error(`GET ${path}: ${status} ${body.detail}`);
    return body;
  }

  /** Starts an operation, and returns its id. */
  async begin(method: string, path: string, body?: unknown): Promise<string> {
    const answer = await this.request(method, path, body);
    if (answer.status !== 202) throw new Error(`${method} ${path}: ${answer.status} ${answer.body.detail}`);
    return answer.body.id;
  }

  /** Follows an operation until an event matches, or to its end. */
  async follow(id: string, until: (event: OperationEvent) => boolean = () => false): Promise<OperationEvent[]> {
    const events: OperationEvent[] = [];
    for (let after = 0, running = true; running && !events.some(until);) {
      const page = await this.get(`operations/${id}/events?after=${after}&wait=10`);
      events.push(...page.events);
      [after, running] = [page.next, page.status === 'running'];
    }
    return events;
  }

  async ended(id: string): Promise<Operation> {
    await this.follow(id);
    return this.get(`operations/${id}`);
  }

  /** Runs an operation to its end, whatever that is. */
  async operate(method: string, path: string, body?: unknown): Promise<Operation> {
    return this.ended(await this.begin(method, path, body));
  }

  /** Runs an operation that must succeed. */
  async succeed(method: string, path: string, body?: unknown): Promise<Operation> {
    const operation = await this.operate(method, path, body);
    if (operation.status !== 'succeeded') throw new Error(`${method} ${path}: ${operation.problem?.detail}`);
    return operation;
  }

  apply(document: { name: string }, query = ''): Promise<Operation> {
    return this.succeed('PUT', `clusters/${document.name}${query}`, document);
  }

  tryApply(document: { name: string }, query = ''): Promise<Operation> {
    return this.operate('PUT', `clusters/${document.name}${query}`, document);
  }

  async plan(document: { name: string }, query = ''): Promise<Plan> {
    return (await this.succeed('POST', `clusters/${document.name}/plan${query}`, document)).plan!;
  }

  destroy(name: string): Promise<Operation> {
    return this.succeed('DELETE', `clusters/${name}?approve=all`);
  }
}
