import { existsSync } from 'node:fs';
import { parse } from 'yaml';
import { type Config, loadConfig } from '../config';
import { agentFlags } from '../flags';
import { Client } from '../http';
import { checkFamilies, type Identity, identityOf } from '../identity';
import type { KeyPair } from '../kubeconfig';
import { light, log, notifyReady, read, retry, sleep, version, write } from '../system';
import { connect, parseToken } from '../token';
import { Balancer } from './balancer';
import { labelsOf } from './labels';
import { startLightKubelet } from './light-kubelet';

/** What a server tells a node that it admits. */
export interface Admission {
  serverCa: string;
  clientCa: string;
  clusterCidrs: string[];
  clusterDns: string[];
  clusterDomain: string;
  flannel: boolean;
  kubeProxy: boolean;
  kubelet: KeyPair;
  /** Not for light nodes. */
  serving?: KeyPair;
  proxy?: KeyPair;
}

export interface NodeContext extends Admission, Identity {
  config: Config;
  /** The API's address on this host, and a client for it with the node's certificate. */
  url: string;
  api: Client;
  /** What k3s sets on the Node at each start. */
  metadata: { labels: Record<string, string>; annotations: Record<string, string> };
}

export async function runAgent(args: string[]): Promise<void> {
  const config = loadConfig(args, agentFlags, 'refuse');
  const [server, secret] = [config.text('server'), config.secret('token')];
  if (!secret) throw new Error('--token is required');
  if (!server) throw new Error('--server is required');
  if (!server.startsWith('https://')) throw new Error(`only https:// URLs are supported, invalid scheme: ${server}`);
  log('info', `Starting k3s agent ${version} (stand-in)`);

  const token = parseToken(secret);
  const balancer = new Balancer(server, `${config.dataDir}/agent/etc/k3s-agent-load-balancer.json`);
  const url = await balancer.listen(Number(config.text('lb-server-port') ?? 6444));
  const supervisor = await retry(
    500,
    () => balancer.attempt(() => connect(url, token, token.user ?? 'node')),
    'Failed to validate connection to cluster',
  );
  const identity = identityOf(config);
  const admission: Admission = await retry(
    1000,
    () => balancer.attempt(() => supervisor.post('/v1-k3s/config', { ...identity, light })),
    'Waiting to retrieve agent configuration; server is not ready',
  );
  const node = prepareNode(config, identity, admission, url);
  const started = startNode(node);
  // Coming second, the health check can take over the connection that registered the Node.
  await Promise.race([started, sleep(light ? 10_000 : 0)]);
  balancer.follow(node.api);
  await started;
  log('info', 'k3s agent is up and running');
  await notifyReady();
}

/** Checks what servers and agents check alike, and saves the node's certificates. */
export function prepareNode(config: Config, identity: Identity, admission: Admission, url: string): NodeContext {
  checkFamilies(admission.clusterCidrs, 'node-ip', identity.ips);
  const metadata = {
    labels: { 'node.kubernetes.io/instance-type': 'k3s', ...labelsOf(config) },
    annotations: { 'k3s.io/hostname': identity.name, 'k3s.io/internal-ip': identity.ips.join() },
  };
  const registries = config.text('private-registry') ?? '/etc/rancher/k3s/registries.yaml';
  if (existsSync(registries)) parse(read(registries), { version: '1.1' });

  const save = (name: string, pair?: Partial<KeyPair>): void => {
    if (pair?.cert) write(`${config.dataDir}/agent/${name}.crt`, pair.cert);
    if (pair?.key) write(`${config.dataDir}/agent/${name}.key`, pair.key);
  };
  save('server-ca', { cert: admission.serverCa });
  save('client-ca', { cert: admission.clientCa });
  save('client-kubelet', admission.kubelet);
  save('serving-kubelet', admission.serving);
  save('client-kube-proxy', admission.proxy);

  const api = new Client(url, { ca: admission.serverCa, ...admission.kubelet, timeout: 30_000 });
  return { ...admission, ...identity, config, url, api, metadata };
}

/** Returns once the Node is registered and labelled. */
export async function startNode(node: NodeContext): Promise<void> {
  if (light) return startLightKubelet(node);
  await (await import('./kubelet')).startKubelet(node);
  await retry(
    200,
    () => node.api.patch(`/api/v1/nodes/${node.name}`, { metadata: node.metadata }),
    'Waiting for the Node',
  );
}
