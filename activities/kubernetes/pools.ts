// What the managed kinds ask of a cluster's own API.
import { toFailure } from '../../shared/errors';
import type { ClusterAccess } from '../../shared/kubernetes/access';
import { isSilent } from '../../shared/kubernetes/drain';
import type { NodeObject } from '../../shared/kubernetes/live-node';
import type { Scope } from '../scope';
import type { Connect } from './connect';
import { NODES } from './node-edits';

const PROBE_MS = 5000;

export interface FoundNode {
  name: string;
  /** No kubelet answers for it. */
  dead: boolean;
}

export interface PoolActivities {
  /** The nodes that match a label selector. */
  findNodes(input: { access: ClusterAccess; selector: string }, scope: Scope): Promise<FoundNode[]>;
  /** Whether the service can use the API, and if not, why. */
  probeApi(input: { access: ClusterAccess }, scope: Scope): Promise<{ obstacle?: string }>;
}

export function poolActivities(connect: Connect): PoolActivities {
  return {
    async findNodes({ access, selector }, scope) {
      const client = await connect(access, scope);
      const { items } = await client.list<NodeObject>({ path: NODES, labelSelector: selector });
      return items.map((node) => ({ name: node.metadata.name, dead: isSilent(node) }));
    },

    async probeApi({ access }, scope) {
      try {
        const client = (await connect(access, scope)).until(AbortSignal.timeout(PROBE_MS));
        await client.text({ method: 'GET', path: NODES }, { query: { limit: 1 } });
        return {};
      } catch (error) {
        return { obstacle: toFailure(error, scope.cluster).cause };
      }
    },
  };
}
