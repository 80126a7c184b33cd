// Looks at Proxmox, plans the VMs, and puts the request for the k3s workflow together.
import { checkAddons } from '../../../shared/k3s/addons/addons';
import type { K3sNode } from '../../../shared/k3s/cluster';
import { byName } from '../../../shared/lists';
import type { Estate } from '../../../shared/proxmox/estate';
import { planVms, refuseVms, type Death, type VmPlan } from '../../../shared/proxmox/plan';
import type { Provider } from '../../../shared/proxmox/provider';
import { clusterOn } from '../../../shared/proxmox/resolve';
import type { ProxmoxDocument } from '../../../shared/proxmox/schema';
import { placeRecord, type ProxmoxState } from '../../../shared/proxmox/state';
import { clusterTagOf, type Group, groupsOf, namesIn, nodeNameOf, type Vm } from '../../../shared/proxmox/vms';
import type { K3sRequest } from '../k3s/apply';
import type { Task } from '../kind';
import type { ActivityInput, Call, Flow, Run } from '../run';
import { deleteVm, makeVm } from './vm';

export type ProxmoxTask = Task<ProxmoxDocument, ProxmoxState>;

export interface VmSurvey {
  provider: Provider;
  plan: VmPlan;
  newVip?: string;
  request: Required<Pick<K3sRequest, 'machines'>> & K3sRequest;
}

/** The service takes no document without one. */
export const providerOf = ({ document }: ProxmoxTask): Provider => document.provider as Provider;

export function lookAtProxmox(
  run: Run,
  task: ProxmoxTask,
  wish: Pick<ActivityInput<'proxmoxSurvey'>, 'wanted' | 'images' | 'replace' | 'newVip' | 'names'> = {
    wanted: [],
    images: [],
    replace: [],
  },
): Flow<Estate> {
  const records = Object.entries(task.state.vms ?? {}).map(
    ([name, { vmid, mark, made }]) => [name, { vmid, mark, made }] as const,
  );
  const input = { provider: providerOf(task), records: Object.fromEntries(records), ...wish };
  return run.step(run.identity.cluster, 'look at Proxmox', run.activity.proxmoxSurvey(input, { attempts: 3 }));
}

export function* surveyVms(run: Run, task: ProxmoxTask): Flow<VmSurvey> {
  const { state, planOnly } = task;
  const { spec, adopt = false } = task.document;
  const { replace = [] } = task.options;
  const { cluster: name, clusterId, operation } = run.identity;
  const groups = groupsOf(spec);
  const wanted = groups.flatMap(({ titles }) => titles.map(nodeNameOf));
  const newVip = spec.kube_vip_enable && spec.api_vip !== state.vip ? spec.api_vip : undefined;
  const estate = yield* lookAtProxmox(run, task, {
    wanted,
    replace,
    newVip,
    names: namesIn(spec),
    images: groups.map((group) => group.spec.image),
  });

  const plan = planVms({ name, clusterId, operation, spec, records: state.vms ?? {}, estate, adopt, replace });
  const cluster = clusterOn(spec, plan.vms, state.founded ? state.fixed : undefined);
  // The document was checked with the addresses of a new cluster, and VMs that exist keep theirs.
  refuseVms(name, checkAddons(spec, cluster, ['spec', 'k3s_master_node_taints']));

  const provider = providerOf(task);
  const [nodes, vms] = [byName(cluster.nodes), byName(plan.vms)];
  yield* requireLogins(run, groups, plan, nodes);
  const terms = { provider, clusterTag: clusterTagOf(spec), timeoutMs: cluster.startTimeoutMs };
  const provision = plan.births.map((birth, rank) => {
    const { ssh } = nodes.get(birth.vm.name) as K3sNode;
    return [birth.vm.name, makeVm({ ...birth, ...terms, rank, ssh })] as const;
  });
  const dispose = plan.deaths.map((death) => [death.name, disposalOf(provider, death, vms.get(death.name))] as const);
  const machines = { provision: new Map(provision), dispose: new Map(dispose) };
  return { provider, plan, newVip, request: { cluster, state, planOnly, adopt, replace, machines } };
}

/** A VM that refuses the login looks like one that is still booting, so that is found out before it is made. */
function* requireLogins(run: Run, groups: Group[], { births }: VmPlan, nodes: Map<string, K3sNode>): Flow {
  const logins = groups.flatMap(({ path, titles }) => {
    const vm = births.find((birth) => titles.includes(birth.vm.title))?.vm;
    const ssh = vm && nodes.get(vm.name)?.ssh;
    return ssh?.privateKey ? [{ path, ssh, keys: vm?.sshKeys }] : [];
  });
  if (logins.length > 0) refuseVms(run.identity.cluster, yield* run.activity.proxmoxCheckLogins({ logins }));
}

export function disposalOf(provider: Provider, { name, found }: Death, successor?: Vm): Call<void> {
  return deleteVm({ provider, name, ref: found?.ref, successor: successor && placeRecord(successor) });
}
