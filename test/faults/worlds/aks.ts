import { AzureSimulator, REGISTRY } from '../../simulators/azure';
import { aksDocument } from '../../workflows/aks-harness';
import type { World } from './world';

const TYPES = ['managedClusters', 'agentPools', 'workspaces', 'dataCollectionRules', 'roleAssignments'];

/** Some names end in a hash of the cluster's random id. */
const plain = (name: string) => name.replace(/-[\da-f]{8}$|[\da-f-]{36}$/, '*');

export async function aksWorld(): Promise<World> {
  const azure = await AzureSimulator.start();
  const attached = { enable_attach_acr: true, acr_id: REGISTRY };
  const first = { ...attached, enable_log_analytics_workspace: true, node_pools: [{ name: 'work' }, { name: 'old' }] };
  const second = { ...attached, node_pools: [{ name: 'work', node_count: 3 }, { name: 'fresh' }] };
  return {
    options: { settings: azure.settings },
    planted: [azure.settings.AZURE_CLIENT_SECRET, azure.server.certificate.key],
    life: [
      { name: 'create', method: 'PUT', body: aksDocument(first) },
      { name: 'change', method: 'PUT', body: aksDocument(second) },
      { name: 'destroy', method: 'DELETE' },
    ],
    outside: () =>
      TYPES.flatMap((type) =>
        azure.arm
          .all(type)
          .map(({ name = '', properties }) =>
            [type, plain(name), properties.count, properties.provisioningState].join(),
          ),
      ).sort(),
    // A PUT can be repeated without effect, so only what exists counts.
    deeds: () => [],
    stop: () => azure.stop(),
  };
}
