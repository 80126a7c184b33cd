import { sortedSet } from '../../../shared/lists';
import { accountIds } from '../../../shared/yandex/accounts';
import { createCluster, updateCluster } from '../../../shared/yandex/cluster-settings';
import { markOf } from '../../../shared/yandex/mark';
import type { Cluster, ServiceAccount } from '../../../shared/yandex/messages';
import { includes, without } from '../../../shared/yandex/plan/accounts';
import { planApply, type ApplyPlan } from '../../../shared/yandex/plan/plan';
import { accessOf, outputsOf, recordOf, type Observed, type YandexState } from '../../../shared/yandex/state';
import type { Proposal } from '../kind';
import type { Flow, Run } from '../run';
import { cleanUpAccounts, provideAccounts } from './accounts';
import { deleteCluster } from './destroy';
import { convergeGroups, vanished } from './groups';
import { reachNotes, requireDrainable } from './reach';
import { Site, type YandexTask } from './site';

export function* proposeApply(run: Run, task: YandexTask): Flow<Proposal> {
  const site = new Site(run, task);
  const groups = Object.keys(task.document.spec.node_groups ?? {});
  const observed = yield* task.planOnly ? site.observe() : site.observeSettled(groups);
  const plan = planApply(site.situation(observed));
  const access = accessOf(site.provider, plan.cluster.kept && recordOf(plan.cluster.kept));
  yield* requireDrainable(run, plan, access);
  return {
    changes: plan.changes,
    notes: [...plan.notes, ...reachNotes(task.document, plan)],
    access,
    status: { version: observed.cluster?.master?.versionInfo?.currentVersion },
    *carryOut() {
      yield* recordIntent(site, plan);
      const accounts = yield* provideAccounts(site, plan.accounts);
      if (plan.cluster.replaced) yield* deleteCluster(site, plan.cluster.replaced, observed.groups);
      const cluster = yield* convergeCluster(site, plan, accounts);
      yield* run.save<YandexState>({ state: { cluster: recordOf(cluster) } });
      yield* convergeGroups(site, cluster, plan.groups);
      yield* cleanUpAccounts(site, plan.cleanup, observed.accounts);
      yield* recordResult(site, plan, plan.changes.length > 0 ? yield* site.observe() : observed);
    },
  };
}

function recordIntent({ run, task: { document, state } }: Site, { accounts }: ApplyPlan): Flow {
  return run.save<YandexState>({
    state: {
      folders: sortedSet([...(state.folders ?? []), document.spec.folder_id]),
      grants: [...accounts.grants, ...without(state.grants ?? [], accounts.grants)],
      borrowed: accounts.borrowed,
    },
  });
}

function* convergeCluster(site: Site, plan: ApplyPlan, accounts: ServiceAccount[]): Flow<Cluster> {
  const { kept, paths } = plan.cluster;
  const wanted = { ...plan.cluster.wanted, ...accountIds(site.task.document.spec, accounts) };
  const [subject, afterGrant] = [`cluster ${wanted.name}`, plan.accounts.grant.length > 0];
  if (kept) {
    const options = { cluster: kept, afterGrant };
    if (paths.length > 0) yield* site.write(subject, 'update', updateCluster(kept.id, wanted, paths), options);
    return kept;
  }
  yield* site.write(subject, 'create', createCluster(wanted), { afterGrant });
  const { cluster } = yield* site.observe();
  if (cluster && markOf(cluster) === site.mark) return cluster;
  throw vanished(subject);
}

/** Folders and grants that are gone leave the record, so that nothing has to be able to read them any longer. */
function* recordResult(
  { run, task, mark }: Site,
  plan: ApplyPlan,
  { cluster, groups, accounts, grants }: Observed,
): Flow {
  if (!cluster) throw vanished(`cluster ${plan.cluster.wanted.name}`);
  const own = accounts.filter((account) => markOf(account) === mark);
  const earlier = without(task.state.grants ?? [], plan.accounts.grants);
  yield* run.save<YandexState>({
    state: {
      folders: sortedSet([cluster, ...own].map(({ folderId }) => folderId)),
      grants: [...plan.accounts.grants, ...earlier.filter((grant) => includes(grants, grant))],
      cordoned: null,
    },
    status: { version: cluster.master?.versionInfo?.currentVersion },
    outputs: outputsOf(
      cluster,
      groups.filter((group) => markOf(group) === mark),
    ),
  });
}
