// The whole app on the embedded host, in this process, behind its HTTP API. Outside systems are the test's to choose.
import { captureApp, startTestHost, type TestHost } from './host';
import { clusterSecrets } from '../../activities/secrets/cluster-secrets';
import { createServices, type Services } from '../../activities/services';
import { registerApp } from '../../functions/app';
import type { App, HostOptions } from '../../infra/local';
import type { SecretStore } from '../../activities/secrets/store';
import { memorySecretStore } from './memory-secret-store';
import { ApiClient } from './api-client';

export const ADMIN_KEY = 'test-admin-key';

export interface ServiceOptions extends Partial<Omit<HostOptions, 'app'>> {
  /** In place of the real ones. */
  activities?: Partial<Services['activities']>;
  /** The operator's settings, for the real activities. */
  settings?: NodeJS.ProcessEnv;
  store?: SecretStore;
}

export class TestService extends ApiClient {
  private constructor(
    public host: TestHost,
    readonly app: App,
    readonly store: SecretStore,
  ) {
    super(host.url, ADMIN_KEY);
  }

  static async start({ activities, settings = {}, store = memorySecretStore(), ...options }: ServiceOptions = {}) {
    process.env.GARBOARD_API_KEY = ADMIN_KEY;
    const real = createServices(settings);
    const app = await captureApp(() =>
      registerApp({
        ...real,
        activities: { ...real.activities, ...activities },
        scopeOf: (cluster) => ({ cluster, secrets: clusterSecrets(store, cluster) }),
      }),
    );
    return new TestService(await startTestHost({ app, ...options }), app, store);
  }

  async secretsOf(cluster: string): Promise<string[]> {
    const stored = await this.store.list(cluster);
    return Promise.all(stored.map(async ({ name }) => (await this.store.get(cluster, name))!));
  }

  /** Stops the host wherever it is, and starts another on the same database. */
  async restart(options: Partial<HostOptions> = {}): Promise<void> {
    await this.host.stop();
    this.host = await startTestHost({ app: this.app, database: this.host.database, ...options });
    this.url = this.host.url;
  }
}
