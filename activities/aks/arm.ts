// Azure Resource Manager, through the AKS SDK's client. Bodies cross as they are on the wire, because the SDK's models
// drop the fields they do not know, and an update must send back all that it read.
import type { ContainerServiceContext } from '@azure/arm-containerservice/api';
import { apiVersionOf, typeOf } from '../../shared/aks/resources';
import { GarboardError, messageOf } from '../../shared/errors';
import type { AzureIdentity } from '../azure/credential';
import { ArmError, subjectOf, type Answer } from './errors';

const PUBLIC_CLOUD = 'https://management.azure.com';
const DEADLINE_MS = 60_000;

export interface ArmRequest {
  method: 'GET' | 'PUT' | 'PATCH' | 'POST' | 'DELETE';
  /** By default, the resource itself. */
  url?: string;
  body?: object;
  headers?: Record<string, string>;
}

export class Arm {
  private client?: Promise<ContainerServiceContext>;
  private readonly endpoint: string;

  constructor(
    settings: NodeJS.ProcessEnv,
    private readonly identity: AzureIdentity,
  ) {
    this.endpoint = (settings.GARBOARD_AZURE_ENDPOINT || PUBLIC_CLOUD).replace(/\/+$/, '');
  }

  /** A token goes to no other address, whatever an answer links to. */
  isOwn(url: string): boolean {
    return URL.parse(url)?.origin === new URL(this.endpoint).origin;
  }

  urlOf(path: string, query: Record<string, string>): string {
    const search = Object.entries(query).map(([key, value]) => `${key}=${encodeURIComponent(value)}`);
    return `${this.endpoint}${path.split('/').map(encodeURIComponent).join('/')}?${search.join('&')}`;
  }

  /** Unset if there is no such resource. Forbidden never means absent. */
  async read<T>(id: string): Promise<T | undefined> {
    try {
      return (await this.send(id, { method: 'GET' })).body as T;
    } catch (error) {
      if (error instanceof ArmError && error.isAbsence) return undefined;
      throw error;
    }
  }

  async list<T>(about: string, firstPage: string): Promise<T[]> {
    const items: T[] = [];
    for (let url: string | undefined = firstPage; url;) {
      const page = (await this.send(about, { method: 'GET', url })).body as { value?: T[]; nextLink?: string };
      items.push(...(page.value ?? []));
      url = page.nextLink;
    }
    return items;
  }

  /** Errors name the resource `about`. Nothing is retried here: a workflow waits on durable timers. */
  async send(about: string, { method, url, body, headers }: ArmRequest): Promise<Answer> {
    const address = url ?? this.urlOf(about, { 'api-version': apiVersionOf(typeOf(about)) });
    if (!this.isOwn(address)) {
      throw new GarboardError({
        code: 'azure-refused',
        subject: subjectOf(about),
        cause: 'Azure linked to another host',
      });
    }
    return this.withSdk(about, async (client) => {
      const route = client.pathUnchecked(address);
      const options = { body, headers, abortSignal: AbortSignal.timeout(DEADLINE_MS), skipUrlEncoding: true };
      const response = await route[method.toLowerCase() as Lowercase<typeof method>](options);
      const answer = { status: Number(response.status), headers: response.headers, body: response.body as unknown };
      if (answer.status >= 300) throw new ArmError(about, answer);
      return answer;
    });
  }

  private async withSdk<T>(about: string, call: (client: ContainerServiceContext) => Promise<T>): Promise<T> {
    try {
      return await call(await (this.client ??= this.createClient()));
    } catch (error) {
      if (error instanceof ArmError && error.status === 401) {
        this.identity.forget();
        this.client = undefined;
      }
      if (error instanceof GarboardError) throw error;
      const cause = `Azure could not be reached at ${this.endpoint} (${messageOf(error)})`;
      throw new GarboardError({ code: 'azure-unreachable', subject: subjectOf(about), cause, transient: true });
    }
  }

  private async createClient(): Promise<ContainerServiceContext> {
    const { createContainerService } = await import('@azure/arm-containerservice/api');
    return createContainerService(this.identity, '', {
      endpoint: this.endpoint,
      credentials: { scopes: [`${this.endpoint}/.default`] },
      tlsOptions: this.identity.tlsOptions,
      retryOptions: { maxRetries: 0 },
      redirectOptions: { maxRetries: 0 },
      userAgentOptions: { userAgentPrefix: 'garboard' },
    });
  }
}
