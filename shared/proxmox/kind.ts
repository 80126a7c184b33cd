import { type Kind, lazily } from '../document/kind';
import { renderCluster } from '../k3s/render';
import { byName } from '../lists';
import { maskSecrets } from '../secrets';
import { layOut } from './layout';
import { clusterOn } from './resolve';
import { type ProxmoxDocument, type ProxmoxSpec, proxmoxSchema } from './schema';
import { checkSpec, checkVmLimit, specWarnings } from './validate';
import { firstConfig } from './vm-config';
import type { Vm } from './vms';

const schema = lazily(proxmoxSchema);

function renderVm(vm: Vm): object {
  const { title: name, host: node, image: template, pool, hardware, bridge, vlan, tags, disks } = vm;
  // As for a template that has the first disk and a cloud-init drive.
  const { [disks[0]?.slot ?? '']: _templateDisk, ...config } = firstConfig(vm, { ide2: 'cloudinit' });
  const shown = disks.map(({ sized, ...disk }) => disk);
  return { name, node, template, pool, ...hardware, bridge, vlan, tags, disks: shown, config };
}

function render(spec: ProxmoxSpec): object {
  const { vms } = layOut(spec);
  const rendered = byName(renderCluster(clusterOn(spec, vms)).nodes);
  return { nodes: vms.map((vm) => ({ ...rendered.get(vm.name), vm: renderVm(maskSecrets(vm)) })) };
}

export const proxmox: Kind<ProxmoxDocument> = {
  get schema() {
    return schema();
  },
  checkLimits: checkVmLimit,
  check: ({ spec }, dropped) => checkSpec(spec, dropped),
  warnings: ({ spec }) => specWarnings(spec),
  render: ({ spec }) => render(spec),
  example: (name) => `kind: proxmox
name: ${JSON.stringify(name)}
provider:
  url: https://pve1.example.com:8006
  # USER@REALM!TOKENID=SECRET
  token: { env: PROXMOX_TOKEN }
  # A copy of /etc/pve/pve-root-ca.pem, unless the certificate is a public one.
  # ca: { file: pve-root-ca.pem }
spec:
  cluster_name: ${JSON.stringify(name.slice(0, 30).replace(/-+$/, ''))}
  proxmox_nodes: [pve1, pve2, pve3]
  private_ssh_key: ~/.ssh/id_ed25519
  ha_control_plane: true

  masters: &vm
    # A cloud-init template, with its disk at virtio0.
    image: debian-13
    ssh_user: debian
    ssh_keys: { file: ~/.ssh/id_ed25519.pub }
    subnet: 192.0.2.0/24
    gw: 192.0.2.1
    cores: 2
    memory: 4096
    disks: [{ size: 20G, storage: local-lvm }]

  pools:
    - { <<: *vm, name: general, workers: 2 }
`,
};
