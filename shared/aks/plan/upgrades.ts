// Which versions the control plane and the pools move to. None ever moves down.
import { invalidAt, warningAt } from '../../document/findings';
import type { Path } from '../../errors';
import { someOf } from '../../lists';
import type { Pool } from '../pools';
import type { LiveCluster, LivePool } from '../resources';
import type { AksSpec } from '../schema';
import { compareVersions, MAX_POOL_LAG, minorsBetween, nextMinor } from '../versions';
import type { Draft } from './draft';

const CONTROL_PLANE: Path = ['spec', 'kubernetes_version'];

export interface Versions {
  /** What the control plane will run. Unset where Azure chooses. */
  controlPlane?: string;
  /** What it runs now, unless it is made anew. A pool may have that version though it is no longer offered. */
  current?: string;
  /** Set if this plan upgrades it. */
  upgradeTo?: string;
  /** Azure upgrades the cluster by itself. */
  automatic: boolean;
}

export function versionsAtCreation(draft: Draft, spec: AksSpec): Versions {
  const { kubernetes_version: own, orchestrator_version: pool } = spec;
  if (own && pool && compareVersions(own, pool) !== 0) {
    const cause = `a new cluster's default pool must have the control plane's version, ${own}`;
    draft.refusals.push(invalidAt(['spec', 'orchestrator_version'], cause, 'Make the two the same'));
  }
  requireOffered(draft, CONTROL_PLANE, own);
  if (pool !== own) requireOffered(draft, ['spec', 'orchestrator_version'], pool);
  return { controlPlane: own ?? pool, automatic: false };
}

export function versionsOf(draft: Draft, spec: AksSpec, { properties }: LiveCluster): Versions {
  const { currentKubernetesVersion: running = '', autoUpgradeProfile, supportPlan } = properties;
  const channels = [spec.automatic_channel_upgrade, autoUpgradeProfile?.upgradeChannel];
  const automatic = channels.some((channel) => ['patch', 'stable', 'rapid'].includes(channel ?? ''));
  const upgradeTo = upgradeFor(draft, CONTROL_PLANE, { running, wanted: spec.kubernetes_version, automatic });
  if (upgradeTo && minorsBetween(running, upgradeTo) > 1 && supportPlan !== 'AKSLongTermSupport') {
    const cause = `AKS upgrades one minor version at a time, and the cluster runs ${running}`;
    draft.refusals.push(invalidAt(CONTROL_PLANE, cause, `Apply ${nextMinor(running)} first`));
  }
  return { controlPlane: upgradeTo ?? running, current: running, upgradeTo, automatic };
}

/** The version that a pool must be created with or upgraded to, if any. */
export function poolVersionFor(draft: Draft, pool: Pool, versions: Versions, live?: LivePool): string | undefined {
  const { controlPlane, current, upgradeTo, automatic } = versions;
  const [path, wanted] = [[...pool.path, 'orchestrator_version'], pool.orchestrator_version];
  const running = live?.properties.currentOrchestratorVersion;
  if (wanted && controlPlane && compareVersions(wanted, controlPlane) > 0) {
    draft.refusals.push(
      invalidAt(path, `is newer than the control plane's ${controlPlane}`, 'Raise kubernetes_version too'),
    );
  }
  if (!running) return requireOffered(draft, path, wanted, current);
  if (upgradeTo && minorsBetween(running, upgradeTo) > MAX_POOL_LAG) {
    const cause = `pool ${pool.name} runs ${running}, and may be at most ${MAX_POOL_LAG} minor versions behind`;
    draft.refusals.push(invalidAt(CONTROL_PLANE, cause, 'Raise its orchestrator_version first'));
  }
  if (wanted) return upgradeFor(draft, path, { running, wanted, automatic, current });
  // An upgrade that was recorded may have been refused, and given up since.
  const followed = upgradeTo ?? draft.state.upgradedTo;
  const follows = followed && controlPlane && compareVersions(followed, controlPlane) <= 0;
  return follows && compareVersions(running, followed) < 0 ? followed : undefined;
}

function upgradeFor(
  draft: Draft,
  path: Path,
  { running, wanted, automatic, current }: { running: string; wanted?: string } & Versions,
): string | undefined {
  if (!wanted || compareVersions(running, wanted) === 0) return undefined;
  if (compareVersions(running, wanted) < 0) return requireOffered(draft, path, wanted, current);
  if (automatic || minorsBetween(wanted, running) === 0)
    draft.notes.push(warningAt(path, `${running} is running, and stays.`));
  else
    draft.refusals.push(
      invalidAt(path, `${running} is running, and AKS cannot go back to ${wanted}`, `Set it to ${running}`),
    );
  return undefined;
}

function requireOffered(draft: Draft, path: Path, version?: string, current?: string): string | undefined {
  const { versions, location } = draft.seen;
  if (version && versions && !versions.includes(version) && version !== current) {
    const near = versions.filter((other) => minorsBetween(other, version) === 0);
    const choices = near.length > 0 ? near : versions.filter((other) => other.split('.').length === 2);
    draft.refusals.push(
      invalidAt(path, `Azure does not offer ${version} in ${location}`, `Use one of ${someOf(choices, 12)}`),
    );
  }
  return version;
}
