import { authorizedKey, YandexSimulator } from '../../simulators/yandex';
import { cluster, withGroup } from '../../workflows/yandex-harness';
import type { World } from './world';

/** A group that takes another's place has a random name. */
const plain = (name: string) => name.replace(/main-\w{8}/, 'substitute');

export async function yandexWorld(): Promise<World> {
  const yandex = await YandexSimulator.start();
  const { cloud } = yandex;
  const autoscaled = { auto_scale: { min: 1, max: 3, initial: 1 } };
  const { iamToken } = yandex.tokens.issue();
  return {
    options: { settings: yandex.settings, activities: { probeApi: async () => ({}), findNodes: async () => [] } },
    planted: [JSON.parse(authorizedKey).private_key, iamToken],
    life: [
      { name: 'create', method: 'PUT', body: cluster({ node_groups: { main: {}, old: {} } }) },
      { name: 'change', method: 'PUT', body: withGroup(autoscaled, { master_version: '1.32' }) },
      { name: 'destroy', method: 'DELETE', body: cluster({}, { provider: { iam_token: iamToken } }) },
    ],
    outside: () => ({
      names: [cloud.clusters, cloud.groups, cloud.accounts].map((all) => all.map(({ name }) => plain(name)).sort()),
      versions: cloud.clusters.map(({ master }) => master.version),
      roles: cloud.bindings.map(({ role, resource }) => `${role} on ${resource}`).sort(),
    }),
    deeds: () => cloud.finished.filter((line) => /^(create|delete)/.test(line)).map(plain),
    stop: () => yandex.stop(),
  };
}
