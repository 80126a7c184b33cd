// Key Vault's secrets as plain calls, which wait out throttling and the slow steps of soft deletion.
import { setTimeout as sleep } from 'node:timers/promises';
import type { KeyVaultSecret, SecretClient, SecretClientOptions, SecretProperties } from '@azure/keyvault-secrets';
import { GarboardError, messageOf } from '../../shared/errors';
import type { AzureIdentity } from '../azure/credential';

const FIRST_PAUSE_MS = 50;
const LONGEST_PAUSE_MS = 4000;
/** The vault counts calls in windows of ten seconds, and a recovery can take about as long. */
const PATIENCE_MS = 45_000;

const [UNAUTHORIZED, FORBIDDEN, NOT_FOUND, CONFLICT, THROTTLED] = [401, 403, 404, 409, 429];

export class KeyVault {
  private client?: Promise<SecretClient>;

  constructor(
    readonly url: string,
    private readonly identity: AzureIdentity,
    private readonly options: SecretClientOptions = {},
  ) {}

  get(name: string, version?: string): Promise<KeyVaultSecret | undefined> {
    return this.call((client) => unlessMissing(client.getSecret(name, { version })));
  }

  /** Resolves to the new version. A deleted secret keeps its name until it is purged, so it is recovered first. */
  set(name: string, value: string, tags?: Record<string, string>): Promise<string> {
    return this.call(async (client) => {
      try {
        return (await client.setSecret(name, value, { tags })).properties.version as string;
      } catch (error) {
        if (statusOf(error) === CONFLICT) await unlessMissing(client.beginRecoverDeletedSecret(name));
        throw error;
      }
    });
  }

  /** Renews a version's time. False if the secret has been deleted since. */
  async touch({ name, version = '', tags }: SecretProperties): Promise<boolean> {
    return Boolean(await this.call((client) => unlessMissing(client.updateSecretProperties(name, version, { tags }))));
  }

  async delete(name: string): Promise<void> {
    await this.call((client) => unlessMissing(client.beginDeleteSecret(name)));
  }

  list(): Promise<SecretProperties[]> {
    return this.call((client) => collect(client.listPropertiesOfSecrets()));
  }

  async versions(name: string): Promise<SecretProperties[]> {
    return (await this.call((client) => unlessMissing(collect(client.listPropertiesOfSecretVersions(name))))) ?? [];
  }

  private async call<T>(attempt: (client: SecretClient) => Promise<T>): Promise<T> {
    this.client ??= import('@azure/keyvault-secrets').then(
      ({ SecretClient }) =>
        new SecretClient(this.url, this.identity, { tlsOptions: this.identity.tlsOptions, ...this.options }),
    );
    const deadline = Date.now() + PATIENCE_MS;
    for (let pause = FIRST_PAUSE_MS; ; pause = Math.min(pause * 2, LONGEST_PAUSE_MS)) {
      try {
        return await attempt(await this.client);
      } catch (error) {
        // The SDK repeats neither a conflict nor throttling that comes without Retry-After.
        const passes = statusOf(error) === CONFLICT || statusOf(error) === THROTTLED;
        if (!passes || Date.now() > deadline) throw this.explain(error);
        await sleep(pause * (0.5 + Math.random()));
      }
    }
  }

  private explain(error: unknown): GarboardError {
    if (error instanceof GarboardError) return error;
    const status = statusOf(error);
    const cause = messageOf(error).replace(/\.?\s*([\r\n].*)?$/s, '');
    const failure = { code: 'key-vault', subject: `the key vault ${this.url}`, cause };
    if (status === UNAUTHORIZED) this.identity.forget();
    if (status !== FORBIDDEN) return new GarboardError({ ...failure, transient: true });
    const remedy = "Give Garboard's identity the role Key Vault Secrets Officer on it. A new role takes some minutes.";
    return new GarboardError({ ...failure, remedy });
  }
}

function statusOf(error: unknown): number | undefined {
  return (error as { statusCode?: number }).statusCode;
}

async function unlessMissing<T>(call: Promise<T>): Promise<T | undefined> {
  try {
    return await call;
  } catch (error) {
    if (statusOf(error) === NOT_FOUND) return undefined;
    throw error;
  }
}

async function collect<T>(items: AsyncIterable<T>): Promise<T[]> {
  const all = [];
  for await (const item of items) all.push(item);
  return all;
}
