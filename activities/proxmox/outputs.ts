import type { ClusterRecord } from '../../shared/cluster-record';
import type { ProxmoxDocument } from '../../shared/proxmox/schema';
import type { ProxmoxState } from '../../shared/proxmox/state';
import { groupsOf, nodeNameOf } from '../../shared/proxmox/vms';
import { k3sAccessOutputs, nodeStatusOf } from '../k3s/outputs';
import type { KindOutputs } from '../outputs';

export const proxmoxOutputs: KindOutputs<ClusterRecord<ProxmoxDocument, Partial<ProxmoxState>>> = {
  ...k3sAccessOutputs,

  derive({ document, state }) {
    const withRole = (wanted: string): object[] =>
      groupsOf(document.spec)
        .filter(({ role }) => role === wanted)
        .flatMap(({ titles }) => titles)
        .flatMap((name) => {
          const record = state.vms?.[nodeNameOf(name)];
          return record?.made ? [{ name, ipaddress: record.ip }] : [];
        });
    const outputs = { masters: withRole('server'), workers: withRole('agent'), api_endpoint: state.endpoint };
    return { outputs, status: { nodes: nodeStatusOf(state) } };
  },
};
