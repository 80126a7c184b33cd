// From what is wanted, recorded and observed to what must be done.
import type { Change } from '../../api';
import { refuseAll } from '../../errors';
import { mapStrings } from '../../json';
import { byName } from '../../lists';
import { accountNames } from '../accounts';
import { MARK_TO_BE, markOf } from '../mark';
import type { Cluster } from '../messages';
import { isOwnCluster } from '../state';
import { versionToRun } from '../version';
import { planAccounts, planCleanup, type AccountsCleanup, type AccountsPlan } from './accounts';
import { LOSSES, planCluster, type ClusterPlan } from './cluster';
import { planGroups, type GroupsPlan } from './groups';
import { Report, type Situation } from './situation';

interface Described {
  changes: Change[];
  notes: string[];
}

export interface ApplyPlan extends Described {
  accounts: AccountsPlan;
  cluster: ClusterPlan;
  groups: GroupsPlan;
  cleanup: AccountsCleanup;
}

export interface DestroyPlan extends Described {
  cluster?: Cluster;
  cleanup: AccountsCleanup;
}

export function planApply(situation: Situation): ApplyPlan {
  const [ofCluster, report] = [new Report(), new Report()];
  const cluster = planCluster(situation, ofCluster);
  const { wanted } = cluster;
  // Accounts follow from the cluster's plan, but come first.
  const accounts = planAccounts(situation, wanted.kms_provider_key_id, report);
  const groups = planGroups(situation, cluster, ofCluster);
  const ids = [wanted.service_account_id, wanted.node_service_account_id];
  const kept = { ids, names: accountNames(situation.document.spec), grants: accounts.grants };
  const cleanup = planCleanup(situation, kept, ofCluster);
  checkOffered(situation, cluster, report);

  // Until a cluster has a record, each plan has another mark, which must not change its digest.
  const changes = mapStrings([...report.changes, ...ofCluster.changes], (text) =>
    text === situation.mark ? MARK_TO_BE : text,
  );
  if (cluster.kept?.status === 'STOPPED') checkStopped(cluster.kept, changes, report);
  const refusals = [...ofCluster.refusals, ...report.refusals];
  refuseAll(refusals, { code: 'refused', subject: situation.document.name, cause: 'nothing was changed, because' });
  return { changes, notes: [...ofCluster.notes, ...report.notes], accounts, cluster, groups, cleanup };
}

export function planDestroy(situation: Situation): DestroyPlan {
  const { observed, state, mark } = situation;
  const report = new Report();
  const { cluster: found } = observed;
  const cluster = found && isOwnCluster(found, mark, state.cluster?.id) ? found : undefined;
  if (cluster) {
    for (const group of observed.groups) {
      const effects = markOf(group) === mark ? [] : ['Garboard did not make it, but no group outlives its cluster'];
      report.changes.push({ action: 'delete', resource: 'node group', name: group.name, effects, needsApproval: true });
    }
    report.changes.push({
      action: 'delete',
      resource: 'cluster',
      name: cluster.name,
      effects: LOSSES,
      needsApproval: true,
    });
  } else if (found) {
    report.notes.push(`cluster ${found.name} does not carry this record's mark, so it stays`);
  }
  const ids = found && !cluster ? [found.serviceAccountId, found.nodeServiceAccountId] : [];
  const cleanup = planCleanup(situation, { ids, names: [], grants: [] }, report);
  return { changes: report.changes, notes: report.notes, cluster, cleanup };
}

function checkOffered({ document, observed }: Situation, { wanted, kept }: ClusterPlan, report: Report): void {
  const { release_channel: channel = '' } = wanted;
  const offered = observed.versions?.[channel];
  const check = (subject: string, input: string, asked?: string, running?: string): void => {
    const version = versionToRun(asked, running);
    if (!version || !offered || offered.includes(version) || version === running) return;
    const cause = `the ${channel} channel does not offer ${version}`;
    const remedy = `Give ${input} one of ${offered.join(', ')}.`;
    report.refusals.push({ code: 'unknown-version', subject, cause, remedy });
  };
  check(`cluster ${wanted.name}`, 'master_version', wanted.master_version, kept?.master?.versionInfo?.currentVersion);
  const groups = byName(kept ? observed.groups : []);
  for (const [name, { version }] of Object.entries(document.spec.node_groups ?? {}))
    check(`node group ${name}`, 'its version', version, groups.get(name)?.versionInfo?.currentVersion);
}

function checkStopped({ id, name }: Cluster, changes: Change[], report: Report): void {
  const remedy = `Start it: yc managed-kubernetes cluster start --id ${id}`;
  if (changes.length === 0) report.notes.push(`cluster ${name} is stopped. ${remedy}`);
  else report.refusals.push({ code: 'stopped', subject: `cluster ${name}`, cause: 'it is stopped', remedy });
}
