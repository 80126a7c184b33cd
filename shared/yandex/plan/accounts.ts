// Which service accounts to make, keep and delete, and which roles to grant and revoke.
import { sameJson } from '../../json';
import { accountNames, neededGrants } from '../accounts';
import { markOf } from '../mark';
import type { ServiceAccount } from '../messages';
import type { Grant } from '../state';
import type { Report, Situation } from './situation';

export interface AccountsPlan {
  /** Those of the document's names that exist. */
  existing: ServiceAccount[];
  create: string[];
  /** Made by the Garboard that had the cluster before it was adopted. */
  reclaim: ServiceAccount[];
  borrowed: string[];
  /** Every role that Garboard answers for once the plan is carried out. */
  grants: Grant[];
  grant: Grant[];
}

export interface AccountsCleanup {
  revoke: Grant[];
  remove: ServiceAccount[];
}

export function planAccounts(situation: Situation, keyId: string | undefined, report: Report): AccountsPlan {
  const { document, state, observed, mark } = situation;
  const { cluster } = observed;
  const names = accountNames(document.spec);
  const existing = observed.accounts.filter(({ name }) => names.includes(name));
  const create = names.filter((name) => !existing.some((account) => account.name === name));
  const formerMark = cluster && markOf(cluster);
  const others = existing.filter((account) => markOf(account) !== mark);
  const reclaim = others.filter((account) => formerMark && markOf(account) === formerMark);
  const foreign = others.filter((account) => !reclaim.includes(account));
  const usable = [cluster?.serviceAccountId, cluster?.nodeServiceAccountId, ...(state.borrowed ?? [])];

  for (const { id, name } of foreign.filter(({ id }) => !usable.includes(id))) {
    report.refusals.push({
      code: 'not-ours',
      subject: `service account ${name}`,
      cause: 'it exists, and Garboard did not make it for this cluster',
      remedy: `Choose another name, or use it as it is by its id, ${id}.`,
    });
  }
  const grants = neededGrants(document.spec, keyId).filter(
    ({ account }) => !foreign.some(({ name }) => name === account),
  );
  const grant = without(grants, observed.grants);
  report.changes.push(
    ...create.map((name) => ({ action: 'create', resource: 'service account', name }) as const),
    ...reclaim.map(
      ({ name }) => ({ action: 'adopt', resource: 'service account', name, needsApproval: true }) as const,
    ),
    ...grant.map((one) => ({ action: 'create', resource: 'role', name: describeGrant(one) }) as const),
  );
  return { existing, create, reclaim, borrowed: foreign.map(({ id }) => id), grants, grant };
}

/** What to take away once the cluster needs only the `kept` accounts, by id or by name, and grants. */
export function planCleanup(
  { state, observed, mark }: Situation,
  kept: { ids: string[]; names: string[]; grants: Grant[] },
  report: Report,
): AccountsCleanup {
  const own = observed.accounts.filter((account) => markOf(account) === mark);
  const named = own.filter(({ name }) => kept.names.includes(name));
  const remove = own.filter((account) => {
    if (named.includes(account) || kept.ids.includes(account.id)) return false;
    const user = observed.neighbours.find(({ accounts }) => accounts.includes(account.id));
    if (user) report.notes.push(`service account ${account.name} stays, with its roles: cluster ${user.name} uses it`);
    return !user;
  });
  const revoke = without(state.grants ?? [], kept.grants).filter(
    (grant) => [...named, ...remove].some(({ name }) => name === grant.account) && includes(observed.grants, grant),
  );
  report.changes.push(
    ...revoke.map((one) => ({ action: 'delete', resource: 'role', name: describeGrant(one) }) as const),
    ...remove.map(({ name }) => ({
      ...({ action: 'delete', resource: 'service account', name, needsApproval: true } as const),
      effects: ['its keys, and any role that others gave it, go with it'],
    })),
  );
  return { revoke, remove };
}

export function without(grants: Grant[], others: Grant[]): Grant[] {
  return grants.filter((grant) => !includes(others, grant));
}

export function includes(grants: Grant[], grant: Grant): boolean {
  return grants.some((other) => sameJson(other, grant));
}

function describeGrant({ account, role, on, resource }: Grant): string {
  return `${role} of ${account} on ${on} ${resource}`;
}
