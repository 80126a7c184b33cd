// The calls that Garboard makes to the Proxmox API.
import { GarboardError } from '../../shared/errors';
import { jsonIn } from '../../shared/json';
import type { Rights } from '../../shared/proxmox/estate';
import type { Provider } from '../../shared/proxmox/provider';
import type { VmConfig } from '../../shared/proxmox/vm-config';
import type { Scope } from '../scope';
import { exchange, type Answer } from './transport';

export interface VmAt {
  host: string;
  vmid: number;
}

export interface Resource {
  type: string;
  node: string;
  status?: string;
  vmid?: number;
  name?: string;
  template?: number;
  pool?: string;
  tags?: string;
}

/** A VM, a container or a template. */
export type Guest = Resource & { vmid: number };

export const isGuest = (resource: Resource): resource is Guest => resource.vmid !== undefined;

/** Proxmox has begun a task, or has nothing to name as it is already done. */
export type Begun = string | null;

type Parameters = Record<string, string | number | undefined>;

export async function connectTo(provider: Provider, { secrets }: Scope): Promise<Proxmox> {
  return new Proxmox(await secrets.reveal(provider));
}

const vmPath = ({ host, vmid }: VmAt, type = 'qemu'): string => `/nodes/${host}/${type}/${vmid}`;
const taskPath = (upid: string): string => `/nodes/${upid.split(':')[1]}/tasks/${encodeURIComponent(upid)}`;

export class Proxmox {
  constructor(private readonly provider: Provider) {}

  get url(): string {
    return this.provider.url;
  }

  rights(): Promise<Rights> {
    return this.call('GET', '/access/permissions');
  }

  resources(): Promise<Resource[]> {
    return this.call('GET', '/cluster/resources');
  }

  pools(): Promise<{ poolid: string }[]> {
    return this.call('GET', '/pools');
  }

  storages(host: string): Promise<{ storage: string; active?: number; shared?: number }[]> {
    return this.call('GET', `/nodes/${host}/storage`, { content: 'images', enabled: 1 });
  }

  /** It reserves nothing. */
  async lowestFreeId(): Promise<number> {
    return Number(await this.call('GET', '/cluster/nextid'));
  }

  /** Unlike any list, this is true whatever the token may see. */
  async isFree(vmid: number): Promise<boolean> {
    return (await unless(/already exists/, this.call('GET', '/cluster/nextid', { vmid }))) !== undefined;
  }

  /** As it runs, without pending changes. Undefined if that host has no such VM. */
  config(vm: VmAt, type?: string): Promise<VmConfig | undefined> {
    return unless(
      /Configuration file .* does not exist/,
      this.call('GET', `${vmPath(vm, type)}/config`, { current: 1 }),
    );
  }

  async isRunning(vm: VmAt): Promise<boolean> {
    return (await this.call<{ status: string }>('GET', `${vmPath(vm)}/status/current`)).status === 'running';
  }

  clone(template: VmAt, parameters: Parameters & { newid: number }): Promise<Begun> {
    return this.call('POST', `${vmPath(template)}/clone`, { ...parameters, full: 1 });
  }

  /** With `digest`, it is refused if the configuration has changed since that was read. */
  configure(vm: VmAt, settings: VmConfig, digest: VmConfig[string]): Promise<Begun> {
    return this.call('POST', `${vmPath(vm)}/config`, { ...settings, digest });
  }

  /** To a size, not by one, so that it can be repeated. */
  resize(vm: VmAt, disk: string, size: string): Promise<Begun> {
    return this.call('PUT', `${vmPath(vm)}/resize`, { disk, size });
  }

  migrate(vm: VmAt, target: string, targetstorage: string): Promise<Begun> {
    return this.call('POST', `${vmPath(vm)}/migrate`, { target, targetstorage });
  }

  power(vm: VmAt, action: 'start' | 'stop' | 'shutdown', parameters?: Parameters): Promise<Begun> {
    return this.call('POST', `${vmPath(vm)}/status/${action}`, parameters);
  }

  delete(vm: VmAt): Promise<Begun> {
    return this.call('DELETE', vmPath(vm), { purge: 1, 'destroy-unreferenced-disks': 1 });
  }

  async runningClones(host: string): Promise<number> {
    const query = { source: 'active', typefilter: 'qmclone' };
    return (await this.call<{ endtime?: number }[]>('GET', `/nodes/${host}/tasks`, query)).filter((it) => !it.endtime)
      .length;
  }

  /** Undefined while it runs. */
  async taskResult(upid: string): Promise<string | undefined> {
    const task = await this.call<{ status: string; exitstatus?: string }>('GET', `${taskPath(upid)}/status`);
    return task.status === 'running' ? undefined : (task.exitstatus ?? 'unexpected status');
  }

  async taskLog(upid: string): Promise<string[]> {
    return (await this.call<{ t: string }[]>('GET', `${taskPath(upid)}/log`, { limit: 5000 })).map(({ t }) => t);
  }

  private async call<T>(method: string, path: string, parameters: Parameters = {}): Promise<T> {
    const given = Object.entries(parameters).flatMap(([key, value]) =>
      value === undefined ? [] : [[key, `${value}`]],
    );
    const form = new URLSearchParams(given as [string, string][]).toString();
    const answer = await (method === 'POST' || method === 'PUT'
      ? exchange(this.provider, method, path, form)
      : exchange(this.provider, method, form ? `${path}?${form}` : path));
    const body = jsonIn(answer.body) as Body | undefined;
    if (answer.status === 200 && body) return body.data as T;
    throw this.refusal(answer, body);
  }

  private refusal({ status, reason }: Answer, body: Body | undefined): GarboardError {
    const fields = Object.entries(body?.errors ?? {}).map(([field, text]) => `${field}: ${text.trim()}`);
    // Older servers have the text in the status line alone.
    const cause = [body?.message?.trim() || reason, ...fields].join(' ');
    if (status === 401 || status === 403) {
      const remedy =
        status === 401 ? 'Check its id, its secret and its expiry.' : 'Grant that to the token and to its user.';
      return new GarboardError({
        code: 'proxmox-forbidden',
        subject: 'provider.token',
        cause: `Proxmox refuses it (${cause})`,
        remedy,
      });
    }
    if (status < 500 && !body) {
      const remedy = "Check provider.url. Proxmox's own port is 8006.";
      return new GarboardError({
        code: 'proxmox-unreachable',
        subject: this.url,
        cause: `it is not a Proxmox API (${status} ${cause})`,
        remedy,
      });
    }
    // Proxmox answers 500 to what it will never do. Higher codes are a proxy's, or its own for a host that is down.
    const transient = status > 501;
    return new GarboardError({
      code: transient ? 'proxmox-unreachable' : 'proxmox-refused',
      subject: this.url,
      cause,
      transient,
    });
  }
}

interface Body {
  data: unknown;
  message?: string;
  errors?: Record<string, string>;
}

/** The text is all that tells Proxmox's refusals apart. */
export function refusalText(error: unknown): string | undefined {
  return error instanceof GarboardError && error.failure.code === 'proxmox-refused' ? error.failure.cause : undefined;
}

function unless<T>(expected: RegExp, call: Promise<T>): Promise<T | undefined> {
  return call.catch((error: unknown) => {
    if (expected.test(refusalText(error) ?? '')) return undefined;
    throw error;
  });
}
