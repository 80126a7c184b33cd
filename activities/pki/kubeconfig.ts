import { stringify } from 'yaml';

export interface KubeconfigParts {
  /** Of the cluster. Every entry takes it, so that the file merges with others. */
  name: string;
  server: string;
  /** PEM, as are the user's certificate and key. */
  ca: string;
  user: { certificate: string; key: string } | { token: string };
}

/** `exec`: a program on the user's machine gives the token. */
type User = KubeconfigParts['user'] | { exec: { command: string; args: string[] } };

const base64 = (pem: string): string => Buffer.from(pem).toString('base64');

export function renderKubeconfig({ name, server, ca, user }: Omit<KubeconfigParts, 'user'> & { user: User }): string {
  const kubeconfig = {
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name, cluster: { server, 'certificate-authority-data': base64(ca) } }],
    users: [{ name, user: credentialsOf(user) }],
    contexts: [{ name, context: { cluster: name, user: name } }],
    'current-context': name,
  };
  // kubectl reads YAML 1.1, in which a cluster named `no` needs quotes.
  return stringify(kubeconfig, { version: '1.1', lineWidth: 0 });
}

function credentialsOf(user: User): object {
  if ('exec' in user) return { exec: { apiVersion: 'client.authentication.k8s.io/v1beta1', ...user.exec } };
  if ('token' in user) return { token: user.token };
  return { 'client-certificate-data': base64(user.certificate), 'client-key-data': base64(user.key) };
}
