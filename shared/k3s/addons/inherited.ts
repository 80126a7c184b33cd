// An adopted cluster's kube-vip and Cilium were installed another way, and a second install would fight the first.
import { serverWithData, type Situation } from '../plan/situation';

/** Takes those add-ons out of the cluster's manifests. */
export function leavingInherited<Seen extends Situation>(situation: Seen): Seen {
  const { cluster, state, clusterId } = situation;
  const facts = state.founded ? undefined : serverWithData(situation)?.facts;
  const adopted = facts?.claim?.clusterId === clusterId ? undefined : facts?.k3s;
  const inherited = Object.keys(cluster.manifests).filter((name) =>
    adopted ? !(name in adopted.manifests) : state.inherited?.includes(name),
  );
  if (inherited.length === 0) return situation;
  const manifests = Object.fromEntries(Object.entries(cluster.manifests).filter(([name]) => !inherited.includes(name)));
  return { ...situation, cluster: { ...cluster, manifests, inherited } };
}
