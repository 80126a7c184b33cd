// The managed kinds, on their simulators.
import { setTimeout as sleep } from 'node:timers/promises';
import { numbered } from '../lab';
import { AzureSimulator, SUBSCRIPTION } from '../simulators/azure';
import { authorizedKey, YandexSimulator } from '../simulators/yandex';
import type { ApiClient } from '../support/api-client';
import { entriesOf } from './documents';
import { type Benchmark, medians, percentile, repeat, seconds } from './figures';
import { timeLife, withService } from './lifecycle';

interface Simulator {
  settings: Record<string, string>;
  stop(): unknown;
}

const FLEET_SIZE = 50;
/** How long each of Azure's long operations takes in the fleet. Real ones take minutes. */
const OPERATION_MS = 10_000;
const RETRY_AFTER_SECONDS = 2;
const READ_EVERY_MS = 20;

function aksDocument(name: string, pools: number, nodes = 1) {
  const node_pools = numbered('pool', pools - 1).map((pool) => ({ name: pool.replace('-', ''), node_count: nodes }));
  const spec = { name, resource_group_name: 'rg-demo', dns_prefix: name, default_pool_name: 'system' };
  return {
    kind: 'aks',
    name,
    provider: { subscription_id: SUBSCRIPTION },
    spec: { ...spec, node_count: nodes, node_pools },
  };
}

function yandexDocument(name: string, groups: number, size = 1) {
  const spec = {
    folder_id: 'folder-a',
    network_id: 'network-1',
    master_locations: [{ zone: 'ru-central1-a', subnet_id: 'subnet-a' }],
    service_account_name: name,
    node_groups: entriesOf(numbered('group', groups), () => ({ fixed_scale: { size } })),
  };
  return { kind: 'yandex', name, provider: { service_account_key: authorizedKey }, spec };
}

/** A simulator ends an operation at the first looks and takes no time of its own, so all of this time is Garboard's. */
function cloudLife(start: () => Promise<Simulator>, documentOf: (nodes: number) => object): Benchmark {
  return {
    async measure({ runs }) {
      const simulator = await start();
      const steps = {
        create: (driver) => driver.apply(documentOf(1)),
        plan: (driver) => driver.plan(documentOf(1)),
        scale: (driver) => driver.apply(documentOf(2)),
        destroy: (driver) => driver.destroy('bench'),
      };
      return timeLife({ steps, settings: simulator.settings }, runs).finally(() => simulator.stop());
    },
  };
}

export const aksLife = (pools: number) =>
  cloudLife(AzureSimulator.start, (nodes) => aksDocument('bench', pools, nodes));

export const yandexLife = (groups: number) =>
  cloudLife(YandexSimulator.start, (nodes) => yandexDocument('bench', groups, nodes));

export const fleet: Benchmark = {
  measure: async ({ runs }) => medians(await repeat(runs, createFleet)),
  targets: {
    'at most 3 × the time of one': (row) => row.garboard_s <= 3 * row.floor_s,
    'status reads within 10 × idle': (row) => row.busy_read_p99_s <= 10 * row.idle_read_p99_s,
  },
};

async function createFleet(): Promise<Record<string, number>> {
  const azure = await AzureSimulator.start();
  takeTime(azure);
  return withService(azure.settings, async (api) => {
    const create = (name: string) => api.apply(aksDocument(name, 1));
    await create('warm-up');
    const one = await seconds(() => create('first'));
    const idle = await readsDuring(api, sleep(200 * READ_EVERY_MS));
    const all = seconds(() => Promise.all(numbered('cluster', FLEET_SIZE).map(create)));
    const busy = await readsDuring(api, all);
    return { garboard_s: await all, floor_s: one, idle_read_p99_s: idle, busy_read_p99_s: busy };
  }).finally(() => azure.stop());
}

/** Operations end by the clock, however often they are asked about, and answers ask for a pause as Azure's do. */
function takeTime({ arm, server }: AzureSimulator): void {
  const [begin, answer] = [arm.begin.bind(arm), server.service];
  arm.looks = Infinity;
  arm.begin = (id, ...rest) => {
    const headers = begin(id, ...rest);
    const operation = arm.runningWithin(id)!;
    setTimeout(() => (operation.looksLeft = 0), OPERATION_MS);
    return headers;
  };
  server.service = (request) => {
    const reply: any = answer(request);
    if (reply.headers?.['retry-after']) reply.headers['retry-after'] = `${RETRY_AFTER_SECONDS}`;
    return reply;
  };
}

async function readsDuring(api: ApiClient, work: Promise<unknown>): Promise<number> {
  const times: number[] = [];
  const ended = work.then(() => true);
  do times.push(await seconds(() => api.get('clusters/first')));
  while (!(await Promise.race([ended, sleep(READ_EVERY_MS)])));
  return percentile(times, 0.99);
}
