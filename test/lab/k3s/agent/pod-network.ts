// Stands in for flannel: a bridge on each node, and a route to every other node's pods.
import { existsSync, readdirSync } from 'node:fs';
import { Client, watchNodes } from '../http';
import { familyOf } from '../identity';
import { execute, log, retry, write } from '../system';
import type { NodeContext } from './agent';

const ownCniFolder = '/etc/cni/net.d';

export const cniFolderOf = ({ flannel, config }: NodeContext): string =>
  flannel ? `${config.dataDir}/agent/etc/cni/net.d` : ownCniFolder;

export const hasOwnCni = (): boolean =>
  existsSync(ownCniFolder) && readdirSync(ownCniFolder).some((name) => /\.(conf|conflist|json)$/.test(name));

function writeCni(folder: string, podCidrs: string[]): void {
  const ipam = { type: 'host-local', dataDir: '/run/k3s/ipam', ranges: podCidrs.map((subnet) => [{ subnet }]) };
  const bridge = { type: 'bridge', bridge: 'cni0', isDefaultGateway: true, hairpinMode: true, ipam };
  const plugins = [bridge, { type: 'portmap', capabilities: { portMappings: true } }];
  write(`${folder}/10-lab.conflist`, JSON.stringify({ cniVersion: '1.0.0', name: 'lab', plugins }));
}

/** Plays the installer of the user's own CNI, once `Host.installCni` has asked for it. */
export function offerCni(podCidrs: string[]): void {
  void retry(300, () => {
    if (!existsSync(`${ownCniFolder}/lab.install`)) throw new Error('not asked');
    writeCni(ownCniFolder, podCidrs);
  });
}

export function startPodNetwork(context: NodeContext): void {
  for (const setting of ['ipv4/ip_forward', 'ipv6/conf/all/forwarding'])
    void execute('sysctl', ['-w', `net/${setting}=1`]);
  const seen = new Map<string, string>();
  watchNodes(new Client(context.url, { ca: context.serverCa, ...context.proxy }), (node, type) => {
    const { name } = node.metadata;
    const podCidrs: string[] = node.spec.podCIDRs ?? [];
    const ips: string[] = (node.status.addresses ?? []).flatMap(({ type, address }: any) =>
      type === 'InternalIP' ? address : [],
    );
    const state = `${podCidrs} ${ips}`;
    if (type === 'DELETED') seen.delete(name);
    if (type === 'DELETED' || podCidrs.length === 0 || seen.get(name) === state) return;
    seen.set(name, state);

    if (name === context.name) return context.flannel ? writeCni(cniFolderOf(context), podCidrs) : offerCni(podCidrs);
    for (const cidr of podCidrs) {
      const via = ips.find((ip) => familyOf(ip) === familyOf(cidr));
      if (!via) continue;
      execute('ip', ['route', 'replace', cidr, 'via', via, 'dev', 'eth0', 'onlink']).catch((error) =>
        log('error', error.message),
      );
    }
  });
}
