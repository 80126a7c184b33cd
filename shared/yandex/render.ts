import { accountIds, accountNames, changeGrants, createAccount, neededGrants } from './accounts';
import { createCluster, wantedCluster } from './cluster-settings';
import { createGroup, wantedGroup } from './group-settings';
import { MARK_TO_BE } from './mark';
import type { Write } from './messages';
import type { YandexDocument } from './schema';

/** What a first apply sends, in order. Ids that do not exist yet are in parentheses. */
export function renderRequests(document: YandexDocument): { requests: { resource: string; body: object }[] } {
  const { spec } = document;
  const cluster = wantedCluster(document, accountIds(spec, []), MARK_TO_BE);
  const writes: [string, Write][] = [
    ...accountNames(spec).map((name): [string, Write] => [
      `service account ${name}`,
      createAccount(spec.folder_id, name, cluster.name, MARK_TO_BE),
    ]),
    ...changeGrants('ADD', neededGrants(spec, spec.kms_provider_key_id), []),
    [`cluster ${cluster.name}`, createCluster(cluster)],
    ...Object.keys(spec.node_groups ?? {}).map((name): [string, Write] => [
      `node group ${name}`,
      createGroup(`(id of ${cluster.name})`, wantedGroup(spec, name, MARK_TO_BE)),
    ]),
  ];
  return { requests: writes.map(([resource, { body }]) => ({ resource, body })) };
}
