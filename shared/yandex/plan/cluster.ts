// What becomes of the control plane.
import type { Change, FieldChange } from '../../api';
import { accountIds } from '../accounts';
import { CLUSTER_PATHS, liveCluster, wantedCluster, type ClusterSettings } from '../cluster-settings';
import { markOf } from '../mark';
import type { Cluster } from '../messages';
import { compare } from '../settings';
import { isOwnCluster } from '../state';
import { isNewer, minorOf } from '../version';
import { ADOPT, type Report, type Situation } from './situation';

export interface ClusterPlan {
  wanted: ClusterSettings;
  /** The cluster that stays. Without one, a new one is made. */
  kept?: Cluster;
  /** The mask that updates it. */
  paths: string[];
  /** The cluster that must go first. */
  replaced?: Cluster;
}

export const LOSSES = [
  'every node, workload and Kubernetes object in it is lost',
  'disks and load balancers that Kubernetes made may stay in the folder, and are still billed',
];

export function planCluster(situation: Situation, report: Report): ClusterPlan {
  const { document, state, observed, mark } = situation;
  const { cluster } = observed;
  const accounts = accountIds(document.spec, observed.accounts);
  const fresh = wantedCluster(document, accounts, mark);
  const about = { resource: 'cluster', name: fresh.name };
  checkNameIsFree(situation, fresh, report);
  if (!cluster) {
    if (state.cluster) report.notes.push(`cluster ${state.cluster.id} is gone from Yandex Cloud, so a new one is made`);
    report.changes.push({ action: 'create', ...about });
    return { wanted: fresh, paths: [] };
  }

  const live = liveCluster(cluster);
  const wanted = wantedCluster(document, accounts, mark, live);
  const { fields, fixed, paths } = compare(live, wanted, CLUSTER_PATHS);
  const own = isOwnCluster(cluster, mark, state.cluster?.id);
  if (own && fixed.length > 0) {
    report.changes.push(replacement(situation, about, fixed, compare(live, fresh, CLUSTER_PATHS).fields));
    return { wanted: fresh, paths: [], replaced: cluster };
  }

  checkVersion(situation, live, report);
  if (own && fields.length > 0) {
    const down = paths.includes(CLUSTER_PATHS.master_version ?? '') && live.master_locations.length === 1;
    const effects = down ? ['the API is down while the zonal master is upgraded'] : undefined;
    report.changes.push({ action: 'update', ...about, fields, effects });
  }
  if (!own) planAdoption(situation, cluster, fields, fixed, report);
  return { wanted, kept: cluster, paths };
}

/** A version that is lower than the running one is never sent. Where Yandex cannot have raised it, it is an error. */
export function checkNotLowered(
  subject: string,
  { asked, running, autoUpgrade }: { asked?: string; running?: string; autoUpgrade: boolean },
  report: Report,
): void {
  if (!isNewer(running, asked)) return;
  const cause = `it runs ${running}, which is newer than ${asked}, and a version is never lowered`;
  if (autoUpgrade) report.notes.push(`${subject}: ${cause}`);
  else report.refusals.push({ code: 'downgrade', subject, cause, remedy: `Give "${running}".` });
}

function replacement(
  { observed }: Situation,
  about: Pick<Change, 'resource' | 'name'>,
  fixed: FieldChange[],
  fields: FieldChange[],
): Change {
  const why = `only a new cluster can have another ${fixed.map(({ path }) => path).join(', ')}`;
  const groups = observed.groups.map(({ name }) => `node group ${name} is deleted with the old cluster`);
  return { action: 'replace', ...about, fields, effects: [why, ...LOSSES, ...groups], needsApproval: true };
}

function planAdoption(
  { document }: Situation,
  cluster: Cluster,
  fields: FieldChange[],
  fixed: FieldChange[],
  report: Report,
): void {
  const subject = `cluster ${cluster.name}`;
  const claimed = markOf(cluster) !== undefined;
  if (!document.adopt) {
    const cause = `it exists, and ${claimed ? 'another Garboard record has claimed it' : 'Garboard did not make it'}`;
    report.refusals.push({ code: 'not-ours', subject, cause, remedy: ADOPT });
    return;
  }
  for (const { path, from, to } of fixed) {
    const cause = `its ${path} is ${JSON.stringify(from)}, not ${JSON.stringify(to)}, and cannot change`;
    report.refusals.push({ code: 'cannot-adopt', subject, cause, remedy: 'Adopt it with the value that it has.' });
  }
  const effects = [`destroy will delete it (${cluster.id})`, ...(claimed ? ['another Garboard record loses it'] : [])];
  report.changes.push({
    action: 'adopt',
    resource: 'cluster',
    name: cluster.name,
    fields,
    effects,
    needsApproval: true,
  });
}

/** A replacement would otherwise learn of it only once the old cluster is gone. */
function checkNameIsFree({ observed }: Situation, wanted: ClusterSettings, report: Report): void {
  if (!observed.neighbours.some(({ name, folder }) => name === wanted.name && folder === wanted.folder_id)) return;
  report.refusals.push({
    code: 'name-taken',
    subject: `cluster ${wanted.name}`,
    cause: `folder ${wanted.folder_id} has another cluster of that name`,
    remedy: 'Choose another name.',
  });
}

function checkVersion({ document: { spec } }: Situation, live: ClusterSettings, report: Report): void {
  const [subject, asked, running] = [`cluster ${live.name}`, spec.master_version, live.master_version];
  checkNotLowered(subject, { asked, running, autoUpgrade: live.master_auto_upgrade }, report);
  if (!asked || !running || minorOf(asked) <= minorOf(running) + 1) return;
  report.refusals.push({
    code: 'version-skip',
    subject,
    cause: `it runs ${running}, and a master rises by one minor version at a time`,
    remedy: `Apply "1.${minorOf(running) + 1}" first.`,
  });
}
