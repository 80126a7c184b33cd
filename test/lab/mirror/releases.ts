import { execFileSync } from 'node:child_process';

const realBinary = process.env.LAB_K3S_BINARY;
const realVersion = realBinary && execFileSync(realBinary, ['--version'], { encoding: 'utf8' }).split(' ')[2];

/** The release that documents name, unless a test asks for another. */
export const defaultVersion = realVersion || 'v1.34.3+k3s1';

/** Oldest first. The stand-in runs Kubernetes 1.34 under each name. */
export const versions = realVersion
  ? [realVersion]
  : ['v1.32.11+k3s1', 'v1.33.7+k3s3', 'v1.34.3+k3s1', 'v1.34.3+k3s2', 'v1.34.4+k3s1', 'v1.35.1+k3s1', 'v1.36.3+k3s1'];

export const channels: Record<string, string> = {
  stable: defaultVersion,
  latest: versions.at(-1)!,
  ...Object.fromEntries(versions.map((tag) => [tag.split('.', 2).join('.'), tag])),
};

/** The stand-in's `k3s` file. It carries its version; the rest is shared by all hosts. */
export function launcher(version: string): string {
  return `#!/bin/sh
case \${0##*/} in kubectl | ctr | crictl) set -- "\${0##*/}" "$@" ;; esac
case \${1:-} in
--version | -v)
  printf 'k3s version %s (stand-in)\\ngo version go1.24.9\\n' '${version}'
  exit ;;
kubectl)
  shift
  KUBECONFIG=\${KUBECONFIG:-/etc/rancher/k3s/k3s.yaml} exec /opt/lab/bin/kubectl "$@" ;;
ctr)
  shift
  exec /usr/lib/lab/ctr --address /run/k3s/containerd/containerd.sock --namespace k8s.io "$@" ;;
esac
LAB_K3S_VERSION='${version}' exec /opt/lab/node --v8-pool-size=1 /opt/lab/launch.cjs "$@"
`;
}
