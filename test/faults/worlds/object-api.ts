// Just enough of a Kubernetes API to keep objects, so that the real activities can be crashed by the hundred. It
// checks no content and runs no controller: test/lab/apps.test.ts has a real one.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { stringify } from 'yaml';
import { serverCertificate } from '../../simulators/tls';

const KINDS: Record<string, string[]> = {
  v1: ['Namespace', 'Secret', 'ConfigMap', 'Service', 'ServiceAccount'],
  'apps/v1': ['Deployment'],
  'policy/v1': ['PodDisruptionBudget'],
};
const ROLLED_OUT = { replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1 };

export async function startObjectApi(token: string) {
  /** By path. */
  const objects = new Map<string, any>();
  const deeds: string[] = [];

  function write(path: string, wanted: any, dryRun: boolean): [number, object] {
    const { uid = randomUUID() } = objects.get(path)?.metadata ?? {};
    const status = wanted.kind === 'Deployment' ? ROLLED_OUT : undefined;
    const object = { ...wanted, metadata: { ...wanted.metadata, uid, resourceVersion: '1' }, status };
    if (!dryRun && !objects.has(path)) deeds.push(`create ${path}`);
    if (!dryRun) objects.set(path, object);
    return [200, object];
  }

  function read(path: string): [number, object] {
    const groupVersion = path.replace(/^\/apis?\//, '');
    const resources = KINDS[groupVersion]?.map((kind) => ({
      kind,
      name: `${kind.toLowerCase()}s`,
      namespaced: kind !== 'Namespace',
    }));
    const isCollection = /\/namespaces\/[^/]+\/[^/]+$/.test(path);
    const items = [...objects].filter(([key]) => key.startsWith(`${path}/`)).map(([, object]) => object);
    const fixed: Record<string, object> = { '/version': { gitVersion: 'v1.34.3' }, '/api': { versions: ['v1'] } };
    const found = fixed[path] ?? (resources && { resources }) ?? objects.get(path);
    if (found) return [200, found];
    return isCollection ? [200, { items, metadata: { resourceVersion: '1' } }] : [404, { reason: 'NotFound' }];
  }

  function answer(method: string, { pathname: path, searchParams }: URL, body: any): [number, object] {
    const dryRun = searchParams.has('dryRun');
    if (method === 'GET') return read(path);
    if (method === 'DELETE') return objects.delete(path) ? (deeds.push(`delete ${path}`), [200, {}]) : [404, {}];
    if (method !== 'POST') return write(path, body, dryRun);
    const own = `${path}/${body.metadata.name}`;
    return objects.has(own) ? [409, { reason: 'AlreadyExists' }] : write(own, body, dryRun);
  }

  const certificate = await serverCertificate();
  const server = createServer(certificate, async (request, response) => {
    const body = JSON.parse((await text(request).catch(() => '')) || 'null');
    const [status, reply] =
      request.headers.authorization === `Bearer ${token}`
        ? answer(request.method!, new URL(request.url!, 'https://localhost'), body)
        : [401, {}];
    response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(reply));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `https://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const kubeconfig = stringify({
    clusters: [{ name: 'it', cluster: { server: url, 'certificate-authority-data': btoa(certificate.cert) } }],
    users: [{ name: 'it', user: { token } }],
    contexts: [{ name: 'it', context: { cluster: 'it', user: 'it' } }],
    'current-context': 'it',
  });
  return {
    kubeconfig,
    certificate,
    deeds: () => [...deeds],
    outside: () =>
      Object.fromEntries(
        [...objects].map(([path, { data, spec }]) => [path, [Object.keys(data ?? {}), spec?.template?.spec]]),
      ),
    stop() {
      server.close().closeAllConnections();
      certificate.dispose();
    },
  };
}
