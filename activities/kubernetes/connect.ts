import { GarboardError } from '../../shared/errors';
import type { ClusterAccess, K3sAccess } from '../../shared/kubernetes/access';
import { expiringCache } from '../expiring-cache';
import { issueAdmin } from '../pki';
import type { Scope } from '../scope';
import type { Ssh } from '../ssh/ssh';
import { KubernetesClient } from './client';
import { cloudRoute, type CloudLogins } from './cloud-route';
import { API } from './errors';
import { Failover, type RouteMemory } from './failover';
import { k3sIdentity, k3sRoutes, type K3sIdentity } from './k3s-routes';
import { kubeconfigRoute } from './kubeconfig-route';

export type Connect = (access: ClusterAccess, scope: Scope) => Promise<KubernetesClient>;

/** Far longer than it is cached, in case a server's clock runs ahead. It never leaves this process. */
const ADMIN_TTL_MS = 12 * 3_600_000;

/** Clients of one cluster share credentials, connections and the knowledge of which server answers. */
export function createConnector(ssh: Ssh, clouds: Partial<CloudLogins> = {}): Connect {
  const k3sClusters = expiringCache<{ identity: K3sIdentity; memory: RouteMemory }>();
  const kubeconfigs = expiringCache<Failover>();

  return async (access, scope) => {
    switch (access.via) {
      case 'k3s': {
        const { identity, memory } = await k3sClusters(`${scope.cluster} ${access.pki}`, async () => ({
          identity: await adminIdentity(access, scope),
          memory: {},
        }));
        return new KubernetesClient(new Failover(k3sRoutes(access, identity, ssh, scope), memory), identity.serverCa);
      }
      case 'kubeconfig': {
        const failover = await kubeconfigs(`${scope.cluster} ${access.kubeconfig}`, async () => {
          return new Failover([await kubeconfigRoute(await scope.secrets.reveal(access.kubeconfig))], {});
        });
        return new KubernetesClient(failover);
      }
      default:
        return new KubernetesClient(new Failover([await cloudRoute(clouds as CloudLogins, access, scope)], {}));
    }
  };
}

async function adminIdentity({ pki }: K3sAccess, scope: Scope): Promise<K3sIdentity> {
  const files = JSON.parse(await scope.secrets.reveal(pki)) as Record<string, string>;
  const serverCa = files['server-ca.crt'];
  if (!serverCa) throw new GarboardError({ code: 'unexpected', subject: API, cause: 'no server CA is on record' });
  return k3sIdentity(serverCa, await issueAdmin(files, { ttlMs: ADMIN_TTL_MS }));
}
