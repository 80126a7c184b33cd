// The activities on Kubernetes nodes, acting on a fleet in memory.
import type { NodeActivities } from '../../activities/kubernetes/nodes';
import type { Scope } from '../../activities/scope';
import { GarboardError } from '../../shared/errors';
import type { ClusterAccess, K3sAccess } from '../../shared/kubernetes/access';
import { fieldsPatch } from '../../shared/kubernetes/fields';
import { progressOf } from '../../shared/progress';
import type { ControlPlane, Fleet } from './fleet';
import { caOf } from './fleet-hosts';

export function fleetApi(fleet: Fleet): NodeActivities {
  async function find(access: ClusterAccess, scope: Scope): Promise<ControlPlane | undefined> {
    const { pki, servers } = access as K3sAccess;
    const plane = fleet.planes.get(await caOf(pki, scope));
    const serving = [...(plane?.members ?? [])].filter((name) => fleet.isRunning(plane!, name));
    const answers = serving.some((name) => servers.some(({ host }) => host === plane!.hosts.get(name)!.address));
    return answers && fleet.hasQuorum(plane!) ? plane : undefined;
  }

  async function connect(access: ClusterAccess, scope: Scope): Promise<ControlPlane> {
    const plane = await find(access, scope);
    if (plane) return plane;
    throw new GarboardError({ code: 'api-unreachable', subject: scope.cluster, cause: 'no answer', transient: true });
  }

  function removeMember(plane: ControlPlane, name: string): void {
    if (plane.members.delete(name)) fleet.history.push(`leave etcd ${name}`);
    if (!fleet.hasQuorum(plane)) fleet.breaches.push(`removing ${name} broke quorum`);
  }

  const named = (plane: ControlPlane, names: string[]) => names.flatMap((name) => plane.nodes.get(name) ?? []);

  return {
    async readNodes({ access, names }, scope) {
      const plane = await connect(access, scope);
      return named(plane, names ?? [...plane.nodes.keys()]).map((node) => fleet.view(plane, node));
    },
    awaitApi: async ({ access }, scope) =>
      progressOf([[scope.cluster, (await find(access, scope)) ? undefined : 'the API']]),
    async awaitNodes({ access, nodes }, scope) {
      const plane = await find(access, scope);
      const isUp = ({ name, voter }: (typeof nodes)[number]) =>
        plane?.nodes.has(name) && fleet.isRunning(plane, name) && (!voter || plane.members.has(name));
      const pending = nodes.filter((node) => !isUp(node)).map(({ name }) => name);
      return { ...progressOf(pending.map((name) => [name, 'the node to register'])), pending };
    },
    async awaitEtcdRemoval({ access, node }, scope) {
      removeMember(await connect(access, scope), node);
      return progressOf([]);
    },
    async applyNodeFields({ access, nodes }, scope) {
      const plane = await connect(access, scope);
      for (const { name, fields, owned } of nodes) {
        const node = plane.nodes.get(name)!;
        const patch = fieldsPatch(node, fields, owned);
        for (const kind of ['annotations', 'labels'] as const) {
          const entries = Object.entries({ ...node[kind], ...patch?.[kind] }).filter(([, value]) => value !== null);
          node[kind] = Object.fromEntries(entries) as Record<string, string>;
        }
        node.taints = patch?.taints ?? node.taints;
      }
    },
    async cordonNodes({ access, names }, scope) {
      const open = named(await connect(access, scope), names).filter(({ cordoned }) => !cordoned);
      for (const node of open) Object.assign(node, { cordoned: true, cordonedByGarboard: true });
    },
    async uncordonNodes({ access, names }, scope) {
      const ours = named(await connect(access, scope), names).filter((node) => node.cordonedByGarboard);
      for (const node of ours) Object.assign(node, { cordoned: false, cordonedByGarboard: false });
    },
    async drainNode({ access, node }, scope) {
      const plane = await connect(access, scope);
      if (plane.nodes.get(node)?.cordoned === false) fleet.breaches.push(`${node} was drained uncordoned`);
      if (plane.undrainable.has(node)) return progressOf([[node, 'pod default/db, held by budget db']]);
      fleet.history.push(`drain ${node}`);
      return progressOf([]);
    },
    endPods: async ({ access }, scope) =>
      progressOf([[scope.cluster, (await find(access, scope)) ? undefined : 'the API']]),
    async deleteNode({ access, name }, scope) {
      const plane = await connect(access, scope);
      removeMember(plane, name);
      if (plane.nodes.delete(name)) fleet.history.push(`delete ${name}`);
    },
    deleteNodePasswords: async ({ access }, scope) => void (await connect(access, scope)),
  };
}
