import { unwrap, type Outcome } from '../../../shared/errors';
import type { K3sCredentials } from '../../../shared/k3s/cluster';
import { apiPort, dataDir } from '../../../shared/k3s/config';
import {
  serverWithData,
  targetsOf,
  withCurrentLogins,
  type Sighting,
  type Situation,
  type Target,
  type Wish,
} from '../../../shared/k3s/plan/situation';
import { accessThrough, recordedAccess, recordedNodes } from '../../../shared/k3s/state';
import { isTag } from '../../../shared/k3s/version';
import { keysOf, mergeKeys } from '../../../shared/kubernetes/fields';
import type { FieldKeys, LiveNode } from '../../../shared/kubernetes/node';
import { addressOf, withKeys } from '../../../shared/ssh/pins';
import { sideBySide } from '../fan-out';
import type { ActivityInput, Call, Flow, Run } from '../run';
import { activityCall, workflow } from '../workflow';

/** A plan should not hang on a host or an API that is down: that is an observation too. */
export const BRIEFLY = { attempts: 2 };

export const inspectNode = workflow('inspectNode', (run, input: ActivityInput<'inspectHost'>) =>
  run.step(input.node, 'inspect', run.activity.inspectHost(input, BRIEFLY)),
);

export function inspectionOf({ name, ssh, node }: Target, selinuxWarn: boolean): ActivityInput<'inspectHost'> {
  const setup = { role: node?.role ?? 'agent', config: node?.flags ?? {} };
  return { ssh, node: name, ips: node?.ips ?? [], setup, selinuxWarn, vipInterface: node?.vipInterface };
}

function byAddress(targets: Target[], sightings: Sighting[]): Map<string, Sighting> {
  return new Map(targets.map(({ ssh }, index) => [addressOf(ssh), sightings[index] as Sighting]));
}

/** Looks at every host and at the API at once. A new cluster's CAs are made meanwhile, unless this is only a plan. */
export function* observe(run: Run, wish: Wish, planOnly: boolean): Flow<Situation & { latest?: string }> {
  const { cluster, state } = wish;
  const { tlsFiles, generateCa, token, agentToken, release } = cluster;
  const targets = targetsOf(wish);
  const needsCredentials = !state.credentials && !planOnly;
  const newCredentials = activityCall('createCredentials', { tlsFiles, generateCa, token, agentToken });
  const followsChannel = state.founded && !isTag(release.version);

  const seen = yield* sideBySide(run, {
    credentials: needsCredentials && !wish.adopt ? [newCredentials] : [],
    live: recordedApi(wish),
    latest: followsChannel
      ? [activityCall('latestOf', { source: release, channel: release.version }, { attempts: 1 })]
      : [],
    hosts: targets.map((target) => {
      const manifests = target.node?.role === 'server' ? cluster.manifests : undefined;
      return inspectNode({ ...inspectionOf(target, cluster.selinuxWarn), manifests });
    }),
  });
  const situation = {
    ...wish,
    hosts: byAddress(targets, seen.hosts),
    live: seen.live[0],
    credentials: state.credentials ?? seen.credentials.map(unwrap)[0],
    latest: seen.latest[0]?.ok ? seen.latest[0].value : undefined,
  };
  if (!wish.adopt || state.credentials) return situation;
  const adopted = yield* observeAdopted(run, situation);
  return { ...situation, ...(adopted ?? (needsCredentials && { credentials: yield* run.call(newCredentials) })) };
}

function recordedApi(wish: Wish): Call<LiveNode[]>[] {
  const { state, cluster } = wish;
  const access = recordedAccess(state, withCurrentLogins(recordedNodes(state), cluster.nodes));
  return access ? [activityCall('readNodes', { access, keys: keysToRead(wish) }, BRIEFLY)] : [];
}

/** The cluster's CAs come from one of its servers, and with them its API can be asked. */
function* observeAdopted(
  run: Run,
  situation: Situation,
): Flow<{ credentials: K3sCredentials; live: Outcome<LiveNode[]> } | undefined> {
  const found = serverWithData(situation);
  if (!found?.facts.k3s) return undefined;
  const { node, facts } = found;
  const { config } = found.facts.k3s;
  const ssh = withKeys(node.ssh, facts);
  const reading = run.activity.readCredentials({ ssh, dataDir: dataDir(config) }, BRIEFLY);
  const credentials = yield* run.step(node.name, 'read the CAs and tokens', reading);
  const access = accessThrough([{ ssh, apiPort: apiPort({ ...node, flags: config }) }], credentials);
  const live = yield* run.attempt(run.activity.readNodes({ access, keys: keysToRead(situation) }, BRIEFLY));
  return { credentials, live };
}

function keysToRead({ cluster, state }: Wish): Record<string, FieldKeys> {
  const owned = new Map(recordedNodes(state).map(({ name, keys }) => [name, keys]));
  return Object.fromEntries(
    cluster.nodes.map(({ name, fields }) => [name, mergeKeys(keysOf(fields), owned.get(name) ?? keysOf(fields))]),
  );
}
