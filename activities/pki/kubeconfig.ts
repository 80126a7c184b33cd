import { stringify } from 'yaml';

export interface KubeconfigParts {
  /** Of the cluster. Every entry takes it, so that the file merges with others. */
  name: string;
  server: string;
  /** PEM, as are the user's certificate and key. */
  ca: string;
  user: { certificate: string; key: string } | { token: string };
}

export function renderKubeconfig({ name, server, ca, user }: KubeconfigParts): string {
  const base64 = (pem: string): string => Buffer.from(pem).toString('base64');
  const credentials =
    'token' in user
      ? { token: user.token }
      : { 'client-certificate-data': base64(user.certificate), 'client-key-data': base64(user.key) };
  const kubeconfig = {
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name, cluster: { server, 'certificate-authority-data': base64(ca) } }],
    users: [{ name, user: credentials }],
    contexts: [{ name, context: { cluster: name, user: name } }],
    'current-context': name,
  };
  // kubectl reads YAML 1.1, in which a cluster named `no` needs quotes.
  return stringify(kubeconfig, { version: '1.1', lineWidth: 0 });
}
