// What kube-vip and Cilium add to a cluster, and what they ask of it.
import { invalidAt, warningAt } from '../../document/findings';
import type { Failure, Path } from '../../errors';
import { formatTaint } from '../../kubernetes/syntax';
import { isRoutable, parseIp } from '../../network';
import type { K3sCluster, K3sConfig, K3sNode } from '../cluster';
import { apiPort } from '../config';
import { mergeConfigs } from '../flags';
import {
  CILIUM,
  CILIUM_FLAGS,
  ciliumObjects,
  DEFAULT_CILIUM_VERSION,
  DEFAULT_HELM_FLAGS,
  taintsAgainstInstall,
} from './cilium';
import { DEFAULT_KUBE_VIP_IMAGE, KUBE_VIP, kubeVipObjects } from './kube-vip';
import type { AddonSpec } from './schema';

function manifestOf(objects: object[]): string {
  return objects.map((object) => `---\n${JSON.stringify(object, null, 2)}\n`).join('');
}

export function withAddons(cluster: K3sCluster, spec: AddonSpec): K3sCluster {
  const { api_vip: address, kube_vip_dev: device, kube_vip_image: image = DEFAULT_KUBE_VIP_IMAGE } = spec;
  const port = apiPort(cluster.nodes[0] ?? { flags: {} });
  // A server has its API server on the next port. An agent's balancer is there too, unless the API's port was moved.
  const localApiPort = port + 1;
  const apiHost = cluster.apiHost ?? address;
  const serverFlags = {
    ...(spec.cilium && CILIUM_FLAGS),
    ...(address && address !== apiHost && { 'tls-san': [address] }),
  };
  const agentFlags: K3sConfig = spec.cilium && port !== 6443 ? { 'lb-server-port': String(localApiPort) } : {};
  const nodes = cluster.nodes.map((node): K3sNode => {
    if (node.role === 'agent') return { ...node, flags: mergeConfigs(node.flags, agentFlags) };
    const vipInterface = spec.kube_vip_enable && device ? { vipInterface: device } : {};
    return { ...node, ...vipInterface, flags: mergeConfigs(node.flags, serverFlags) };
  });

  const { cilium_version: version = DEFAULT_CILIUM_VERSION, cilium_helm_flags: helmFlags = DEFAULT_HELM_FLAGS } = spec;
  const cilium = { version, helmFlags, podCidrs: cluster.fixed.podCidrs, localApiPort, nodes };
  const manifests = {
    ...(spec.cilium && { [CILIUM]: manifestOf(ciliumObjects(cilium)) }),
    ...(spec.kube_vip_enable &&
      address && { [KUBE_VIP]: manifestOf(kubeVipObjects({ address, port, image, device })) }),
  };
  return { ...cluster, nodes, manifests, ...(apiHost && { apiHost }), ...(spec.cilium && { providesNetwork: true }) };
}

/** `taintsPath` is where the servers' taints are in the document. */
export function checkAddons(spec: AddonSpec, { nodes }: K3sCluster, taintsPath: Path): Failure[] {
  return [...checkVip(spec, nodes), ...(spec.cilium ? checkCilium(nodes, taintsPath) : [])];
}

function checkVip({ api_vip: vip, kube_vip_enable: enabled }: AddonSpec, nodes: K3sNode[]): Failure[] {
  const refuse = (cause: string, remedy: string): Failure[] => [invalidAt(['spec', 'api_vip'], cause, remedy)];
  const free = "Give a free address in the servers' subnet";
  if (!enabled) return [];
  if (!vip) return refuse('is required with kube_vip_enable', free);
  if (!parseIp(vip) || !isRoutable(vip))
    return refuse(`kube-vip cannot hold ${vip}`, `${free}. A name goes in api_host`);
  const owner = nodes.find(({ ips }) => ips.includes(vip));
  return owner ? refuse(`${vip} is the address of ${owner.name}`, free) : [];
}

function checkCilium(nodes: K3sNode[], taintsPath: Path): Failure[] {
  const servers = nodes.filter(({ role }) => role === 'server');
  if (servers.some(({ flags }) => flags['disable-helm-controller'])) {
    return [invalidAt(['spec', 'cilium'], 'needs the Helm controller', 'Remove --disable-helm-controller')];
  }
  const obstacles = servers.map(taintsAgainstInstall);
  const taint = obstacles[0]?.[0];
  if (!taint || obstacles.some((taints) => taints.length === 0)) return [];
  const cause = `k3s installs Cilium with a Job on a server, and ${formatTaint(taint)} keeps that Job off them all`;
  const remedy =
    'Taint the servers with CriticalAddonsOnly or node-role.kubernetes.io/control-plane:NoSchedule instead';
  return [invalidAt(taintsPath, cause, remedy)];
}

export function addonWarnings(spec: AddonSpec): string[] {
  const needs = {
    kube_vip_dev: 'kube_vip_enable',
    kube_vip_image: 'kube_vip_enable',
    cilium_version: 'cilium',
    cilium_helm_flags: 'cilium',
  } as const;
  return Object.entries(needs)
    .filter(([input, needed]) => input in spec && !spec[needed])
    .map(([input, needed]) => warningAt(['spec', input], `has no effect without ${needed}`));
}
