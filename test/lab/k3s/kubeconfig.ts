export interface KeyPair {
  cert: string;
  key: string;
}

export function kubeconfigOf(server: string, ca: string, { cert, key }: KeyPair): string {
  return `apiVersion: v1
clusters:
- cluster:
    certificate-authority-data: ${btoa(ca)}
    server: ${server}
  name: default
contexts:
- context:
    cluster: default
    user: default
  name: default
current-context: default
kind: Config
users:
- name: default
  user:
    client-certificate-data: ${btoa(cert)}
    client-key-data: ${btoa(key)}
`;
}
