// Whether the service can use the cluster's own API, where the plan needs it.
import { GarboardError } from '../../../shared/errors';
import type { ApplyPlan } from '../../../shared/yandex/plan/plan';
import { accessOf, recordOf } from '../../../shared/yandex/state';
import type { Flow } from '../run';
import type { Site } from './site';

const WAY_IN = 'Garboard needs a route to it, and the role k8s.cluster-api.cluster-admin';

/** Notes for the plan. A drain that cannot happen is refused now, before a substitute is made. */
export function* checkReach(
  { run, task, provider }: Site,
  { cluster: { kept, wanted }, groups }: ApplyPlan,
): Flow<string[]> {
  const deploys = ['secrets', 'manifests', 'apps'].some((key) => key in task.document);
  const access = kept && accessOf(provider, recordOf(kept));
  if (!access) {
    const note = 'the API will have no public address, so apps can be deployed only by a Garboard inside its network';
    return deploys && wanted.master_public_ip === false ? [note] : [];
  }
  const undrainable = groups.retired.find((group) => !group.scalePolicy?.fixedScale);
  if (!undrainable && !(deploys && wanted.master_public_ip === false)) return [];

  const { obstacle } = yield* run.activity.probeApi({ access });
  if (!obstacle) return [];
  const cause = `the API at ${access.server} is out of reach (${obstacle})`;
  if (!undrainable) return [`${cause}, so nothing can be deployed. ${WAY_IN}`];
  throw new GarboardError({
    code: 'api-unreachable',
    subject: `node group ${undrainable.name}`,
    cause: `an autoscaled group is drained through Kubernetes, and ${cause}`,
    remedy: `${WAY_IN}. Or drain and delete the group yourself, and apply again.`,
  });
}
