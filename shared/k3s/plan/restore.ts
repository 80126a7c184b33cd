// A restore resets one server to a snapshot. The other servers then join it as newcomers, and the agents restart.
import type { Change } from '../../api';
import { GarboardError, refuseAll } from '../../errors';
import { addressOf } from '../../ssh/pins';
import { DEFAULT_FIXED } from '../config';
import { sendsSnapshotsOffHost } from '../snapshots';
import { checkAgainstFixed } from '../validate';
import { isTag } from '../version';
import { assess, type Newcomer } from './assess';
import { changesOfHosts } from './describe';
import { setupOf, type K3sPlan } from './plan';
import { noSuchSnapshot } from './refusals';
import { revise } from './revision';
import type { Situation } from './situation';

export interface RestorePlan extends K3sPlan {
  snapshot: string;
  fromS3: boolean;
}

export function planRestore(situation: Situation, snapshot: string): RestorePlan {
  const { name, cluster, state } = situation;
  const found = assess({ ...situation, live: undefined, credentials: state.credentials });
  const fixed = state.fixed ?? DEFAULT_FIXED;
  const silentServers = found.unreachable.filter(({ node }) => node.role === 'server');
  refuseAll([...silentServers.map(({ failure }) => failure), ...checkAgainstFixed(cluster, fixed)], {
    code: 'refused',
    subject: name,
    cause: 'it cannot be restored onto these hosts',
    remedy: 'Every server must answer. Pass a document (`-f FILE`) that names only those that do, or fresh hosts.',
  });

  const servers: Newcomer[] = [...found.members, ...found.newcomers].filter(({ node }) => node.role === 'server');
  const holder = servers.find(({ facts }) => facts?.data.snapshots.includes(snapshot));
  const anchor = (holder ?? (sendsSnapshotsOffHost(cluster) ? servers[0] : undefined))?.node;
  const absence = 'none of the servers has it, and the document names no S3 bucket';
  if (!anchor) throw new GarboardError(noSuchSnapshot(name, snapshot, absence));

  // The one way back to an older release: its binary, with a snapshot that it took.
  const tag = isTag(cluster.release.version) ? cluster.release.version : state.tag;
  const outline = { fixed, datastore: 'etcd' } as const;
  const members = found.members
    .filter(({ node }) => node.role === 'agent')
    .map((agent) => revise(agent, setupOf(situation, outline, agent.node, anchor), tag ?? '', false));
  const newcomers = [...servers, ...found.newcomers.filter(({ node }) => node.role === 'agent')];
  const inUse = new Set(cluster.nodes.map(({ ssh }) => addressOf(ssh)));
  const departures = found.departures.filter(({ record }) => record && !inUse.has(addressOf(record.ssh)));
  const course = { tag, anchor, founding: false, movesToEtcd: false, live: new Map(), snapshot, fromS3: !holder };
  return { ...found, ...outline, ...course, members, newcomers, departures, returned: [] };
}

export function restoreChanges({ name }: Situation, plan: RestorePlan): Change[] {
  const effects = [
    `${plan.anchor.name} is reset to it, from ${plan.fromS3 ? 'S3' : 'its own disk'}, and the other servers join again`,
    'what was written since is lost to the cluster; each server keeps its old data aside',
    'every node restarts',
  ];
  const fields = [
    { path: 'snapshot', to: plan.snapshot },
    { path: 'version', to: plan.tag },
  ];
  const fresh = plan.newcomers.filter(({ facts }) => !facts?.k3s);
  const departures = plan.departures.map((departure) => ({ ...departure, replacedBecause: undefined }));
  return [
    { action: 'restore', resource: 'cluster', name, fields, effects, needsApproval: true },
    ...changesOfHosts({ ...plan, newcomers: fresh, departures }),
  ];
}
