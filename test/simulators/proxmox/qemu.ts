// The calls under /nodes/{node}/qemu/{vmid}.
import { ApiError, badParameter, DRIVE, type Config, type Datacenter, type SimulatedVm } from './datacenter';

type Handler = (center: Datacenter, vm: SimulatedVm, parameters: Config) => unknown;

const CLOUD_INIT = /^(name|ciuser|cipassword|sshkeys|ipconfig\d+|nameserver|searchdomain)$/;
const PRIVILEGES: [RegExp, string][] = [
  [/^(cores|sockets|cpu)$/, 'CPU'],
  [/^memory$/, 'Memory'],
  [/^net\d+$/, 'Network'],
  [/^(scsihw|serial\d+)$/, 'HWType'],
  [DRIVE, 'Disk'],
  [CLOUD_INIT, 'Cloudinit'],
  [/./, 'Options'],
];

const drivesOf = (config: Config) => Object.keys(config).filter((key) => DRIVE.test(key));
const storageOf = (drive: string) => drive.split(':')[0];
const bytes = (size: string) => parseFloat(size) * 1024 ** ('KMGT'.indexOf(size.at(-1)!) + 1);

function requireUnlocked({ config }: SimulatedVm): void {
  if (config.lock) throw new ApiError(`VM is locked (${config.lock})`);
}

function requireStorage(center: Datacenter, storage: string): void {
  center.require(`/storage/${storage}`, 'Datastore.AllocateSpace');
  if (!center.storages.has(storage)) throw new ApiError(`storage '${storage}' does not exist`);
}

const clone: Handler = (
  center,
  template,
  { newid, name, description, pool, storage, target = template.host, full },
) => {
  const vmid = Number(newid);
  center.require(`/vms/${vmid}`, 'VM.Allocate');
  if (pool && !center.pools.has(pool)) throw new ApiError(`pool '${pool}' does not exist`, 403);
  if (storage && full !== '1') throw new ApiError("parameter 'storage' not allowed for linked clones");
  if (storage) requireStorage(center, storage);
  const drives = drivesOf(template.config);
  if (target !== template.host) {
    if (drives.some((key) => !center.storages.get(storageOf(template.config[key])))) {
      throw new ApiError(`can't clone VM to node '${target}' (VM uses local storage)`);
    }
    if (storage && !center.storages.get(storage)) throw new ApiError(`can't clone to non-shared storage '${storage}'`);
  }
  if (center.vms.has(vmid)) throw new ApiError(`unable to create VM ${vmid}: config file already exists`);

  const vm = center.addVm(vmid, template.host, { description: 'qmclone temporary file\n', lock: 'clone' });
  const rivals = center.running('qmclone', template.host).length;
  center.mostClonesAtOnce = Math.max(center.mostClonesAtOnce, rivals + 1);
  const copy = () => {
    if (rivals >= 2)
      throw new Error(`clone failed: can't lock file '/var/lock/pve-manager/pve-storage-${storage}' - got timeout`);
    const { template: _flag, ...config }: Config = {
      ...template.config,
      name,
      description: description && `${description}\n`,
    };
    for (const key of drives) {
      config[key] = config[key].replace(
        /^([^:]+):(base|vm)-\d+/,
        (_all: string, from: string) => `${storage ?? from}:vm-${vmid}`,
      );
    }
    Object.assign(vm, { config, pool, host: target });
  };
  return center.startTask('qmclone', template, copy, { lock: vmid, undo: () => void center.vms.delete(vmid) });
};

function written(center: Datacenter, { vmid, config }: SimulatedVm, key: string, value: string): unknown {
  center.require(`/vms/${vmid}`, `VM.Config.${PRIVILEGES.find(([pattern]) => pattern.test(key))![1]}`);
  if (key === 'sshkeys' && !/^[-%a-zA-Z0-9_.!~*'()]*$/.test(value)) {
    throw badParameter(key, `invalid format - invalid urlencoded string: ${value}`);
  }
  if (key === 'tags') {
    const tags = value.toLowerCase().split(/[;, ]/);
    if (!tags.every((tag) => /^[a-z0-9_][a-z0-9_+.-]*$/.test(tag)))
      throw badParameter(key, 'invalid characters in tag');
    return [...new Set(tags)].sort().join(';');
  }
  if (/^net\d+$/.test(key)) {
    if (/tag=(-|0)/.test(value)) throw badParameter(key, 'invalid format - tag: value must have a minimum value of 1');
    return value.replace(
      /^virtio(?=,)/,
      `virtio=BC:24:11:00:${String(vmid)
        .padStart(4, '0')
        .replace(/..(?=..$)/, '$&:')}`,
    );
  }
  if (key.startsWith('virtio') && value.includes('ssd='))
    throw badParameter(key, 'ssd: property is not defined in schema');
  const [, storage, size, options] = (DRIVE.test(key) && /^([^:]+):([\d.]+|cloudinit)(,.*)?$/.exec(value)) || [];
  if (storage) {
    requireStorage(center, storage);
    if (size === 'cloudinit') return `${storage}:vm-${vmid}-cloudinit,media=cdrom`;
    // As in Proxmox, a disk that was in the slot is not resized but set aside.
    if (config[key]) config.unused0 = config[key];
    return `${storage}:vm-${vmid}-disk-${key}${options ?? ''},size=${size}G`;
  }
  if (key === 'description') return `${value}\n`;
  return /^(cores|sockets|onboot|protection)$/.test(key) ? Number(value) : value;
}

const configure: Handler = (center, vm, { digest, ...settings }) => {
  requireUnlocked(vm);
  if (digest && digest !== center.digestOf(vm)) throw new ApiError('checksum mismatch (file change by other user?)');
  const entries = Object.entries(settings).map(([key, value]) => [key, written(center, vm, key, value)] as const);
  // A running VM keeps its hardware until it is stopped.
  const isPending = ([key]: readonly [string, unknown]) => vm.running && /^(cores|sockets|memory|cpu)$/.test(key);
  return center.startTask('qmconfig', vm, () => {
    Object.assign(vm.config, Object.fromEntries(entries.filter((entry) => !isPending(entry))));
    if (entries.some(([key]) => CLOUD_INIT.test(key))) vm.identities++;
  });
};

const resize: Handler = (center, vm, { disk, size }) =>
  center.startTask('resize', vm, () => {
    requireUnlocked(vm);
    const current = /size=(\w+)/.exec(vm.config[disk] ?? '')?.[1];
    if (!current) throw new Error(`disk '${disk}' does not exist`);
    const wanted = size.startsWith('+') ? `${(bytes(current) + bytes(size)) / 1024 ** 3}G` : size;
    if (bytes(wanted) < bytes(current)) throw new Error('shrinking disks is not supported');
    vm.config[disk] = vm.config[disk].replace(/size=\w+/, `size=${wanted}`);
  });

const migrate: Handler = (center, vm, { target, targetstorage }) => {
  requireUnlocked(vm);
  if (target === vm.host) throw badParameter('target', 'target is local node.');
  if (vm.running) throw new ApiError("can't migrate running VM without --online");
  requireStorage(center, targetstorage);
  const unlock = () => void delete vm.config.lock;
  vm.config.lock = 'migrate';
  const move = () => {
    const local = drivesOf(vm.config).filter((key) => !center.storages.get(storageOf(vm.config[key])));
    for (const key of local) vm.config[key] = vm.config[key].replace(/^[^:]+/, targetstorage);
    vm.host = target;
    unlock();
  };
  return center.startTask('qmigrate', vm, move, { undo: unlock });
};

const start: Handler = (center, vm) =>
  center.startTask('qmstart', vm, () => {
    requireUnlocked(vm);
    if (vm.running) throw new Error(`VM ${vm.vmid} already running`);
    if (Number(vm.config.memory) > center.hosts.get(vm.host)!.memory)
      throw new Error('start failed: QEMU exited with code 1');
    return center.powerOn(vm);
  });

const stop =
  (type: string): Handler =>
  (center, vm) =>
    center.startTask(type, vm, () => (requireUnlocked(vm), center.powerOff(vm)));

const destroy: Handler = (center, vm) => {
  requireUnlocked(vm);
  if (vm.config.protection) throw new ApiError(`can't remove VM ${vm.vmid} - protection mode enabled`);
  if (vm.running) throw new ApiError(`VM ${vm.vmid} is running - destroy failed`);
  return center.startTask('qmdestroy', vm, () => center.remove(vm));
};

const read: Handler = (center, vm) => ({
  ...vm.config,
  ...(vm.config.cipassword && { cipassword: '**********' }),
  digest: center.digestOf(vm),
});

export const QEMU_ROUTES: Record<string, [privilege: string | undefined, Handler]> = {
  'GET /config': ['VM.Audit', read],
  'POST /config': [undefined, configure],
  'GET /status/current': [
    'VM.Audit',
    (_center, { vmid, running }) => ({ vmid, status: running ? 'running' : 'stopped' }),
  ],
  'POST /clone': ['VM.Clone', clone],
  'PUT /resize': ['VM.Config.Disk', resize],
  'POST /migrate': ['VM.Migrate', migrate],
  'POST /status/start': ['VM.PowerMgmt', start],
  'POST /status/stop': ['VM.PowerMgmt', stop('qmstop')],
  'POST /status/shutdown': ['VM.PowerMgmt', stop('qmshutdown')],
  'DELETE ': ['VM.Allocate', destroy],
};
