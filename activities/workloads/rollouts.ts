// Watches the rollouts of any number of apps, with one watch for each namespace.
import { type Deployment, type Rollout, rolloutOf, type Surroundings } from '../../shared/app/rollout';
import { progressOf } from '../../shared/progress';
import type { AppRecord } from '../../shared/workloads/record';
import { apiPath, type Collection, type KubernetesClient } from '../kubernetes/client';
import { ignoring } from '../kubernetes/errors';
import { watchUntil } from '../kubernetes/wait';

type Target = AppRecord['target'];

/** In the order of `targets`. Where the API did not answer, there are no counts. */
export async function watchRollouts(
  client: KubernetesClient,
  targets: Target[],
  waitMs: number,
): Promise<Partial<Rollout>[]> {
  const namespaces = [...new Set(targets.map(({ namespace }) => namespace))];
  const labelled = (namespace: string, root: string, plural: string, among = targets): Collection => ({
    path: root + apiPath`/namespaces/${namespace}/${plural}`,
    labelSelector: `app in (${among.flatMap((it) => (it.namespace === namespace ? it.name : [])).join()})`,
  });

  let deployments: (Deployment | undefined)[] | undefined;
  const { waitingFor } = await watchUntil<Deployment[]>(
    { client, subjects: ['api'], waitMs },
    namespaces.map((namespace) => labelled(namespace, '/apis/apps/v1', 'deployments')),
    (lists) => {
      deployments = targets.map(({ name, namespace }) =>
        lists[namespaces.indexOf(namespace)]?.find((it) => it.metadata.name === name),
      );
      return progressOf([['rollouts', deployments.map((it) => rolloutOf(it).waitingFor).find(Boolean)]]);
    },
  );
  if (waitingFor.api || !deployments) return targets.map(() => ({ waitingFor: waitingFor.api }));

  const seen = deployments;
  const late = targets.filter((_target, index) => rolloutOf(seen[index]).waitingFor);
  const list = async <T>(collection: Collection): Promise<T[]> =>
    (await client.list<T>(collection).catch(ignoring(403)))?.items ?? [];
  const lookAround = async (namespace: string): Promise<[string, Surroundings]> => {
    const events = {
      path: apiPath`/api/v1/namespaces/${namespace}/events`,
      fieldSelector: 'type=Warning,involvedObject.kind=Pod',
    };
    const [replicaSets, pods, warnings] = await Promise.all([
      list<Surroundings['replicaSets'][number]>(labelled(namespace, '/apis/apps/v1', 'replicasets', late)),
      list<Surroundings['pods'][number]>(labelled(namespace, '/api/v1', 'pods', late)),
      list<Surroundings['warnings'][number]>(events),
    ]);
    return [namespace, { replicaSets, pods, warnings }];
  };
  const surroundings = new Map(await Promise.all([...new Set(late.map(({ namespace }) => namespace))].map(lookAround)));
  return targets.map(({ namespace }, index) => rolloutOf(seen[index], surroundings.get(namespace)));
}
