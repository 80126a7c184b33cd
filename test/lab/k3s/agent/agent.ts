import { existsSync } from 'node:fs';
import { parse } from 'yaml';
import { type Config, loadConfig } from '../config';
import { agentFlags } from '../flags';
import { Client } from '../http';
import { checkFamilies, type Identity, identityOf } from '../identity';
import type { KeyPair } from '../kubeconfig';
import { light, log, notifyReady, read, retry, version, write } from '../system';
import { connect, parseToken } from '../token';
import { Balancer } from './balancer';
import { labelsOf } from './labels';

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
  labels: Record<string, string>;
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
  balancer.follow(new Client(url, { ca: admission.serverCa, ...admission.kubelet, timeout: 30_000 }));
  await startNode(config, identity, admission, url);
  log('info', 'k3s agent is up and running');
  await notifyReady();
}

/** The part of k3s that servers and agents share. It returns once the Node is registered and labelled. */
export async function startNode(config: Config, identity: Identity, admission: Admission, url: string): Promise<void> {
  checkFamilies(admission.clusterCidrs, 'node-ip', identity.ips);
  const labels = labelsOf(config);
  const registries = config.text('private-registry') ?? '/etc/rancher/k3s/registries.yaml';
  if (existsSync(registries)) parse(read(registries), { version: '1.1' });

  const folder = `${config.dataDir}/agent`;
  write(`${folder}/server-ca.crt`, admission.serverCa);
  write(`${folder}/client-ca.crt`, admission.clientCa);
  const pairs = {
    'client-kubelet': admission.kubelet,
    'serving-kubelet': admission.serving,
    'client-kube-proxy': admission.proxy,
  };
  for (const [name, pair] of Object.entries(pairs)) {
    if (pair)
      for (const [suffix, text] of [
        ['crt', pair.cert],
        ['key', pair.key],
      ])
        write(`${folder}/${name}.${suffix}`, text!);
  }

  const api = new Client(url, { ca: admission.serverCa, ...admission.kubelet });
  const context = { ...admission, ...identity, config, url, api, labels };
  await (light
    ? (await import('./light-kubelet')).startLightKubelet(context)
    : (await import('./kubelet')).startKubelet(context));

  const metadata = {
    labels: { 'node.kubernetes.io/instance-type': 'k3s', ...labels },
    annotations: { 'k3s.io/hostname': identity.name, 'k3s.io/internal-ip': identity.ips.join() },
  };
  await retry(200, () => api.patch(`/api/v1/nodes/${identity.name}`, { metadata }), 'Waiting for the Node');
}
