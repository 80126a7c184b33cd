// Changes VMs that stay. One that must restart for it is drained first, and put back if it does not come up.
import { GarboardError, type Failure } from '../../../shared/errors';
import { isReady } from '../../../shared/k3s/plan/quorum';
import type { ClusterAccess } from '../../../shared/kubernetes/access';
import type { Alteration, Target } from '../../../shared/proxmox/goals';
import type { Provider } from '../../../shared/proxmox/provider';
import type { VmRevision } from '../../../shared/proxmox/revision';
import type { VmRecord } from '../../../shared/proxmox/state';
import { keysDigest, type Hardware } from '../../../shared/proxmox/vm-config';
import type { SshTarget } from '../../../shared/ssh/target';
import { allOrFail } from '../fan-out';
import { BRIEFLY } from '../k3s/observe';
import { drain, whileCordoned } from '../k3s/remove';
import type { Site } from '../k3s/site';
import { snapshotBeforeChange } from '../k3s/snapshots';
import { nodesUp, serviceActive, type Expected } from '../k3s/waits';
import type { Flow, Run } from '../run';
import { workflow } from '../workflow';
import { saveVms } from './vm';
import { reach } from './waits';

interface Touch {
  target: Target;
  alteration: Alteration;
  keys?: { ssh: SshTarget; keys: string };
  record: VmRecord;
}

interface Resizing {
  target: Target;
  alteration: Alteration;
  formerHardware: Hardware;
  node: Expected;
  /** For a server: the other servers, which must all be sound while it is away. */
  peers: Expected[];
  access: ClusterAccess;
  /** Unset for a cluster's only node, whose pods have nowhere to go. */
  drainTimeoutMs?: number;
  timeoutMs: number;
}

export function* alterVms(site: Site, provider: Provider, revisions: VmRevision[]): Flow {
  const { run, plan } = site;
  yield* allOrFail(
    run,
    revisions.map((it) => touchVm(touchOf(site, provider, it))),
  );
  const restarts = revisions.filter((it) => it.restarts).map((it) => resizingOf(site, provider, it));
  if (plan.datastore === 'etcd' && restarts.some(({ node }) => node.role === 'server'))
    yield* snapshotBeforeChange(site);
  for (const resizing of restarts) {
    yield* run.stopIfCancelled();
    yield* run.call(resizeVm(resizing));
  }
}

function touchOf(site: Site, provider: Provider, { vm, ref, record, restarts, newKeys }: VmRevision): Touch {
  const keys = newKeys && vm.sshKeys ? { ssh: site.host(vm.name).ssh, keys: vm.sshKeys } : undefined;
  return {
    target: { provider, ref },
    alteration: { tags: { wanted: vm.tags, former: record.tags }, disks: restarts ? [] : vm.disks },
    keys,
    record: { ...record, host: ref.host, tags: vm.tags, keys: keys ? keysDigest(keys.keys) : record.keys },
  };
}

/** All that needs no restart. */
export const touchVm = workflow('proxmoxTouchVm', function* (run, { target, alteration, keys, record }: Touch): Flow {
  const { name } = target.ref;
  yield* reach(run, target, 'change the VM', { is: 'altered', ...alteration });
  if (keys) yield* run.step(name, 'change its SSH keys', run.activity.proxmoxReplaceKeys({ ...target, ...keys }));
  yield* saveVms(run, { [name]: record });
});

function resizingOf(site: Site, provider: Provider, { vm, ref, formerHardware }: VmRevision): Resizing {
  const { cluster, plan } = site;
  const expected = cluster.nodes
    .filter(({ name, role }) => name === vm.name || (role === 'server' && vm.role === 'server'))
    .map((node): Expected => {
      const { name, role } = node;
      // A node that was not Ready is not held to it: it may have no network plugin yet.
      const ready = isReady(plan.live.get(name));
      return { name, role, ssh: site.host(name).ssh, voter: site.mustVote(node), ready };
    });
  const peers = expected.filter(({ name }) => name !== vm.name);
  return {
    target: { provider, ref },
    alteration: { hardware: vm.hardware, disks: vm.disks },
    formerHardware,
    node: expected.find(({ name }) => name === vm.name) as Expected,
    peers,
    access: peers.length > 0 ? site.access(vm.name) : site.access(),
    drainTimeoutMs: cluster.nodes.length > 1 ? cluster.drainTimeoutMs : undefined,
    timeoutMs: cluster.startTimeoutMs,
  };
}

export const resizeVm = workflow('proxmoxResizeVm', function* (run, resizing: Resizing): Flow {
  const { access, node, peers, drainTimeoutMs, timeoutMs } = resizing;
  function* drainAndRestart(): Flow {
    if (drainTimeoutMs !== undefined) yield* drain(run, access, node.name, { dead: false, timeoutMs: drainTimeoutMs });
    if (peers.length > 0) yield* nodesUp(run, { access, nodes: peers }, { step: 'keep the quorum', timeoutMs });
    const outcome = yield* run.attempt(restartWith(run, resizing, resizing.alteration));
    if (outcome.ok) return;
    throw new GarboardError(
      outcome.failure.code === 'cancelled' ? outcome.failure : yield* putBack(run, resizing, outcome.failure),
    );
  }
  yield* whileCordoned(run, access, [node.name], drainAndRestart());
  yield* run.activity.uncordonNodes({ access, names: [node.name] });
});

/** A cancel never leaves the VM off. */
function* restartWith(run: Run, { target, node, peers, access, timeoutMs }: Resizing, alteration: Alteration): Flow {
  yield* reach(run, target, 'shut the VM down', { is: 'stopped' }, true);
  // Its old Ready says nothing, so it must report once more. With the only server off, there is no API to ask.
  const isApiUp = node.role === 'agent' || peers.length > 0;
  // No failure to ask may leave the VM off.
  const read = isApiUp
    ? yield* run.attempt(run.activity.readNodes({ access, names: [node.name] }, BRIEFLY))
    : undefined;
  const before = read?.ok ? read.value[0] : undefined;
  yield* reach(run, target, 'change the VM', { is: 'altered', ...alteration }, true);
  yield* reach(run, target, 'start the VM', { is: 'running' }, true);
  const terms = { step: 'become ready', timeoutMs };
  function* comeBack(): Flow {
    yield* serviceActive(run, node, terms);
    yield* nodesUp(run, { access, nodes: [{ ...node, heartbeatAfter: before?.heartbeat }] }, terms);
  }
  yield* run.step(node.name, terms.step, comeBack());
}

function* putBack(run: Run, resizing: Resizing, failure: Failure): Flow<Failure> {
  const restart = restartWith(run, resizing, { hardware: resizing.formerHardware });
  const back = yield* run.attempt(run.step(resizing.node.name, 'roll back', restart));
  const fate = back.ok
    ? 'It runs with its old hardware again'
    : `Putting its old hardware back failed too (${back.failure.cause})`;
  return { ...failure, cause: `${failure.cause}. ${fate}, and the roll stopped here` };
}
