// The `proxmox` document: the inputs of akazantzidis/k3s-tf under their own names, and Garboard's additions.
import type * as z from 'zod';
import { type Envelope, envelope } from '../document/envelope';
import { list, object, optional } from '../document/structures';
import { boolean, integer, matching, parsed, Refusal, secret } from '../document/values';
import { type CommonSpec, commonInputs } from '../k3s/schema';
import { parseHost, parseIp } from '../network';
import { checkPrivateKey, type Connection, connectionSchema } from '../ssh/connection';
import { hostName, type MastersSpec, mastersSchema, namePart, poolSchema, type PoolSpec } from './group-schema';
import { k3sInputs, type K3sInputs } from './k3s-inputs';
import { type Provider, providerSchema } from './provider';

export interface ProxmoxSpec extends CommonSpec, K3sInputs {
  cluster_name?: string;
  ha_control_plane?: boolean;
  masters: MastersSpec;
  pools?: PoolSpec[];
  proxmox_nodes: string[];
  private_ssh_key?: string;
  connection?: Connection;
  cloudinit_nameserver?: string;
  cloudinit_search_domain?: string;
  vm_boot?: string;
  vm_cpu_type?: string;
  vm_sockets?: number;
  exec_ansible?: boolean;
}

export type ProxmoxDocument = Envelope<'proxmox', ProxmoxSpec, Provider>;

export const DEFAULTS = {
  cluster_name: 'default-cluster',
  vm_boot: 'order=virtio0',
  vm_cpu_type: 'host',
  vm_sockets: 1,
};

function checkKey(value: string): Refusal | undefined {
  if (value.includes('PRIVATE KEY')) return undefined;
  const remedy = 'Send the key itself, or use the garboard CLI, which reads a path';
  return checkPrivateKey(value) ?? new Refusal('is not a private key', remedy);
}

/** Proxmox takes several with spaces between. */
function several(parse: (text: string) => string | undefined, what: string): z.ZodType<string> {
  return parsed((written) => {
    const values = written.split(/[\s,;]+/).map(parse);
    return values.every(Boolean) ? values.join(' ') : undefined;
  }, what);
}

function specSchema(): z.ZodType<ProxmoxSpec> {
  const shape = {
    cluster_name: optional(namePart(), "The start of each VM's name. It cannot change later.", DEFAULTS.cluster_name),
    ha_control_plane: optional(boolean(), 'Three masters rather than one.', false),
    masters: mastersSchema().describe('The VMs of the k3s servers.'),
    pools: optional(list(poolSchema()), 'The pools of workers.', []),
    proxmox_nodes: list(hostName()).describe('The Proxmox hosts that VMs are spread over.'),
    private_ssh_key: optional(
      secret(checkKey).meta({ 'x-path': true }),
      'The key that Garboard logs in with, or its path, which the CLI reads. By default, the SSH agent or `user_password`.',
    ),
    connection: optional(connectionSchema(), 'Further SSH settings for every VM, such as a bastion or a passphrase.'),
    cloudinit_nameserver: optional(
      several(parseIp, 'an IP address'),
      "The VMs' DNS servers. By default, their host's.",
    ),
    cloudinit_search_domain: optional(
      several(parseHost, 'a DNS domain'),
      "The VMs' search domain. By default, their host's.",
    ),
    vm_boot: optional(
      matching(/^order=[a-z]+\d+(;[a-z]+\d+)*$/, 'a boot order', 'Write it as order=scsi0;net0'),
      'The boot order. It must name a disk that the template has.',
      DEFAULTS.vm_boot,
    ),
    vm_cpu_type: optional(matching(/^\w[\w.,;=+-]*$/, 'a CPU type'), 'The CPU type.', DEFAULTS.vm_cpu_type),
    vm_sockets: optional(integer(1, 64), 'CPU sockets in each VM.', DEFAULTS.vm_sockets),
    ...k3sInputs(),
    ...commonInputs(),
    exec_ansible: optional(boolean(), 'An early input of the module. It has no effect: Garboard installs k3s itself.'),
  };
  const terraform = "It belongs to Terraform's module block: remove it";
  const refused = { source: terraform, version: terraform, depends_on: terraform, providers: terraform };
  return object(shape, { blankIsAbsent: true, refused }).describe('The cluster and its VMs.');
}

export function proxmoxSchema(): z.ZodType<ProxmoxDocument> {
  return envelope('proxmox', { spec: specSchema(), provider: providerSchema() });
}
