// k3s deletes the objects that leave a manifest, but none of those whose file is deleted.
import type { Situation } from '../plan/situation';
import { KUBE_VIP } from './kube-vip';

const EMPTY = '# Turned off. k3s deletes what this file held.\n';

/** An empty manifest for a kube-vip that was turned off. It stays, as a restored snapshot may bring the objects back. */
export function retiredManifests({ cluster, hosts, clusterId }: Situation): Record<string, string> {
  const wasInstalled = [...hosts.values()].some((sighting) => {
    const facts = sighting.ok ? sighting.value.facts : undefined;
    return facts?.claim?.clusterId === clusterId && KUBE_VIP in (facts.k3s?.manifests ?? {});
  });
  return wasInstalled && !(KUBE_VIP in cluster.manifests) ? { [KUBE_VIP]: EMPTY } : {};
}
