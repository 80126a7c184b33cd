import { ApiError, badParameter, type Config, type Datacenter } from './datacenter';
import { QEMU_ROUTES } from './qemu';

function resources(center: Datacenter): object[] {
  const visible = [...center.vms.values()].filter(({ vmid }) =>
    center.privilegesAt(`/vms/${vmid}`).includes('VM.Audit'),
  );
  return [
    ...[...center.hosts].map(([node, { online }]) => ({ type: 'node', node, status: online ? 'online' : 'offline' })),
    ...visible.map(({ vmid, host: node, config: { name, template = 0, lock, tags }, pool, running }) => {
      const seen = center.hosts.get(node)!.online && {
        name,
        template,
        lock,
        tags,
        status: running ? 'running' : 'stopped',
      };
      const mayAudit = center.privilegesAt(`/pool/${pool}`).includes('Pool.Audit');
      return { type: 'qemu', vmid, node, pool: mayAudit ? pool : undefined, status: 'unknown', ...seen };
    }),
  ];
}

function nextId({ vms }: Datacenter, { vmid }: Config): string {
  if (vmid && vms.has(Number(vmid))) throw badParameter('vmid', `VM ${vmid} already exists`);
  let free = Number(vmid ?? 100);
  while (vms.has(free)) free++;
  return String(free);
}

function permissions(center: Datacenter): object {
  const paths = [...new Set(['/', '/pool', '/sdn', '/storage', '/vms', ...Object.keys(center.acl)])];
  const granted = paths.filter((path) => center.privilegesAt(path).length > 0);
  return Object.fromEntries(
    granted.map((path) => [path, Object.fromEntries(center.privilegesAt(path).map((it) => [it, 1]))]),
  );
}

function onHost(center: Datacenter, host: string, method: string, path: string, parameters: Config): unknown {
  if (!center.hosts.has(host)) throw new ApiError(`hostname lookup '${host}' failed - failed to get address info`);
  if (!center.hosts.get(host)!.online) throw new ApiError('No route to host', 595);

  const [, vmid, rest] = /^\/qemu\/(\d+)(.*)$/.exec(path) ?? [];
  const [privilege, handler] = (vmid && QEMU_ROUTES[`${method} ${rest}`]) || [];
  if (privilege) center.require(`/vms/${vmid}`, privilege);
  if (handler) return handler(center, center.vmAt(host, Number(vmid)), parameters);

  const [, upid = '', part] = /^\/tasks\/([^/]+)\/(status|log)$/.exec(path) ?? [];
  const task = center.tasks.find((it) => it.upid === decodeURIComponent(upid) && it.host === host);
  if (part && !task) throw badParameter('upid', 'no such task');
  if (task && part === 'log') return task.log.map((t, index) => ({ n: index + 1, t }));
  if (task) return { status: task.exitstatus ? 'stopped' : 'running', exitstatus: task.exitstatus };

  if (path === '/tasks') {
    const running = parameters.source === 'active' ? center.running(parameters.typefilter, host) : [];
    return running.map(({ upid, type }) => ({ upid, type, status: 'RUNNING' }));
  }
  if (path !== '/storage') return undefined;
  const usable = [...center.storages].filter(([name]) =>
    center.privilegesAt(`/storage/${name}`).includes('Datastore.AllocateSpace'),
  );
  return usable.map(([storage, shared]) => ({ storage, shared: Number(shared), active: 1 }));
}

export function route(center: Datacenter, method: string, path: string, parameters: Config): unknown {
  const [, host, rest] = /^\/nodes\/([^/]+)(\/.*)$/.exec(path) ?? [];
  const general: Record<string, () => unknown> = {
    'GET /cluster/resources': () => resources(center),
    'GET /cluster/nextid': () => nextId(center, parameters),
    'GET /access/permissions': () => permissions(center),
    'GET /pools': () => [...center.pools].map((poolid) => ({ poolid })),
  };
  const data = host ? onHost(center, host, method, rest, parameters) : general[`${method} ${path}`]?.();
  if (data === undefined) throw new ApiError(`Method '${method} ${path}' not implemented`, 501);
  return data;
}
