// The whole app against the simulated cloud, with time skipped.
import { TestService } from '../support/service';
import type { Interceptor } from '../../infra/local';
import type { Plan } from '../../shared/api';
import { authorizedKey, YandexSimulator } from '../simulators/yandex';
import { skipTime } from '../support/host-controls';

export const KEY = 'ssh-ed25519 AAAAC3Nza admin@example';
export const autoscaled = { auto_scale: { min: 1, max: 3, initial: 2 } };

export const zone = (letter: string) => ({ zone: `ru-central1-${letter}`, subnet_id: `subnet-${letter}` });

export const cluster = (spec: object = {}, rest: object = {}) => ({
  kind: 'yandex',
  name: 'prod',
  provider: { service_account_key: authorizedKey },
  spec: {
    folder_id: 'folder-a',
    network_id: 'network-1',
    master_locations: [zone('a')],
    service_account_name: 'manager',
    node_groups: { main: { fixed_scale: { size: 2 } } },
    ...spec,
  },
  ...rest,
});

export const withGroup = (main: object, spec: object = {}) => cluster({ node_groups: { main }, ...spec });

export const linesOf = ({ changes }: Plan) =>
  changes.map(
    ({ action, resource, name, needsApproval }) => `${action} ${resource} ${name}${needsApproval ? '!' : ''}`,
  );

export class Harness {
  yandex!: YandexSimulator;
  service!: TestService;
  /** Each group has one node, named by its selector. The lab drains a real one. */
  cordoned = new Set<string>();
  obstacle?: string;

  get cloud() {
    return this.yandex.cloud;
  }

  async start(interceptor: Interceptor = {}, settings: NodeJS.ProcessEnv = this.yandex.settings) {
    await this.service?.host.stop();
    const activities = {
      probeApi: async () => ({ obstacle: this.obstacle }),
      findNodes: async ({ selector }: any) => [{ name: selector, dead: false }],
      cordonNodes: async ({ names }: any) => void this.cordoned.add(names[0]),
      uncordonNodes: async ({ names }: any) => void this.cordoned.delete(names[0]),
      drainNode: async () => ({ done: true, waitingFor: {} }),
    };
    this.service = await TestService.start({ settings, activities, ...skipTime(interceptor) });
  }

  /** Applies with approval, and gives what the cloud finished meanwhile. */
  async apply(document: { name: string }): Promise<string[]> {
    const before = this.cloud.finished.length;
    this.yandex.calls = [];
    await this.service.apply(document, '?approve=all');
    return this.cloud.finished.slice(before);
  }

  async failure(document: { name: string }, query = '?approve=all'): Promise<string> {
    this.yandex.calls = [];
    const { status, problem } = await this.service.tryApply(document, query);
    expect(status).toBe('failed');
    return problem!.detail;
  }

  /** An apply that must stop before its first write. */
  async refusal(document: { name: string }, query?: string): Promise<string> {
    const detail = await this.failure(document, query);
    expect(this.yandex.writes).toEqual([]);
    return detail;
  }

  async expectSettled(document: { name: string }) {
    this.yandex.calls = [];
    expect((await this.service.apply(document)).plan!.changes).toEqual([]);
    expect(this.yandex.writes).toEqual([]);
  }

  sent(method: string): any[] {
    return this.yandex.calls.filter((call) => call.method === method).map(({ request }) => request);
  }

  rolesOf(name: string): string[] {
    const { id } = this.cloud.accounts.find((account) => account.name === name);
    return this.cloud.bindings
      .filter(({ account }) => account === id)
      .map(({ role, resource }) => `${role} on ${resource}`);
  }

  /** An account that someone else made, with a role on the first folder. */
  addAccount(name: string, role = 'editor', folderId = 'folder-a'): string {
    const account = this.yandex.act('account.create', { folderId, name }).resource;
    this.cloud.bindings.push({ resource: 'folder-a', role, account });
    return account;
  }
}

/** Each test gets an empty cloud and an empty service. */
export function useHarness(): Harness {
  const harness = new Harness();
  beforeAll(async () => void (harness.yandex = await YandexSimulator.start()));
  beforeEach(async () => {
    harness.yandex.reset();
    Object.assign(harness, { cordoned: new Set(), obstacle: undefined });
    await harness.start();
  });
  afterAll(() => harness.yandex.stop());
  return harness;
}
