// A cluster that Garboard did not make: it is only asked who it is.
import type { ClusterRecord } from '../../shared/cluster-record';
import { GarboardError } from '../../shared/errors';
import type { ExternalDocument } from '../../shared/external/kind';
import type { KubeconfigAccess } from '../../shared/kubernetes/access';
import { readKubeconfig } from '../../shared/kubernetes/kubeconfig';
import type { Stored } from '../../shared/kubernetes/objects';
import type { Connect } from '../kubernetes/connect';
import { API, ignoring } from '../kubernetes/errors';
import type { KindOutputs } from '../outputs';
import type { Scope } from '../scope';

interface ExternalIdentity {
  server: string;
  version: string;
  /** Of `kube-system`, which lasts as long as the cluster. Unset if the user may not read it. */
  uid?: string;
}

export interface ExternalActivities {
  identifyExternal(input: { access: KubeconfigAccess }, scope: Scope): Promise<ExternalIdentity>;
}

export function externalActivities(connect: Connect): ExternalActivities {
  return {
    async identifyExternal({ access }, scope) {
      const client = await connect(access, scope);
      const { url } = readKubeconfig(await scope.secrets.reveal(access.kubeconfig));
      const [about, system] = await Promise.all([
        client.get<{ gitVersion?: string }>('/version'),
        client.get<Stored>('/api/v1/namespaces/kube-system').catch(ignoring(403)),
      ]);
      if (about?.gitVersion)
        return {
          server: url.origin + url.pathname.replace(/\/$/, ''),
          version: about.gitVersion,
          uid: system?.metadata.uid,
        };
      const remedy = "Check the kubeconfig's `server`.";
      throw new GarboardError({ code: 'kubernetes-refused', subject: API, cause: `${url.host} is not one`, remedy });
    },
  };
}

function kubeconfigOf({ document }: ClusterRecord<ExternalDocument>, { secrets }: Scope): Promise<string> {
  return secrets.reveal(document.provider?.kubeconfig ?? '');
}

export const externalOutputs: KindOutputs<ClusterRecord<ExternalDocument>> = {
  async kubeconfig(record, { ttlMs }, scope) {
    if (ttlMs === undefined) return kubeconfigOf(record, scope);
    const cause = 'Garboard issues no credentials for an external cluster, so it cannot limit their life';
    throw new GarboardError({ code: 'unsupported', subject: scope.cluster, cause, remedy: 'Leave out the ttl.' });
  },
  secretOutputs: async (record, scope) => ({ kube_config: await kubeconfigOf(record, scope) }),
};
