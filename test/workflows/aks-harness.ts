// The whole service, with its real activities and the real SDKs, in front of the Azure simulator.
import { AzureSimulator, GROUP, SUBSCRIPTION } from '../simulators/azure';
import { combine, virtualTime } from '../support/host-controls';
import { TestService } from '../support/service';
import type { Interceptor } from '../../infra/local';

export const CLUSTER = `${GROUP}/providers/Microsoft.ContainerService/managedClusters/demo`;
export const APPROVED = '?approve=all';
const REQUIRED = { name: 'demo', resource_group_name: 'rg-demo', dns_prefix: 'demo', default_pool_name: 'system' };

export function aksDocument(spec: object = {}, rest: object = {}): any {
  return {
    kind: 'aks',
    name: 'prod',
    provider: { subscription_id: SUBSCRIPTION },
    spec: { ...REQUIRED, ...spec },
    ...rest,
  };
}

export class World {
  azure!: AzureSimulator;
  service!: TestService;
  private readonly time = virtualTime();

  get arm() {
    return this.azure.arm;
  }

  get cluster(): any {
    return this.arm.get(CLUSTER);
  }

  get poolNames(): string[] {
    return this.arm
      .all('agentPools')
      .map(({ name }) => name)
      .sort();
  }

  pool(name: string): any {
    return this.arm.get(`${CLUSTER}/agentPools/${name}`)?.properties;
  }

  /** The writes that Azure accepted during `action`, with the cordons between them. */
  async writesOf(action: () => Promise<unknown>): Promise<string[]> {
    const before = this.arm.writes.length;
    await action();
    return this.arm.writes.slice(before).map(({ line }) => line.replace(/-[\da-f]{8}$|(?<=\/)[\da-f-]{36}$/, '*'));
  }

  apply(spec: object = {}, query = ''): Promise<string[]> {
    return this.writesOf(() => this.service.apply(aksDocument(spec), query));
  }

  /** The message of an apply that must fail. */
  async refusal(spec: object = {}, query = '', rest: object = {}): Promise<string> {
    const { status, problem } = await this.service.tryApply(aksDocument(spec, rest), query);
    expect(status).toBe('failed');
    return problem!.detail;
  }

  async expectSettled(spec: object = {}): Promise<void> {
    const calls = this.arm.calls.length;
    const { plan } = await this.service.apply(aksDocument(spec));
    expect(plan!.changes).toEqual([]);
    expect(this.arm.calls.slice(calls).filter(({ method }) => !['GET', 'POST'].includes(method))).toEqual([]);
  }

  /** Durable timers take no time under them. */
  hostOptions(...interceptors: Interceptor[]) {
    return { clock: this.time.clock, interceptor: combine(...interceptors, this.time.skipping) };
  }
}

/** Each test starts with an empty Azure and no record. */
export function useWorld(): World {
  const world = new World();
  beforeAll(async () => {
    world.azure = await AzureSimulator.start();
    world.service = await TestService.start({ settings: world.azure.settings, ...world.hostOptions() });
  });
  afterEach(async () => {
    for (const { name } of (await world.service.get('clusters')).clusters)
      await world.service.operate('POST', `clusters/${name}/forget`);
    world.azure.reset();
  });
  afterAll(async () => {
    await world.service.host.stop();
    await world.azure.stop();
  });
  return world;
}
