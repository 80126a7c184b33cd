// The one judge of every contender. It watches the first server with k3s's own admin credentials.
import { once } from 'node:events';
import { get } from 'node:https';
import { createInterface } from 'node:readline';
import { parse } from 'yaml';
import { type Host, until } from '../lab';
import { UNDELAYED_SOURCE } from './delay';
import type { Labels } from './documents';

/** Resolves once all these nodes are Ready and have the labels. */
export async function observe(server: Host, names: string[], labels: Labels, signal: AbortSignal): Promise<void> {
  const isDone = ({ metadata, status }: any): boolean =>
    status.conditions?.some((condition: any) => condition.type === 'Ready' && condition.status === 'True') &&
    Object.entries(labels).every(([key, value]) => metadata.labels[key] === value);

  const patiently = (what: string, probe: () => unknown) =>
    until(what, () => signal.aborted || probe(), { seconds: 900 });
  let credentials: object | undefined;
  await patiently('the first server', async () => server.listensOn(6443) && (credentials = await adminOf(server)));
  await patiently('the nodes', async () => {
    const target = { host: server.ip, port: 6443, path: '/api/v1/nodes?watch=true', localAddress: UNDELAYED_SOURCE };
    const [response] = await once(get({ ...target, ...credentials, signal }), 'response');
    const pending = new Set(names);
    try {
      if (response.statusCode !== 200) throw new Error(`status ${response.statusCode}`);
      for await (const line of createInterface(response)) {
        const { type, object: node } = JSON.parse(line);
        if (type !== 'DELETED' && isDone(node)) pending.delete(node.metadata.name);
        else pending.add(node.metadata.name);
        if (pending.size === 0) return true;
      }
    } finally {
      response.destroy();
    }
  });
}

async function adminOf(server: Host): Promise<object> {
  const { clusters, users } = parse(await server.exec('cat /etc/rancher/k3s/k3s.yaml'));
  return {
    ca: atob(clusters[0].cluster['certificate-authority-data']),
    cert: atob(users[0].user['client-certificate-data']),
    key: atob(users[0].user['client-key-data']),
  };
}
