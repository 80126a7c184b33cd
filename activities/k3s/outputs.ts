import type { ClusterStatus } from '../../shared/api';
import type { ClusterRecord, StoredDocument } from '../../shared/cluster-record';
import { GarboardError, notRunning } from '../../shared/errors';
import { summaryOf } from '../../shared/k3s/summary';
import type { K3sDocument } from '../../shared/k3s/schema';
import { recordedNodes, type K3sState } from '../../shared/k3s/state';
import type { KindOutputs } from '../outputs';
import { issueAdmin, passwordOf, renderKubeconfig, type TlsFiles } from '../pki';
import type { KubeconfigParts } from '../pki/kubeconfig';
import type { Scope } from '../scope';

type K3sRecord<Document extends StoredDocument = StoredDocument> = ClusterRecord<Document, Partial<K3sState>>;

const YEAR_MS = 365 * 24 * 60 * 60_000;

export function nodeStatusOf(state: Partial<K3sState>): ClusterStatus['nodes'] {
  return recordedNodes(state).map(({ name, role, ips }) => ({ name, role, address: ips.join(',') }));
}

/** For any kind that keeps a k3s cluster's state. */
export const k3sAccessOutputs: Omit<KindOutputs<K3sRecord>, 'derive'> = {
  async kubeconfig(record, { ttlMs }, scope) {
    return renderKubeconfig(await adminOf(record, scope, ttlMs));
  },

  async secretOutputs(record, scope) {
    const admin = await adminOf(record, scope);
    const token = await scope.secrets.reveal(record.state.credentials?.token ?? '');
    return {
      kube_config: renderKubeconfig(admin),
      kubernetes: {
        cluster_ca_certificate: admin.ca,
        client_certificate: admin.user.certificate,
        client_key: admin.user.key,
        api_endpoint: admin.server,
        username: null,
        password: null,
      },
      kubernetes_cluster_secret: passwordOf(token),
    };
  },
};

export const k3sOutputs: KindOutputs<K3sRecord<K3sDocument>> = {
  ...k3sAccessOutputs,

  derive({ document, state, status }) {
    const outputs = { summary: summaryOf(document.spec, state.tag), kubernetes_ready: status.phase === 'ready' };
    return { outputs: { ...outputs, api_endpoint: state.endpoint }, status: { nodes: nodeStatusOf(state) } };
  },
};

/** Issued anew each time, so that what is handed out has never expired. */
async function adminOf(
  { state: { founded, credentials, endpoint } }: K3sRecord,
  { cluster, secrets }: Scope,
  ttlMs = YEAR_MS,
): Promise<KubeconfigParts & { user: { certificate: string; key: string } }> {
  if (!founded || !credentials || !endpoint) throw new GarboardError(notRunning(cluster));
  const files = JSON.parse(await secrets.reveal(credentials.pki)) as TlsFiles;
  return {
    name: cluster,
    server: endpoint,
    ca: files['server-ca.crt'] ?? '',
    user: await issueAdmin(files, { ttlMs }),
  };
}
