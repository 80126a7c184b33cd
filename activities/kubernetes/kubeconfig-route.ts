// The way to a cluster that a user's kubeconfig describes.
import https from 'node:https';
import { urlToHttpOptions } from 'node:url';
import { readKubeconfig } from '../../shared/kubernetes/kubeconfig';
import { KEEP_ALIVE, type Route } from './route';

export async function kubeconfigRoute(kubeconfig: string): Promise<Route> {
  const { cluster, user, url } = readKubeconfig(kubeconfig);

  // The library reads files as it parses, so it gets only the entries that were checked.
  const { KubeConfig } = await import('@kubernetes/client-node');
  const config = new KubeConfig();
  config.loadFromString(
    JSON.stringify({
      clusters: [{ name: 'current', cluster }],
      users: [{ name: 'current', user }],
      contexts: [{ name: 'current', context: { cluster: 'current', user: 'current' } }],
      'current-context': 'current',
    }),
  );
  const options: https.RequestOptions = {};
  await config.applyToHTTPSOptions(options);

  const { hostname, port } = urlToHttpOptions(url);
  return {
    label: url.host,
    server: url.host,
    options: {
      ...options,
      hostname,
      port,
      path: url.pathname.replace(/\/$/, ''),
      rejectUnauthorized: true,
      agent: cluster['proxy-url'] ? options.agent : new https.Agent(KEEP_ALIVE),
    },
  };
}
