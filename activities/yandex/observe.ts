// Reads what exists of a cluster. It changes nothing.
import { sortedSet } from '../../shared/lists';
import { resourcesOf } from '../../shared/yandex/accounts';
import { markOf } from '../../shared/yandex/mark';
import type { AccessBinding, Cluster, ServiceAccount } from '../../shared/yandex/messages';
import type { Grant, Observed, YandexState } from '../../shared/yandex/state';
import type { YandexClient } from './client';
import { ifAbsent } from './errors';

export interface Search {
  mark: string;
  state: Partial<YandexState>;
  /** Where the document wants the cluster, and under which name. */
  folder: string;
  name: string;
  accountNames: string[];
  /** The grants that the document needs. */
  grants: Grant[];
  namesVersion: boolean;
}

export async function observe(client: YandexClient, search: Search): Promise<Observed> {
  const { mark, state, folder, name } = search;
  const folders = sortedSet([folder, ...(state.folders ?? [])]);
  const inFolders = async <T>(list: (folder: string) => Promise<T[]>): Promise<T[]> =>
    (await Promise.all(folders.map(list))).flat();
  // With accounts given by id, Garboard needs no right to read accounts or roles.
  const hasAccounts = search.accountNames.length > 0 || Boolean(state.grants?.length);
  const [clusters, groups, listed] = await Promise.all([
    inFolders((id) => client.clusters(id)),
    inFolders((id) => client.groups(id)),
    hasAccounts ? inFolders((id) => client.accounts(id)) : [],
  ]);
  const cluster =
    clusters.find((one) => markOf(one) === mark) ??
    clusters.find(({ id }) => id === state.cluster?.id) ??
    clusters.find((one) => one.name === name && one.folderId === folder);
  const groupsOf = ({ id }: Cluster): Observed['groups'] => groups.filter(({ clusterId }) => clusterId === id);

  const inUse = [...(cluster ? accountsOf(cluster) : []), ...(state.borrowed ?? [])];
  const elsewhere = await unlisted(client, search.accountNames, listed, inUse);
  const accounts = [...listed, ...elsewhere].filter(
    (one) => markOf(one) === mark || search.accountNames.includes(one.name),
  );
  const [grants, versions] = await Promise.all([
    grantsOf(client, accounts, [...search.grants, ...(state.grants ?? [])]),
    search.namesVersion ? offeredVersions(client) : undefined,
  ]);
  const neighbours = clusters
    .filter((one) => one !== cluster)
    .map((one) => ({
      name: one.name,
      folder: one.folderId,
      accounts: accountsOf(one),
      groups: groupsOf(one).map(({ name }) => name),
    }));
  return { cluster, groups: cluster ? groupsOf(cluster) : [], accounts, grants, neighbours, versions };
}

function accountsOf({ serviceAccountId, nodeServiceAccountId }: Cluster): string[] {
  return [serviceAccountId, nodeServiceAccountId];
}

/** The Terraform module made its accounts in the provider's default folder, which need not be the cluster's. */
async function unlisted(
  client: YandexClient,
  names: string[],
  listed: ServiceAccount[],
  ids: string[],
): Promise<ServiceAccount[]> {
  if (names.every((name) => listed.some((account) => account.name === name))) return [];
  const read = (serviceAccountId: string): Promise<ServiceAccount | undefined> =>
    client
      .call<ServiceAccount>(`service account ${serviceAccountId}`, 'serviceAccount.get', { serviceAccountId })
      .catch(ifAbsent);
  const missing = sortedSet(ids).filter((id) => !listed.some((account) => account.id === id));
  return (await Promise.all(missing.map(read))).filter((account) => account !== undefined);
}

/** Also reads for accounts yet to be made: a grant on record that cannot be read would block every later plan. */
async function grantsOf(client: YandexClient, accounts: ServiceAccount[], grants: Grant[]): Promise<Grant[]> {
  const names = new Map(accounts.filter(markOf).map(({ id, name }) => [id, name]));
  const ofInterest = grants.filter(({ account }) => !accounts.some((one) => one.name === account && !markOf(one)));
  const lists = resourcesOf(ofInterest).map(async ({ on, resource }) => {
    const bindings = await client
      .list<AccessBinding>(`roles on ${on} ${resource}`, `${on}.listAccessBindings`, 'accessBindings', {
        resourceId: resource,
      })
      .catch(ifAbsent);
    return (bindings ?? []).flatMap(({ roleId: role, subject }) => {
      const account = names.get(subject.id);
      return account ? [{ account, role, on, resource }] : [];
    });
  });
  return (await Promise.all(lists)).flat();
}

async function offeredVersions(client: YandexClient): Promise<Record<string, string[]>> {
  type Offer = { availableVersions: { releaseChannel: string; versions: string[] }[] };
  const { availableVersions } = await client.call<Offer>('Kubernetes versions', 'version.list', {});
  return Object.fromEntries(availableVersions.map(({ releaseChannel, versions }) => [releaseChannel, versions]));
}
