// The module's secret outputs. Azure is asked each time, so none is stored, and none has been rotated away.
import type { AksState } from '../../shared/aks/state';
import type { ClusterRecord, StoredDocument } from '../../shared/cluster-record';
import { GarboardError, notRunning } from '../../shared/errors';
import type { KindOutputs } from '../outputs';
import { renderKubeconfig } from '../pki/kubeconfig';
import type { Arm } from './arm';
import { apiOf, certificateOf, fetchAdminKubeconfig, fetchKubeconfig, type Kubeconfig } from './kubeconfigs';

type AksRecord = ClusterRecord<StoredDocument, Partial<AksState>>;

export function aksOutputs(arm: Arm): KindOutputs<AksRecord> {
  return {
    async kubeconfig(record, { ttlMs }, { cluster: name }) {
      if (ttlMs) {
        const cause = "Azure decides how long an AKS cluster's credentials last";
        throw new GarboardError({ code: 'unsupported', subject: name, cause, remedy: 'Leave the ttl out.' });
      }
      const own = await fetchKubeconfig(arm, idOf(record), 'User');
      const { exec } = own.user;
      return renderKubeconfig({ name, ...apiOf(own), user: exec ? { exec } : certificateOf(own) });
    },

    async secretOutputs(record) {
      const own = await fetchKubeconfig(arm, idOf(record), 'User');
      const admin = own.user.exec && (await fetchAdminKubeconfig(arm, idOf(record)));
      return {
        ...blockOf(own),
        kube_config: [blockOf(own)],
        kube_config_raw: own.raw,
        kube_admin_config: admin ? [blockOf(admin)] : [],
        kube_admin_config_raw: admin?.raw ?? '',
      };
    },
  };
}

function idOf({ state, document }: AksRecord): string {
  if (!state.cluster) throw new GarboardError(notRunning(document.name));
  return state.cluster.id;
}

/** Certificates stay in base64, as Terraform gives them. */
function blockOf({ cluster, user, username }: Kubeconfig): Record<string, string> {
  return {
    host: cluster.server,
    cluster_ca_certificate: cluster['certificate-authority-data'] ?? '',
    client_certificate: user['client-certificate-data'] ?? '',
    client_key: user['client-key-data'] ?? '',
    username,
    password: user.token ?? '',
  };
}
