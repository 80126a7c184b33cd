// Whether the service can use the cluster's own API, where the plan needs it.
import { GarboardError } from '../../../shared/errors';
import type { ClusterAccess } from '../../../shared/kubernetes/access';
import type { ApplyPlan } from '../../../shared/yandex/plan/plan';
import type { YandexDocument } from '../../../shared/yandex/schema';
import type { Flow, Run } from '../run';

/** Of a cluster that exists, the plan of its workloads says so. */
export function reachNotes(
  { secrets, manifests, apps }: YandexDocument,
  { cluster: { kept, wanted } }: ApplyPlan,
): string[] {
  if (kept || wanted.master_public_ip !== false || !(secrets ?? manifests ?? apps)) return [];
  return ['the API will be out of reach from outside its network, so only a Garboard inside it can deploy apps'];
}

/** A drain that cannot happen is refused now, before a substitute is made. */
export function* requireDrainable(run: Run, { groups }: ApplyPlan, access?: ClusterAccess): Flow {
  const autoscaled = groups.retired.find((group) => !group.scalePolicy?.fixedScale);
  if (!autoscaled || !access) return;
  const { obstacle } = yield* run.activity.probeApi({ access });
  if (!obstacle) return;
  throw new GarboardError({
    code: 'api-unreachable',
    subject: `node group ${autoscaled.name}`,
    cause: `an autoscaled group is drained through the Kubernetes API, which is out of reach (${obstacle})`,
    remedy:
      'Give Garboard a route to it and the role k8s.cluster-api.cluster-admin, or drain and delete the group yourself.',
  });
}
