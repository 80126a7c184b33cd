// Reads all that a plan needs to know of Proxmox. It changes nothing.
import { refuseAll } from '../../shared/errors';
import type { Estate, LiveVm, Rights, Supplies } from '../../shared/proxmox/estate';
import { findRecorded } from '../../shared/proxmox/plan';
import type { Provider } from '../../shared/proxmox/provider';
import { allows, EVERY_VM, lackOfRights, on } from '../../shared/proxmox/rights';
import { markIn, type VmRecord } from '../../shared/proxmox/state';
import { keysDigest, keysIn, type VmConfig } from '../../shared/proxmox/vm-config';
import { nodeNameOf } from '../../shared/proxmox/vms';
import { addressesOf } from './addresses';
import { type Guest, isGuest, type Proxmox } from './client';
import { hidden } from './find';

export interface SurveyInput {
  provider: Provider;
  records: Record<string, Pick<VmRecord, 'vmid' | 'mark' | 'made'>>;
  wanted: string[];
  replace: string[];
  images: string[];
  /** Not read: what an input holds in plain is not redacted from the result, should a password be the same word. */
  names?: string[];
  /** An address that kube-vip is about to take. */
  newVip?: string;
}

const COMPARED =
  /^(cores|sockets|memory|cpu|tags|boot|scsihw|nameserver|searchdomain|protection|lock|net0|ipconfig0|(virtio|scsi|sata|ide)\d+)$/;

export async function survey(api: Proxmox, input: SurveyInput): Promise<Estate> {
  const { records, wanted, replace } = input;
  const [rights, resources] = await Promise.all([api.rights(), api.resources()]);
  refuseAll(lackOfRights(rights, on(EVERY_VM, 'VM.Audit')), {
    code: 'preflight',
    subject: api.url,
    cause: 'its VMs cannot be listed with this token',
  });
  const hosts = resources
    .filter(({ type }) => type === 'node')
    .map(({ node, status }) => ({ name: node, online: status === 'online' }));
  const guests = resources.filter(isGuest);
  await requireVisible(api, records, guests);

  const online = hosts.filter((host) => host.online).map(({ name }) => name);
  const [ids, names] = [new Set(Object.values(records).map(({ vmid }) => vmid)), new Set(wanted)];
  const concerned = guests.filter(
    ({ type, template, vmid, name = '' }) =>
      type === 'qemu' && !template && (ids.has(vmid) || names.has(nodeNameOf(name))),
  );
  // Proxmox names a VM's pool only to those who may audit it.
  const noPool = allows(rights, ['/pool/', 'Pool.Audit']) ? '' : undefined;
  const vms = (await readAll(api, concerned, online)).map((vm) => ({ ...vm, pool: vm.pool ?? noPool }));
  const estate = { rights, hosts, vms };
  const existing = new Map(
    Object.entries(records).map(([name, it]) => [name, findRecorded(name, it, estate)?.ref.vmid]),
  );
  const needsNoVm = wanted.every((name) => records[name]?.made && existing.get(name) && !replace.includes(name));
  if (needsNoVm && !input.newVip) return estate;

  const ours = new Set(existing.values());
  const others = guests.filter(({ vmid, node }) => !ours.has(vmid) && online.includes(node));
  const [templates, taken, storages, pools] = await Promise.all([
    readTemplates(api, guests, input.images, online),
    Promise.all(others.map((it) => addressesOf(api, it))),
    storagesOf(api, online),
    poolsOf(api, rights),
  ]);
  return { ...estate, supplies: { templates, taken: taken.flat(), storages, pools } };
}

async function requireVisible(api: Proxmox, records: SurveyInput['records'], guests: Guest[]): Promise<void> {
  const listed = new Set(guests.map(({ vmid }) => vmid));
  for (const [name, { vmid }] of Object.entries(records)) {
    if (vmid && !listed.has(vmid) && !(await api.isFree(vmid))) throw hidden({ name, vmid });
  }
}

async function readAll(api: Proxmox, guests: Guest[], online: string[]): Promise<LiveVm[]> {
  const read = async ({ vmid, node: host, name: title, pool, template }: Guest): Promise<LiveVm[]> => {
    const listed = { vmid, host, title, pool };
    if (!online.includes(host)) return [{ ...listed, status: 'unknown', config: {} }];
    const config = await api.config({ host, vmid });
    // Asked again, as a VM that moved since the listing must not pass for deleted.
    if (!config) return (await api.isFree(vmid)) ? [] : Promise.reject(hidden({ name: title ?? host, vmid }));
    // The list's own status is seconds old.
    const status = !template && (await api.isRunning({ host, vmid })) ? 'running' : 'stopped';
    const compared: VmConfig = Object.fromEntries(Object.entries(config).filter(([key]) => COMPARED.test(key)));
    return [
      { ...listed, status, mark: markIn(config.description), keys: keysDigest(keysIn(config)), config: compared },
    ];
  };
  return (await Promise.all(guests.map(read))).flat();
}

/** Those that are not asked for are only named, to suggest one. */
async function readTemplates(api: Proxmox, guests: Guest[], images: string[], online: string[]): Promise<LiveVm[]> {
  const templates = guests.filter(({ type, template }) => type === 'qemu' && template);
  const isWanted = ({ name = '' }: Guest): boolean => images.includes(name);
  const others = templates.filter((it) => !isWanted(it));
  return [...(await readAll(api, templates.filter(isWanted), online)), ...(await readAll(api, others, []))];
}

async function storagesOf(api: Proxmox, hosts: string[]): Promise<Supplies['storages']> {
  const ofHost = async (host: string): Promise<[string, Supplies['storages'][string]]> => {
    const active = (await api.storages(host)).filter((storage) => storage.active);
    return [host, active.map(({ storage, shared }) => ({ name: storage, shared: Boolean(shared) }))];
  };
  return Object.fromEntries(await Promise.all(hosts.map(ofHost)));
}

async function poolsOf(api: Proxmox, rights: Rights): Promise<string[] | undefined> {
  return allows(rights, ['/pool/', 'Pool.Audit']) ? (await api.pools()).map(({ poolid }) => poolid) : undefined;
}
