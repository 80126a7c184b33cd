// Sorts VMs into those that stay, come and go, or refuses. Pure.
import { invalidAt, suggestName } from '../document/findings';
import { refuseAll, type Failure } from '../errors';
import { cidrContains } from '../network';
import type { Estate, LiveVm, Source } from './estate';
import { isBelowStartIndex, layOut } from './layout';
import { revise, type Kept, type VmRevision } from './revision';
import { EVERY_VM, lackOfRights, on, type Need } from './rights';
import type { ProxmoxSpec } from './schema';
import { sourceOf } from './source';
import { newMark, withMark, type VmRecord, type VmRef } from './state';
import { addressesIn } from './vm-config';
import { type Group, groupsOf, nodeNameOf, type Place, type Vm } from './vms';

export interface VmSituation {
  name: string;
  clusterId: string;
  operation: string;
  spec: ProxmoxSpec;
  records: Record<string, VmRecord>;
  estate: Estate;
  adopt: boolean;
  replace: string[];
}

export interface Birth {
  vm: Vm;
  source: Source;
  /** An earlier attempt chose this id, and may have got further. */
  begun?: VmRef;
  /** The id of its VM that is no longer there. */
  lost?: number;
}

export interface Death {
  name: string;
  record: VmRecord;
  /** Unset if there is no VM to delete. */
  found?: { ref: VmRef; live: LiveVm };
}

export interface VmPlan {
  /** All that are wanted. */
  vms: Vm[];
  births: Birth[];
  kept: VmRevision[];
  deaths: Death[];
}

/** The VM that a record stands for. One whose mark cannot be read, on a host that is down or in mid-clone, may be it. */
export function findRecorded(name: string, { vmid, mark, made }: Partial<VmRecord>, { vms }: Estate): Death['found'] {
  const live = vms.find((vm) => vm.vmid === vmid);
  if (!live || !mark) return undefined;
  const mayBeOurs = live.status === 'unknown' || (!made && live.config.lock === 'clone' && !live.mark);
  return live.mark === mark || mayBeOurs ? { ref: { name, vmid: live.vmid, host: live.host, mark }, live } : undefined;
}

/** Its notes were edited. It may not be touched, and it must not pass for gone. */
function lostMark(name: string, record: VmRecord | undefined, { vms }: Estate): Failure[] {
  const live = vms.find(({ vmid, title = '' }) => vmid === record?.vmid && nodeNameOf(title) === name);
  if (!live || !record?.made || !record.mark || live.mark || live.status === 'unknown') return [];
  const remedy = `Put the line "${withMark(record.mark)}" back, or drop its record with \`garboard forget\` and \`--node ${name}\`.`;
  return [
    { code: 'lost-mark', subject: name, cause: `the notes of VM ${live.vmid} have lost Garboard's mark`, remedy },
  ];
}

export function recordedVms(records: Record<string, VmRecord>, estate: Estate): Death[] {
  return Object.entries(records).map(([name, record]) => ({ name, record, found: findRecorded(name, record, estate) }));
}

export function planVms(situation: VmSituation): VmPlan {
  const { spec, estate, replace } = situation;
  const groups = new Map(groupsOf(spec).flatMap((group) => group.titles.map((title) => [nodeNameOf(title), group])));
  const recorded = new Map(recordedVms(situation.records, estate).map((it) => [it.name, it]));
  const strangers = [...groups.keys()].flatMap((name) => (recorded.get(name)?.found ? [] : namesakes(name, situation)));
  const adoptees = new Map(
    strangers.flatMap((it) => ('live' in it ? [[nodeNameOf(it.live.title ?? ''), it] as const] : [])),
  );
  const deaths = [...recorded.values()].filter(
    ({ name, found }) => !groups.has(name) || (found && replace.includes(name)),
  );

  const places = new Map<string, Partial<Place>>([
    ...[...recorded.values()].map((it) => [it.name, placeOf(it, groups.get(it.name), situation)] as const),
    ...[...adoptees].map(([name, { live, ip }]) => [name, { ip, host: live.host }] as const),
  ]);
  const offline = estate.hosts.filter(({ online }) => !online).map(({ name }) => name);
  const taken = [...(estate.supplies?.taken ?? []), ...deaths.map(({ record }) => record.ip)];
  const layout = layOut(spec, { places, taken, offline });

  const kept = layout.vms.flatMap((vm) => {
    const it = keep(vm, recorded.get(vm.name), adoptees.get(vm.name)?.live, situation);
    const host = groups.get(vm.name)?.spec.node;
    return it ? [revise(it, vm, host !== undefined && host !== vm.host)] : [];
  });
  const staying = new Map(kept.map(({ vm }) => [vm.name, vm]));
  const unborn = layout.vms.filter(({ name }) => !staying.has(name));
  const { supplies = { templates: [], storages: {}, taken: [] } } = estate;
  const sourcings = unborn.map((vm) => ({ vm, ...sourceOf(vm, supplies) }));

  const needs = [...sourcings.flatMap((it) => it.needs), ...kept.flatMap(needsOf)];
  const unfit = [
    ...strangers.filter((it) => 'code' in it),
    ...layout.failures,
    ...checkVipIsFree(spec, estate),
    ...unborn.flatMap(({ host }) => checkHost(host, estate)),
    ...sourcings.flatMap(({ failures }) => failures),
  ];
  // What a token may not use is not listed, so it would only seem to be missing.
  const forbidden = lackOfRights(estate.rights, needs);
  refuseVms(situation.name, [...(forbidden.length > 0 ? forbidden : unfit), ...checkDeaths(deaths, estate)]);

  const births = sourcings.map(({ vm, source }): Birth => {
    const { record, found } = recorded.get(vm.name) ?? {};
    const begun = replace.includes(vm.name) ? undefined : found?.ref;
    return { vm, source: source as Source, begun, lost: record?.made && !found ? record.vmid : undefined };
  });
  return { vms: layout.vms.map((vm) => staying.get(vm.name) ?? vm), births, kept, deaths };
}

export function refuseVms(cluster: string, failures: Failure[]): void {
  refuseAll([...new Map(failures.map((failure) => [`${failure.subject} ${failure.cause}`, failure])).values()], {
    code: 'preflight',
    subject: cluster,
    cause: 'Proxmox is not ready for this',
    remedy: 'No VM was made or changed.',
  });
}

/** A VM that is made anew keeps as much of its place as the document still allows. */
function placeOf({ name, record, found }: Death, group: Group | undefined, situation: VmSituation): Partial<Place> {
  const { ip } = record;
  const host = record.made && found ? found.ref.host : record.host;
  if (!group || (found && !situation.replace.includes(name))) return { ip, host };
  const { subnet, gw, node } = group.spec;
  const { api_vip, proxmox_nodes } = situation.spec;
  const taken = [gw, api_vip, ...(situation.estate.supplies?.taken ?? [])];
  const isUsable = cidrContains(subnet, ip) && !isBelowStartIndex(ip, group) && !taken.includes(ip);
  return { ip: isUsable ? ip : undefined, host: (node ? [node] : proxmox_nodes).includes(host) ? host : undefined };
}

/** The VM that has a wanted name and is not on record, if it can be adopted. */
function namesakes(
  name: string,
  { estate, adopt, replace, records }: VmSituation,
): ({ live: LiveVm; ip: string } | Failure)[] {
  const found = estate.vms.filter(({ title = '' }) => nodeNameOf(title) === name);
  const [live] = found;
  if (!live) return [];
  const refuse = (cause: string, remedy: string): Failure[] => [{ code: 'vm-exists', subject: name, cause, remedy }];
  const ids = found.map(({ vmid }) => vmid).join(' and ');
  if (!adopt) {
    const unmarked = lostMark(name, records[name], estate);
    if (unmarked.length > 0) return unmarked;
    const cause = `VM ${ids} has that name, and is not this cluster's`;
    return refuse(cause, 'Choose another cluster_name, or set `adopt: true` to take it over.');
  }
  if (found.length > 1) return refuse(`VMs ${ids} have that same name`, 'Rename all but the one to adopt.');
  if (live.status !== 'running') return refuse(`VM ${ids} must run to be adopted`, 'Start it, or delete it.');
  if (replace.includes(name)) return refuse(`VM ${ids} is not adopted yet`, 'Apply without --replace first.');
  const [ip] = addressesIn(live.config);
  return ip
    ? [{ live, ip }]
    : refuse(`VM ${ids} has no fixed IPv4 address`, 'Set its ipconfig0 to the one that it has.');
}

function keep(vm: Vm, recorded: Death | undefined, adoptee: LiveVm | undefined, it: VmSituation): Kept | undefined {
  const { name, title, role, ip, host } = vm;
  if (adoptee) {
    const ref = { name, vmid: adoptee.vmid, host, mark: newMark(it.clusterId, name, it.operation) };
    const record = { title, role, ip, host, vmid: ref.vmid, mark: ref.mark, made: true };
    return { vm, ref, live: adoptee, record, adopted: true };
  }
  if (!recorded?.found || !recorded.record.made || it.replace.includes(name)) return undefined;
  const { record, found } = recorded;
  const login = record.user ? { user: record.user, password: record.password } : {};
  return { vm: { ...vm, ...login }, ...found, record, adopted: false };
}

function needsOf({ fields, restarts, adopted, live, vm }: VmRevision): Need[] {
  const changes = (pattern: RegExp): boolean => fields.some(({ path }) => pattern.test(path));
  const storages = vm.disks.flatMap(({ storage }) => on(`/storage/${storage}`, 'Datastore.AllocateSpace'));
  return [
    ...(adopted || changes(/^tags/) ? on(EVERY_VM, 'VM.Config.Options') : []),
    ...(restarts || live.status === 'stopped' ? on(EVERY_VM, 'VM.PowerMgmt') : []),
    ...(restarts ? on(EVERY_VM, 'VM.Config.CPU', 'VM.Config.Memory') : []),
    ...(changes(/^disks/) ? [...on(EVERY_VM, 'VM.Config.Disk'), ...storages] : []),
  ];
}

function checkVipIsFree({ kube_vip_enable, api_vip = '' }: ProxmoxSpec, { supplies }: Estate): Failure[] {
  if (!kube_vip_enable || !supplies?.taken.includes(api_vip)) return [];
  return [invalidAt(['spec', 'api_vip'], `another VM has ${api_vip}`, 'Give kube-vip a free address')];
}

function checkHost(host: string, { hosts }: Estate): Failure[] {
  const found = hosts.find(({ name }) => name === host);
  if (found?.online) return [];
  const about = { code: 'no-proxmox-host', subject: `host ${host}` };
  if (found) return [{ ...about, cause: 'it is down', remedy: 'Bring it back, or leave it out of the document.' }];
  const remedy = suggestName(
    host,
    hosts.map(({ name }) => name),
  );
  return [{ ...about, cause: 'the Proxmox cluster has no such host', remedy }];
}

/** Found out before a node is drained, not after. */
export function checkDeaths(deaths: Death[], estate: Estate): Failure[] {
  const { rights } = estate;
  const unmarked = deaths.flatMap(({ name, record }) => lostMark(name, record, estate));
  const doomed = deaths.flatMap(({ found }) => found ?? []);
  const failures = doomed.flatMap(({ ref: { name, vmid, host }, live }): Failure[] => {
    const about = { code: 'cannot-delete', subject: name };
    if (live.status === 'unknown') {
      const remedy = `Bring ${host} back. If it is gone for good, use \`garboard forget\` with \`--node ${name}\`.`;
      return [{ ...about, cause: `VM ${vmid} cannot be deleted while its host ${host} is down`, remedy }];
    }
    if (Number(live.config.protection) !== 1) return [];
    return [{ ...about, cause: `VM ${vmid} is protected`, remedy: "Turn Protection off in the VM's options." }];
  });
  return [
    ...lackOfRights(rights, doomed.length > 0 ? on(EVERY_VM, 'VM.PowerMgmt', 'VM.Allocate') : []),
    ...unmarked,
    ...failures,
  ];
}
