import type { NodeFields } from '../kubernetes/node';
import { MASK, maskSecrets } from '../secrets';
import type { K3sCluster, K3sConfig, Role } from './cluster';
import { DEFAULT_FIXED, hostSetup, joinUrl } from './config';

export interface RenderedNode extends NodeFields {
  name: string;
  role: Role;
  ip: string;
  config: K3sConfig;
}

/** Each node as a new cluster would have it, with secrets masked. */
export function renderCluster(cluster: K3sCluster): { nodes: RenderedNode[] } {
  const fixed = { ...DEFAULT_FIXED, ...cluster.fixed };
  const [founder] = cluster.nodes;
  const nodes = cluster.nodes.map((node) => {
    const server = founder && node !== founder ? joinUrl(founder) : undefined;
    const { config } = hostSetup(cluster, fixed, node, { token: MASK, agentToken: MASK, server });
    const { labels, annotations, taints } = node.fields;
    return { name: node.name, role: node.role, ip: node.ips.join(','), config, labels, annotations, taints };
  });
  return maskSecrets({ nodes });
}
