// What the steps of one change to a k3s cluster share: the plan, and the record as it now stands.
import type { HostSetup, K3sCluster, K3sCredentials, K3sNode } from '../../../shared/k3s/cluster';
import { apiPort } from '../../../shared/k3s/config';
import type { Claim, HostFacts, Release } from '../../../shared/k3s/host';
import { joinTargets, setupOf, type K3sPlan } from '../../../shared/k3s/plan/plan';
import { reportsEtcdVoters } from '../../../shared/k3s/plan/upgrade';
import { accessThrough, type K3sState, type NodeRecord } from '../../../shared/k3s/state';
import type { ClusterAccess } from '../../../shared/kubernetes/access';
import type { SshTarget } from '../../../shared/ssh/target';
import type { RecordUpdate } from '../../entities/cluster';
import type { Call, Flow, Run } from '../run';

export interface Host {
  claim: Claim;
  ssh: SshTarget;
}

/** How a kind that makes machines joins in. By node: a child that makes its machine, or one that deletes it. */
export interface Machines {
  provision: Map<string, Call>;
  dispose: Map<string, Call>;
}

export function hostOf(run: Run, node: string, ssh: SshTarget): Host {
  const { clusterId, cluster: clusterName, epoch } = run.identity;
  return { claim: { clusterId, clusterName, node, epoch }, ssh };
}

export function recordOf(
  { node, ssh, facts }: { node: K3sNode; ssh: SshTarget; facts?: HostFacts },
  rest: Pick<NodeRecord, 'phase' | 'keys'>,
): NodeRecord {
  const { role, ips } = node;
  return {
    role,
    ips,
    ssh,
    apiPort: role === 'server' ? apiPort(node) : undefined,
    machineId: facts?.machineId,
    ...rest,
  };
}

export class Site {
  constructor(
    readonly run: Run,
    readonly cluster: K3sCluster,
    readonly plan: K3sPlan,
    readonly release: Release,
    readonly machines: Machines,
    readonly nodes: Map<string, NodeRecord>,
    public credentials: K3sCredentials,
  ) {}

  get anchor(): Host {
    return this.host(this.plan.anchor.name);
  }

  host(name: string): Host {
    const record = this.nodes.get(name);
    if (!record) throw new Error(`node ${name} is not on record`);
    return hostOf(this.run, name, record.ssh);
  }

  /** Through the anchor, and then the other servers that are members. */
  access(...without: string[]): ClusterAccess {
    const { name: anchor } = this.plan.anchor;
    const servers = [...this.nodes].filter(
      ([name, { role, phase }]) =>
        role === 'server' && (phase === 'member' || name === anchor) && !without.includes(name),
    );
    const anchorFirst = servers.sort(([a], [b]) => Number(b === anchor) - Number(a === anchor));
    return accessThrough(
      anchorFirst.map(([, record]) => record),
      this.credentials,
    );
  }

  /** While servers join or restart, the anchor stands on its own data and every other node names it. */
  setupForStart(node: K3sNode): HostSetup {
    return setupOf(this, this.plan, node, node === this.plan.anchor ? undefined : this.plan.anchor);
  }

  /** The anchor's files once it names another server. Unset if there is none. */
  get settledAnchor(): (Host & { setup: HostSetup }) | undefined {
    const { anchor: node } = this.plan;
    const other = joinTargets(this.cluster, node)({ node });
    return other && { ...this.anchor, setup: setupOf(this, this.plan, node, other) };
  }

  /** Ends the anchor's standing on its own data, as soon as it is up. It takes no restart. */
  *handOver(): Flow {
    if (this.settledAnchor) yield* this.run.activity.changeNode(this.settledAnchor);
  }

  mustVote({ role }: K3sNode): boolean {
    return role === 'server' && this.plan.datastore === 'etcd' && reportsEtcdVoters(this.release.tag);
  }

  /** Notes records without storing them, for those that a child has stored or that a later `record` will. */
  note(records: Record<string, NodeRecord | null>): void {
    for (const [name, record] of Object.entries(records)) {
      if (record) this.nodes.set(name, record);
      else this.nodes.delete(name);
    }
  }

  *record(nodes: Record<string, NodeRecord>, state?: RecordUpdate<K3sState>['state']): Flow {
    this.note(nodes);
    yield* this.run.save<K3sState>({ state, entries: { nodes } });
  }
}
