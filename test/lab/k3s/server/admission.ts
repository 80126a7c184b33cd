import type { Admission } from '../agent/agent';
import { type Client, HttpError, tolerate } from '../http';
import type { Identity } from '../identity';
import { sha256 } from '../system';
import type { Pki } from './pki';
import type { Settings } from './settings';

const secrets = '/api/v1/namespaces/kube-system/secrets';
export const passwordSecretOf = (node: string): string => `${secrets}/${node}.node-password.k3s`;

/** The first host to use a name keeps it, until its Node is deleted. */
export async function checkNodePassword(api: Client, { name, password }: Identity): Promise<void> {
  const hash = btoa(sha256(password));
  const secret = { metadata: { name: `${name}.node-password.k3s` }, immutable: true, data: { hash } };
  const stored = (await api.post(secrets, secret).catch(tolerate(409))) ?? (await api.get(passwordSecretOf(name)));
  if (stored.data.hash !== hash) {
    throw new HttpError(
      403,
      "Node password rejected, duplicate hostname or contents of '/etc/rancher/node/password' may not match server node-passwd entry, try enabling a unique node name with the --with-node-id flag",
    );
  }
}

export async function admit(settings: Settings, pki: Pki, node: Identity, light: boolean): Promise<Admission> {
  const { name, ips, externalIps } = node;
  const [kubelet, serving, proxy] = await Promise.all([
    pki.issue('client-ca', `/O=system:nodes/CN=system:node:${name}`),
    light ? undefined : pki.issue('server-ca', `/CN=${name}`, [name, 'localhost', '127.0.0.1', ...ips, ...externalIps]),
    light ? undefined : pki.issue('client-ca', '/CN=system:kube-proxy'),
  ]);
  return {
    serverCa: pki.read('server-ca.crt'),
    clientCa: pki.read('client-ca.crt'),
    clusterCidrs: settings.clusterCidrs,
    clusterDns: settings.clusterDns,
    clusterDomain: settings.clusterDomain,
    flannel: settings.flannelBackend !== 'none',
    kubeProxy: !settings.config.on('disable-kube-proxy'),
    kubelet,
    serving,
    proxy,
  };
}
