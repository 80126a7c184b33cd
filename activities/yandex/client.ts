import type { YandexProvider } from '../../shared/yandex/credentials';
import type { Cluster, NodeGroup, ServiceAccount } from '../../shared/yandex/messages';
import type { Scope } from '../scope';
import { Code, hasCode } from './errors';
import type { MethodName } from './sdk';
import type { Tokens } from './tokens';
import type { Transport } from './transport';

const PAGE_SIZE = 1000;

/** Yandex Cloud, as one cluster's identity. Each call names the `subject` that its errors are about. */
export class YandexClient {
  constructor(
    private readonly transport: Transport,
    private readonly tokens: Tokens,
    private readonly provider: YandexProvider,
    private readonly scope: Scope,
  ) {}

  async call<T>(subject: string, method: MethodName, body: object, headers: Record<string, string> = {}): Promise<T> {
    for (let renewed = false; ; renewed = true) {
      const authorization = `Bearer ${await this.tokens.of(this.provider, this.scope)}`;
      try {
        return await this.transport.call<T>(subject, method, body, { ...headers, authorization });
      } catch (error) {
        if (renewed || !hasCode(error, Code.UNAUTHENTICATED) || !this.tokens.discard(this.provider)) throw error;
      }
    }
  }

  /** Every page of the response's list `field`. */
  async list<T>(subject: string, method: MethodName, field: string, body: object): Promise<T[]> {
    const items: T[] = [];
    let pageToken: unknown = '';
    do {
      const page = await this.call<Record<string, unknown>>(subject, method, {
        ...body,
        pageSize: PAGE_SIZE,
        pageToken,
      });
      items.push(...(page[field] as T[]));
      pageToken = page.nextPageToken;
    } while (pageToken);
    return items;
  }

  clusters(folderId: string): Promise<Cluster[]> {
    return this.list(`clusters of folder ${folderId}`, 'cluster.list', 'clusters', { folderId });
  }

  groups(folderId: string): Promise<NodeGroup[]> {
    return this.list(`node groups of folder ${folderId}`, 'nodeGroup.list', 'nodeGroups', { folderId });
  }

  accounts(folderId: string): Promise<ServiceAccount[]> {
    return this.list(`service accounts of folder ${folderId}`, 'serviceAccount.list', 'serviceAccounts', { folderId });
  }
}
