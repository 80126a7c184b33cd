// An adopted cluster's kube-vip and Cilium were installed another way, and a second install would fight the first.
import { serverWithData, type Situation } from '../plan/situation';
import { retiredManifests } from './retired';

/** Takes those add-ons out of the cluster's manifests, and empties those that were turned off. */
export function withOwnManifests<Seen extends Situation>(situation: Seen): Seen {
  const { cluster, state, clusterId } = situation;
  const facts = state.founded ? undefined : serverWithData(situation)?.facts;
  const adopted = facts?.claim?.clusterId === clusterId ? undefined : facts?.k3s;
  const inherited = Object.keys(cluster.manifests).filter((name) =>
    adopted ? !(name in adopted.manifests) : state.inherited?.includes(name),
  );
  const own = Object.entries(cluster.manifests).filter(([name]) => !inherited.includes(name));
  const manifests = { ...Object.fromEntries(own), ...retiredManifests(situation) };
  return { ...situation, cluster: { ...cluster, manifests, ...(inherited.length > 0 && { inherited }) } };
}
