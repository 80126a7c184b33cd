// The activities on a cluster's nodes. Each is safe to run twice, also at the same time.
import { GarboardError, refuseAll } from '../../shared/errors';
import type { ClusterAccess } from '../../shared/kubernetes/access';
import { toLiveNode, type LeaseObject, type NodeObject } from '../../shared/kubernetes/live-node';
import type { FieldKeys, LiveNode } from '../../shared/kubernetes/node';
import { objectsByName } from '../../shared/kubernetes/objects';
import { ETCD_REMOVE, hasLeftEtcd, unmetGoal, type NodeGoal } from '../../shared/kubernetes/readiness';
import { progressOf, type Progress } from '../../shared/progress';
import type { SecretRef } from '../../shared/secrets';
import type { Scope } from '../scope';
import { apiPath, type KubernetesClient } from './client';
import type { Connect } from './connect';
import { drain, endAllPods } from './drain';
import {
  cordon,
  covering,
  editNode,
  editNodes,
  LEASES,
  NODES,
  setFields,
  uncordon,
  writeEach,
  type WantedFields,
} from './node-edits';
import { checkTakesJoiners, checkTakesServers } from './supervisor';
import { lookUntil, MAX_WAIT_MS, watchUntil, type Wait } from './wait';

type Activity<Input, Result> = (input: { access: ClusterAccess } & Input, scope: Scope) => Promise<Result>;

interface WaitInput {
  access: ClusterAccess;
  /** How long to watch: at most 20 s, which is the default. 0 looks once. */
  waitMs?: number;
}

export interface NodeActivities {
  /** All nodes, or those in `names`. Of annotations and labels, only roles and the `keys` given for that node. */
  readNodes: Activity<{ keys?: Record<string, FieldKeys>; names?: string[] }, LiveNode[]>;
  /** Until a k3s server can take joiners, or with `forServers` only servers. `token` is the agents'. */
  awaitApi: Activity<
    WaitInput & { token?: SecretRef; forServers?: boolean },
    Progress & { certificateExpiresAt?: string }
  >;
  awaitNodes: Activity<WaitInput & { nodes: NodeGoal[] }, Progress & { pending: string[] }>;
  /** Asks k3s to take a server out of etcd, and waits until it has. */
  awaitEtcdRemoval: Activity<WaitInput & { node: string }, Progress>;
  applyNodeFields: Activity<{ nodes: WantedFields[] }, void>;
  cordonNodes: Activity<{ names: string[] }, void>;
  /** Lifts only the cordons that Garboard made. */
  uncordonNodes: Activity<{ names: string[] }, void>;
  /** Evicts the pods of a cordoned node. On a `dead` one, nothing will confirm that they ended. */
  drainNode: Activity<WaitInput & { node: string; dead?: boolean }, Progress>;
  /** Cordons every node and deletes its pods, whatever their disruption budgets say. */
  endPods: Activity<WaitInput & { graceSeconds: number }, Progress>;
  /** Returns once the Node is gone and its name is free for another machine. */
  deleteNode: Activity<WaitInput & { name: string }, void>;
  /** Lets other machines join under these names. Their Nodes stay. */
  deleteNodePasswords: Activity<{ names: string[] }, void>;
}

export function nodeActivities(connect: Connect): NodeActivities {
  const waitOn = async (
    { access, waitMs = MAX_WAIT_MS }: WaitInput,
    scope: Scope,
    subjects: string[],
  ): Promise<Wait> => ({ client: await connect(access, scope), subjects, waitMs: Math.min(waitMs, MAX_WAIT_MS) });

  return {
    async readNodes({ access, keys = {}, names }, scope) {
      const client = await connect(access, scope);
      const [nodes, leases] = await Promise.all([
        client.list<NodeObject>(covering(NODES, names)),
        client.list<LeaseObject>(covering(LEASES, names)),
      ]);
      const [leaseOf, keysOf] = [objectsByName(leases.items), new Map(Object.entries(keys))];
      return [...objectsByName(nodes.items)]
        .filter(([name]) => names?.includes(name) ?? true)
        .map(([name, node]) => toLiveNode(node, leaseOf.get(name), keysOf.get(name)));
    },

    async awaitApi({ token, forServers, ...input }, scope) {
      const agentToken = await scope.secrets.reveal(token);
      let certificateExpiresAt: string | undefined;
      const progress = await lookUntil(await waitOn(input, scope, [scope.cluster]), async (client, report) => {
        if (forServers) {
          await checkTakesServers(client);
        } else {
          await checkTakesJoiners(client, agentToken);
          certificateExpiresAt = await client.certificateExpiry();
        }
        report(progressOf([]));
      });
      return { ...progress, certificateExpiresAt };
    },

    async awaitNodes({ nodes: goals, ...input }, scope) {
      const names = goals.map(({ name }) => name);
      const restarted = goals.some(({ heartbeatAfter }) => heartbeatAfter);
      const progress = await watchUntil<[NodeObject, LeaseObject]>(
        await waitOn(input, scope, names),
        [covering(NODES, names), restarted ? covering(LEASES, names) : undefined],
        ([nodes, leases]) => {
          const [nodeOf, leaseOf] = [objectsByName(nodes), objectsByName(leases)];
          return progressOf(
            goals.map((goal) => [goal.name, unmetGoal(goal, nodeOf.get(goal.name), leaseOf.get(goal.name))]),
          );
        },
      );
      return { ...progress, pending: Object.keys(progress.waitingFor) };
    },

    async awaitEtcdRemoval({ node: name, ...input }, scope) {
      const wait = await waitOn(input, scope, [name]);
      return watchUntil<[NodeObject]>(wait, [covering(NODES, [name])], async ([[node]], client) => {
        if (!node || hasLeftEtcd(node)) return progressOf([]);
        await editNode(client, node, ({ metadata }) =>
          metadata.annotations?.[ETCD_REMOVE] === 'true'
            ? undefined
            : { metadata: { annotations: { [ETCD_REMOVE]: 'true' } } },
        );
        return progressOf([[name, 'k3s to remove the server from etcd']]);
      });
    },

    async applyNodeFields({ access, nodes }, scope) {
      const wanted = new Map(nodes.map((node) => [node.name, node]));
      const missing = await editNodes(await connect(access, scope), [...wanted.keys()], (node) => {
        const fields = wanted.get(node.metadata.name);
        return fields && setFields(node, fields);
      });
      refuseAll(
        missing.map((name) => ({ code: 'node-missing', subject: name, cause: 'the cluster has no such node' })),
        { code: 'node-missing', subject: scope.cluster, cause: 'some nodes could not be given their fields' },
      );
    },

    async cordonNodes({ access, names }, scope) {
      await editNodes(await connect(access, scope), names, cordon);
    },

    async uncordonNodes({ access, names }, scope) {
      await editNodes(await connect(access, scope), names, uncordon);
    },

    async drainNode({ node, dead = false, ...input }, scope) {
      return drain(await waitOn(input, scope, [node]), node, dead);
    },

    async endPods({ graceSeconds, ...input }, scope) {
      return endAllPods(await waitOn(input, scope, [scope.cluster]), graceSeconds);
    },

    async deleteNode({ name, ...input }, scope) {
      const wait = await waitOn(input, scope, [name]);
      await wait.client.delete(apiPath`/api/v1/nodes/${name}`);
      // k3s holds a Node with a finalizer until it has removed its etcd member.
      const { done, waitingFor } = await watchUntil<[NodeObject]>(wait, [covering(NODES, [name])], ([[node]]) =>
        progressOf([
          [name, node?.metadata.deletionTimestamp && `the finalizers ${node.metadata.finalizers?.join(', ')}`],
        ]),
      );
      if (!done) {
        const cause = `its Node is not gone yet: waiting for ${waitingFor[name]}`;
        throw new GarboardError({ code: 'node-not-deleted', subject: name, cause, transient: true });
      }
      await deletePassword(wait.client, name);
    },

    async deleteNodePasswords({ access, names }, scope) {
      const client = await connect(access, scope);
      await writeEach(names, (name) => deletePassword(client, name));
    },
  };
}

function deletePassword(client: KubernetesClient, node: string): Promise<void> {
  return client.delete(apiPath`/api/v1/namespaces/kube-system/secrets/${node}.node-password.k3s`);
}
