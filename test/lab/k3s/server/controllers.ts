// What k3s does to Nodes and etcd's members. Only the server that leads etcd acts.
import { Client, tolerate, watchNodes } from '../http';
import { every, light, log, retry } from '../system';
import { passwordSecretOf } from './admission';
import { addressOf, type Etcd, type Member } from './etcd';
import type { Settings } from './settings';

const annotation = {
  name: 'etcd.k3s.cattle.io/node-name',
  address: 'etcd.k3s.cattle.io/node-address',
  remove: 'etcd.k3s.cattle.io/remove',
  removed: 'etcd.k3s.cattle.io/removed-node-name',
};
const etcdRole = 'node-role.kubernetes.io/etcd';
const finalizer = 'wrangler.cattle.io/managed-etcd-controller';

const pathOf = (node: any): string => `/api/v1/nodes/${node.metadata.name}`;
const conditionOf = (node: any, type: string): any =>
  node.status.conditions?.find((condition: any) => condition.type === type);

async function setCondition(
  api: Client,
  node: any,
  type: string,
  status: string,
  reason: string,
  message: string,
): Promise<void> {
  if (conditionOf(node, type)?.reason === reason) return;
  const conditions = [{ type, status, reason, message, lastHeartbeatTime: new Date(), lastTransitionTime: new Date() }];
  await api.patch(`${pathOf(node)}/status`, { status: { conditions } }, 'strategic-merge');
}

export async function labelServer(api: Client, { node }: Settings, etcd: Etcd): Promise<void> {
  const labels = { 'node-role.kubernetes.io/control-plane': 'true', ...(etcd.embedded && { [etcdRole]: 'true' }) };
  const member = {
    annotations: { [annotation.name]: etcd.name, [annotation.address]: node.ips[0] },
    finalizers: [finalizer],
  };
  const metadata = { labels, ...(etcd.embedded && member) };
  await retry(200, () => api.patch(`/api/v1/nodes/${node.name}`, { metadata }, 'strategic-merge'));
}

export function startControllers(api: Client, etcd: Etcd): void {
  let leading = false;
  const nodes = watchNodes(api, (node, type) => {
    if (type !== 'DELETED' || !leading) return;
    void retry(500, () => api.call('DELETE', passwordSecretOf(node.metadata.name)).catch(tolerate(404)));
  });

  const clients = new Map<string, Client>();
  async function isHealthy({ clientURLs: [url] = [] }: Member): Promise<boolean> {
    if (!url) return false;
    if (!clients.has(url)) clients.set(url, new Client(url, { timeout: 3000 }));
    return clients
      .get(url)!
      .post('/v3/maintenance/status')
      .then(
        ({ leader }) => !!leader,
        () => false,
      );
  }

  async function tend(node: any, members: Member[]): Promise<unknown> {
    const { annotations = {}, deletionTimestamp, finalizers = [] } = node.metadata;
    const [name, removed] = [annotations[annotation.name], annotations[annotation.removed]];
    const member = members.find(
      (member) => member.name === name && addressOf(member) === annotations[annotation.address],
    );
    const annotate = (annotations: object): Promise<unknown> => api.patch(pathOf(node), { metadata: { annotations } });

    if (removed && name && removed !== name) return annotate({ [annotation.removed]: null, [annotation.remove]: null });
    const asked = name && !removed && annotations[annotation.remove]?.toLowerCase() === 'true';
    if (member && (asked || deletionTimestamp)) {
      log('info', `Removing name=${member.name} id=${member.ID} from etcd`);
      await etcd.call('cluster/member/remove', { ID: member.ID });
    }
    if (deletionTimestamp)
      return api.patch(pathOf(node), {
        metadata: { finalizers: finalizers.filter((other: string) => other !== finalizer) },
      });
    if (asked) return annotate({ [annotation.removed]: name, [annotation.name]: null, [annotation.address]: null });

    const voter = (status: string, reason: string, message: string): Promise<void> =>
      setCondition(api, node, 'EtcdIsVoter', status, reason, message);
    if (!member) return voter('False', 'NotAMember', 'Node is not a member of the etcd cluster');
    if (member.isLearner)
      return voter('False', 'MemberIsLearner', 'Node has not been promoted to voting member of the etcd cluster');
    if (!(await isHealthy(member))) return voter('False', 'Unhealthy', 'Node is unhealthy');
    return voter('True', 'MemberNotLearner', 'Node is a voting member of the etcd cluster');
  }

  const busy = new Set<string>();
  every(500, async () => {
    leading = await etcd.isLeader().catch(() => false);
    if (!leading || !etcd.embedded) return;
    // Nodes first: a member list older than its Node would make a new member look like none.
    const servers = [...nodes.values()].filter(
      ({ metadata }) => metadata.labels?.[etcdRole] && !busy.has(metadata.name),
    );
    const members = await etcd.members();
    for (const node of servers) {
      busy.add(node.metadata.name);
      tend(node, members)
        .catch((error) => log('warning', `Failed to sync etcd member ${node.metadata.name}: ${error.message}`))
        .finally(() => busy.delete(node.metadata.name));
    }
  });
  if (light) watchHeartbeats(api, nodes, () => leading);
}

/** Runs from etcd's start, since a learner needs no API server. */
export function promoteLearners(etcd: Etcd): void {
  const seenAt = new Map<string, number>();
  every(400, async () => {
    const learner = (await etcd.members()).find(({ isLearner }) => isLearner);
    if (!learner || !(await etcd.isLeader())) return;
    if (!seenAt.has(learner.ID)) seenAt.set(learner.ID, Date.now());
    const stalled = Date.now() - seenAt.get(learner.ID)! > 300_000;
    // One that has not started has no name yet.
    if (stalled || learner.name)
      await etcd.call(`cluster/member/${stalled ? 'remove' : 'promote'}`, { ID: learner.ID });
  });
}

/** Does for a light lab what the controller manager does for a silent node. */
function watchHeartbeats(api: Client, nodes: Map<string, any>, isLeading: () => boolean): void {
  const startedAt = Date.now();
  every(5000, async () => {
    if (!isLeading()) return;
    const { items } = await api.get('/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases');
    for (const { metadata, spec } of items) {
      const node = nodes.get(metadata.name);
      if (!node) continue;
      const heardAt = Math.max(
        startedAt,
        Date.parse(spec.renewTime),
        Date.parse(conditionOf(node, 'Ready')?.lastHeartbeatTime) || 0,
      );
      if (Date.now() - heardAt < 40_000) continue;
      await setCondition(api, node, 'Ready', 'Unknown', 'NodeStatusUnknown', 'Kubelet stopped posting node status.');
    }
  });
}
