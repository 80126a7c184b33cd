// Key Vault's secrets API, with its limits, its challenge, its paging and its slow soft deletion.
import { randomBytes } from 'node:crypto';
import { azureError, AzureServer, type Reply, type Request } from './azure/server';

/** Each cloud has a domain for its vaults, which is also the audience of their tokens. */
const AUDIENCE = 'https://vault.test';
const MAX_VALUE_BYTES = 25 * 1024;
const PAGE = 25;
/** How many requests that name a secret its deletion or recovery lasts. */
const TRANSITION = 3;

interface Version {
  id: string;
  value: string;
  tags?: Record<string, string>;
  created: number;
  updated: number;
}

interface Secret {
  name: string;
  versions: Version[];
  state: 'live' | 'deleting' | 'deleted' | 'recovering';
  requestsLeft: number;
}

const NAME_TAKEN = {
  deleting: ['ObjectIsBeingDeleted', 'is currently being deleted and cannot be re-created; retry later'],
  deleted: ['ObjectIsDeletedButRecoverable', 'is currently in a deleted but recoverable state'],
  recovering: ['ObjectIsBeingRecovered', 'is currently being recovered and cannot be re-created; retry later'],
};

export class KeyVaultSimulator {
  /** By lower-case name. */
  readonly secrets = new Map<string, Secret>();
  /** The vault's clock, in seconds. A test may replace it. */
  now = (): number => Math.floor(Date.now() / 1000);
  /** Answers a request in the vault's place, as when it throttles or forbids. */
  interfere: (request: Request) => Reply | undefined | Promise<Reply | undefined> = () => undefined;

  private constructor(
    readonly server: AzureServer,
    readonly url: string,
  ) {
    server.service = async (request) =>
      this.challenge(request) ?? (await this.interfere(request)) ?? this.answer(request);
  }

  /** The SDK gives a token only to a name below `vault.test`, which its process must resolve to loopback. */
  static async start(host = '127.0.0.1'): Promise<KeyVaultSimulator> {
    const server = await AzureServer.start();
    return new KeyVaultSimulator(server, server.url.replace('127.0.0.1', host));
  }

  liveNames(): string[] {
    return [...this.secrets.values()].filter(({ state }) => state === 'live').map(({ name }) => name);
  }

  private challenge(request: Request): Reply | undefined {
    if (this.server.entra.check(request, AUDIENCE) === 'valid') return undefined;
    const authority = `${this.server.url}/${this.server.settings.AZURE_TENANT_ID}`;
    const headers = { 'www-authenticate': `Bearer authorization="${authority}", resource="${AUDIENCE}"` };
    return azureError(401, 'Unauthorized', 'AKV10000: Request is missing a Bearer or PoP token.', headers);
  }

  private answer({ method, path, query, text }: Request): Reply {
    if (!query.has('api-version')) return azureError(400, 'BadParameter', 'api-version must be specified');
    const [collection, name, rest] = path.split('/').filter(Boolean);
    if (method === 'GET' && collection === 'secrets' && !name) {
      const live = [...this.secrets.values()].filter(({ state }) => state === 'live');
      const item = (it: Secret) => ({ ...this.describe(it), id: `${this.url}/secrets/${it.name}` });
      return this.page(live.map(item), path, query);
    }
    if (!/^[a-z][a-z0-9-]{0,126}$/i.test(name ?? '')) {
      return azureError(400, 'BadParameter', `The request URI contains an invalid name: ${name}`);
    }
    const secret = this.advance(name);
    if (method === 'PUT' && collection === 'secrets' && !rest) return this.set(name, secret, JSON.parse(text));

    const missing = azureError(
      404,
      'SecretNotFound',
      `A secret with (name/id) ${name} was not found in this key vault.`,
    );
    if (collection === 'deletedsecrets') {
      if (secret?.state === 'recovering' && method === 'POST') return azureError(409, 'Conflict', 'Being recovered.');
      if (secret?.state !== 'deleted') return missing;
      if (method === 'DELETE') return azureError(403, 'Forbidden', 'Purge protection is enabled for this vault.');
      if (method === 'POST' && rest === 'recover') this.begin(secret, 'recovering');
      return { status: 200, body: this.describe(secret) };
    }
    if (rest === 'versions') {
      // The vault lists versions by their random ids, not by age.
      const versions = secret?.state === 'live' ? secret.versions.toSorted((a, b) => (a.id < b.id ? 1 : -1)) : [];
      return this.page(
        versions.map((it) => this.describe(secret!, it)),
        path,
        query,
      );
    }
    const version = rest ? secret?.versions.find(({ id }) => id === rest) : secret?.versions.at(-1);
    if (secret?.state !== 'live' || !version) return missing;
    if (method === 'DELETE') this.begin(secret, 'deleting');
    if (method === 'PATCH')
      Object.assign(version, { updated: this.now(), tags: JSON.parse(text).tags ?? version.tags });
    return {
      status: 200,
      body: { ...this.describe(secret, version), ...(method === 'GET' && { value: version.value }) },
    };
  }

  private set(name: string, secret: Secret | undefined, { value, tags = {} }: Pick<Version, 'value' | 'tags'>): Reply {
    if (typeof value !== 'string' || Buffer.byteLength(value) > MAX_VALUE_BYTES) {
      return azureError(400, 'BadParameter', 'Property value has invalid value.');
    }
    if (Object.keys(tags).length > 15 || Object.values(tags).some((tag) => tag.length > 256)) {
      return azureError(400, 'BadParameter', 'Property tags has invalid value.');
    }
    if (secret && secret.state !== 'live') {
      const [code, words] = NAME_TAKEN[secret.state];
      const error = { code: 'Conflict', message: `Secret ${name} ${words}.`, innererror: { code } };
      return { status: 409, body: { error } };
    }
    const time = this.now();
    const stored = secret ?? { name, versions: [], state: 'live', requestsLeft: 0 };
    stored.versions.push({ id: randomBytes(16).toString('hex'), value, tags, created: time, updated: time });
    this.secrets.set(name.toLowerCase(), stored);
    return { status: 200, body: { ...this.describe(stored), value } };
  }

  private begin(secret: Secret, state: 'deleting' | 'recovering'): void {
    Object.assign(secret, { state, requestsLeft: TRANSITION });
  }

  private advance(name: string): Secret | undefined {
    const secret = this.secrets.get(name.toLowerCase());
    if (secret && secret.requestsLeft > 0 && --secret.requestsLeft === 0) {
      secret.state = secret.state === 'deleting' ? 'deleted' : 'live';
    }
    return secret;
  }

  private describe({ name, versions }: Secret, { id, tags, created, updated } = versions.at(-1)!): object {
    const attributes = { enabled: true, created, updated, recoveryLevel: 'CustomizedRecoverable', recoverableDays: 30 };
    return { id: `${this.url}/secrets/${name}/${id}`, tags, attributes };
  }

  private page(items: object[], path: string, query: URLSearchParams): Reply {
    const end = Number(query.get('$skiptoken')) + PAGE;
    const nextLink = `${this.url}${path}?api-version=${query.get('api-version')}&$skiptoken=${end}`;
    return {
      status: 200,
      body: { value: items.slice(end - PAGE, end), nextLink: end < items.length ? nextLink : null },
    };
  }
}
