// Everything that touches the outside, put together from the operator's settings.
import type { ClusterRecord } from '../shared/cluster-record';
import { aksService, type AksActivities } from './aks/service';
import { externalActivities, externalOutputs, type ExternalActivities } from './external/activities';
import { k3sHostActivities, type K3sHostActivities } from './k3s/hosts';
import { k3sOutputs } from './k3s/outputs';
import { createConnector } from './kubernetes/connect';
import { nodeActivities, type NodeActivities } from './kubernetes/nodes';
import { poolActivities, type PoolActivities } from './kubernetes/pools';
import type { KindOutputs } from './outputs';
import { proxmoxActivities, type ProxmoxActivities } from './proxmox/activities';
import { proxmoxOutputs } from './proxmox/outputs';
import type { Scope } from './scope';
import { clusterSecrets } from './secrets/cluster-secrets';
import { openStore, requireVaultOnAzure } from './secrets/open-store';
import type { SecretStore } from './secrets/store';
import { createSsh } from './ssh/ssh';
import { workloadActivities, type WorkloadActivities } from './workloads/activities';
import { createYandex, type YandexActivities } from './yandex/activities';
import { yandexOutputs } from './yandex/outputs';

export interface Services {
  activities: K3sHostActivities &
    NodeActivities &
    ProxmoxActivities &
    PoolActivities &
    WorkloadActivities &
    ExternalActivities &
    AksActivities &
    YandexActivities;
  scopeOf(cluster: string): Scope;
  outputsOf(record: ClusterRecord): KindOutputs;
}

export function createServices(settings: NodeJS.ProcessEnv): Services {
  requireVaultOnAzure(settings);
  const ssh = createSsh({ agentSocket: settings.GARBOARD_SSH_AGENT });
  const yandex = createYandex(settings);
  const aks = aksService(settings);
  const outputs: Record<string, KindOutputs<never>> = {
    k3s: k3sOutputs,
    proxmox: proxmoxOutputs,
    external: externalOutputs,
    aks: aks.outputs,
    yandex: yandexOutputs,
  };
  const connect = createConnector(ssh, { aks: aks.login, yandex: yandex.login });
  let store: SecretStore | undefined;
  return {
    activities: {
      ...k3sHostActivities(ssh),
      ...nodeActivities(connect),
      ...proxmoxActivities(ssh),
      ...poolActivities(connect),
      ...workloadActivities(connect),
      ...externalActivities(connect),
      ...aks.activities,
      ...yandex.activities,
    },
    scopeOf: (cluster) => ({ cluster, secrets: clusterSecrets((store ??= openStore(settings)), cluster) }),
    outputsOf: ({ document }) => outputs[document.kind] as KindOutputs,
  };
}
