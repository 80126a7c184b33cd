// As much of a Kubernetes API as a drain of empty nodes needs. The lab puts a real one in its place.
import { AKS_SERVER_APP } from './aks';
import type { Arm } from './arm';
import type { Reply, Request } from './server';

export class NodesApi {
  /** How each request signed in. */
  readonly logins: string[] = [];
  reachable = true;
  /** Runs after each cordon, where an autoscaler would act. */
  onCordon?: () => void;
  /** The patch that cordoned each node. */
  private readonly cordons = new Map<string, any>();

  constructor(private readonly arm: Arm) {}

  answer(request: Request): Reply | 'hang up' {
    const { method, path, query, headers, text } = request;
    if (!this.reachable) return 'hang up';
    this.logins.push(headers.authorization ? 'token' : 'certificate');
    if (headers.authorization && this.arm.server.entra.check(request, AKS_SERVER_APP) !== 'valid')
      return { status: 401, body: {} };
    if (method === 'PATCH') {
      const name = path.split('/').at(-1)!;
      const patch = JSON.parse(text);
      const line = `${patch.spec.unschedulable ? 'cordon' : 'uncordon'} ${name}`;
      this.cordons.set(name, patch.spec.unschedulable ? patch : undefined);
      this.arm.calls.push({ line, status: 200, method, id: path, body: undefined, headers });
      if (patch.spec.unschedulable) this.onCordon?.();
      return { status: 200, body: {} };
    }
    const pool = /^kubernetes\.azure\.com\/agentpool=(.*)/.exec(query.get('labelSelector') ?? '')?.[1];
    const pools = this.arm.all('agentPools').filter(({ name }) => path.endsWith('/nodes') && (!pool || name === pool));
    const items = pools.flatMap(({ name, properties }) =>
      Array.from({ length: properties.count }, (_, index) => `aks-${name}-${index}`).map((node) => ({
        metadata: { ...this.cordons.get(node)?.metadata, name: node, uid: node, resourceVersion: '1' },
        spec: { ...this.cordons.get(node)?.spec },
      })),
    );
    return { status: 200, body: { metadata: { resourceVersion: '1' }, items } };
  }
}
