// Takes a cluster on Proxmox to what is wanted. The k3s workflow does the rest, and says when a VM comes or goes.
import { refuseAll, type Failure } from '../../../shared/errors';
import { quorumFailure } from '../../../shared/k3s/plan/quorum';
import type { K3sPlan } from '../../../shared/k3s/plan/plan';
import { someOf } from '../../../shared/lists';
import { describeChange } from '../../../shared/plan';
import { revision, vmChanges, vmNotes } from '../../../shared/proxmox/describe';
import type { VmRevision } from '../../../shared/proxmox/revision';
import { placeRecord, type ProxmoxState } from '../../../shared/proxmox/state';
import { allOrFail } from '../fan-out';
import { proposeApply } from '../k3s/apply';
import { proposeRestore } from '../k3s/restore';
import { serviceActive } from '../k3s/waits';
import type { Achievement, Proposal } from '../kind';
import type { Flow, Run } from '../run';
import { alterVms } from './alter';
import { surveyVms, type ProxmoxTask, type VmSurvey } from './survey';
import { adoptVm, saveVms, startVm } from './vm';

export function* proposeVms(run: Run, task: ProxmoxTask): Flow<Proposal> {
  const found = yield* surveyVms(run, task);
  const stopped = found.plan.kept.filter(({ live }) => live.status === 'stopped');
  return stopped.length > 0 ? proposeStart(run, task, found, stopped) : yield* proposeChanges(run, found);
}

function* proposeChanges(run: Run, found: VmSurvey): Flow<Proposal> {
  const { provider, plan, request } = found;
  const k3s = yield* proposeApply(run, request);
  const silent = k3s.plan.unreachable.map(({ node }) => node.name);
  const revisions = plan.kept.filter(({ vm, fields }) => fields.length > 0 && !silent.includes(vm.name));
  requireQuorum(run, k3s.plan, revisions);
  // The k3s workflow deletes the VMs of the nodes that leave. These never became one, or were left behind.
  const leaving = k3s.plan.departures.map(({ name }) => name);
  const strays = [...request.machines.dispose].filter(([name]) => !leaving.includes(name));
  const deleteStrays = (reborn: boolean): Flow<unknown> =>
    allOrFail(
      run,
      strays.filter(([name]) => request.machines.provision.has(name) === reborn).map(([, call]) => call),
    );

  return {
    ...k3s,
    changes: [...vmChanges(plan), ...k3s.changes],
    notes: [...vmNotes(plan), ...k3s.notes],
    *carryOut(): Flow<Achievement | void> {
      yield* recordPlaces(run, found);
      yield* adoptVms(run, found);
      yield* deleteStrays(true);
      const achievement = yield* k3s.carryOut();
      yield* deleteStrays(false);
      if (revisions.length + strays.length === 0) return achievement;

      const state = yield* run.load<ProxmoxState>();
      yield* dropAbandoned(run, state);
      const site = k3s.open();
      site.note(state.nodes ?? {});
      yield* alterVms(site, provider, revisions);
      return achievement;
    },
  };
}

function requireQuorum(run: Run, plan: K3sPlan, revisions: VmRevision[]): void {
  const { cluster: subject } = run.identity;
  const restarts = revisions.filter((it) => it.restarts && it.vm.role === 'server').length;
  if (restarts === 0 || plan.founding || plan.datastore !== 'etcd') return;
  const joins = plan.newcomers.filter(({ node }) => node.role === 'server').length;
  const failure = quorumFailure(subject, plan, plan.live, { joins, restarts });
  refuseAll(failure ? [failure] : [], { code: 'refused', subject, cause: 'its masters cannot restart now' });
}

/** Before any VM is made, so that one that fails gets the same address and host at the next try. */
function* recordPlaces(run: Run, { plan: { births, kept }, request, newVip }: VmSurvey): Flow {
  if (newVip) yield* run.save<ProxmoxState>({ state: { vip: newVip } });
  const fresh = births.filter(({ vm, begun }) => !begun && !request.machines.dispose.has(vm.name));
  yield* saveVms(run, {
    ...Object.fromEntries(fresh.map(({ vm }) => [vm.name, placeRecord(vm)])),
    ...Object.fromEntries(
      kept.filter((it) => it.adopted).map(({ vm, record }) => [vm.name, { ...record, tags: vm.tags }]),
    ),
  });
}

function* adoptVms(run: Run, { provider, plan }: VmSurvey): Flow {
  const adoptees = plan.kept.filter(({ adopted }) => adopted);
  yield* allOrFail(
    run,
    adoptees.map(({ vm, ref }) => adoptVm({ provider, ref, title: vm.title })),
  );
}

/** A deleted VM will never answer again. */
function* dropAbandoned(run: Run, { abandoned = {}, vms = {} }: Partial<ProxmoxState>): Flow {
  const gone = Object.entries(abandoned).filter(([, { name }]) => !(name in vms));
  if (gone.length === 0) return;
  yield* run.save<ProxmoxState>({
    entries: { abandoned: Object.fromEntries(gone.map(([address]) => [address, null])) },
  });
}

/** What is on a VM that is off cannot be seen, so the rest is planned once it runs. No loss in that rest is approved. */
function proposeStart(run: Run, task: ProxmoxTask, { provider, request }: VmSurvey, stopped: VmRevision[]): Proposal {
  const starts = stopped.map(({ vm: { hardware, disks }, ref }) =>
    startVm({ target: { provider, ref }, alteration: { hardware, disks } }),
  );
  const members = stopped.flatMap(({ vm: { name, role } }) => {
    const record = task.state.nodes?.[name];
    return record?.phase === 'member' ? [{ name, role, ssh: record.ssh }] : [];
  });
  return {
    changes: stopped.flatMap(revision),
    notes: ['Whatever else differs is planned once these VMs run.'],
    *carryOut(): Flow<Achievement | void> {
      yield* allOrFail(run, starts);
      const terms = { step: 'boot', timeoutMs: request.cluster.startTimeoutMs };
      // A k3s that does not come up is for the plan below to find and mend.
      for (const node of members) yield* run.attempt(run.step(node.name, terms.step, serviceActive(run, node, terms)));
      yield* run.stopIfCancelled();
      const rest = yield* proposeChanges(run, yield* surveyVms(run, task));
      const losses = rest.changes.filter(({ needsApproval }) => needsApproval).map(describeChange);
      return losses.length === 0 ? yield* rest.carryOut() : { leftOver: unapproved(run, losses) };
    },
  };
}

function unapproved(run: Run, losses: string[]): Failure {
  return {
    code: 'plan-incomplete',
    subject: run.identity.cluster,
    cause: `its stopped VMs run again, and what is left was not in the plan: ${someOf(losses)}`,
    remedy: 'Apply again, to see and approve that.',
  };
}

/** VMs that are gone are made on the way, so a snapshot in S3 brings back a cluster that has none left. */
export function* proposeVmRestore(run: Run, original: ProxmoxTask): Flow<Proposal> {
  const task = {
    ...original,
    document: { ...original.document, adopt: false },
    options: { ...original.options, replace: [] },
  };
  const found = yield* surveyVms(run, task);
  const restore = yield* proposeRestore(run, found.request, {
    snapshot: task.options.snapshot ?? '',
    remains: task.remains,
    proposeRest: (state) => proposeVms(run, { ...task, state }),
  });
  return {
    ...restore,
    changes: [...restore.changes, ...vmChanges(found.plan)],
    *carryOut(): Flow<Achievement | void> {
      yield* recordPlaces(run, found);
      return yield* restore.carryOut();
    },
  };
}
