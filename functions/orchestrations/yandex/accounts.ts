import { changeGrants, createAccount, markAccount } from '../../../shared/yandex/accounts';
import { clusterName } from '../../../shared/yandex/cluster-settings';
import type { ServiceAccount } from '../../../shared/yandex/messages';
import type { AccountsCleanup, AccountsPlan } from '../../../shared/yandex/plan/accounts';
import type { Flow } from '../run';
import type { Site } from './site';

/** Gives back the accounts that the document names, all of which then exist and hold their roles. */
export function* provideAccounts(
  site: Site,
  { existing, create, reclaim, grant }: AccountsPlan,
): Flow<ServiceAccount[]> {
  const { document } = site.task;
  for (const account of reclaim)
    yield* site.write(`service account ${account.name}`, 'adopt', markAccount(account, site.mark));
  for (const name of create) {
    const write = createAccount(document.spec.folder_id, name, clusterName(document), site.mark);
    yield* site.write(`service account ${name}`, 'create', write);
  }
  const { accounts } = create.length > 0 ? yield* site.observe() : { accounts: existing };
  for (const [subject, write] of changeGrants('ADD', grant, accounts)) yield* site.write(subject, 'grant roles', write);
  return accounts;
}

export function* cleanUpAccounts(site: Site, { revoke, remove }: AccountsCleanup, accounts: ServiceAccount[]): Flow {
  for (const [subject, write] of changeGrants('REMOVE', revoke, accounts))
    yield* site.write(subject, 'revoke roles', write);
  for (const { id, name } of remove) {
    const body = { serviceAccountId: id };
    yield* site.write(`service account ${name}`, 'delete', { service: 'serviceAccount', method: 'delete', body });
  }
}
