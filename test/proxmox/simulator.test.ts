import { once } from 'node:events';
import { request } from 'node:https';
import { Proxmox } from '../../activities/proxmox/client';
import { ProxmoxSimulator } from '../simulators/proxmox';

let simulator: ProxmoxSimulator;
let api: Proxmox;
const vm = { host: 'pve1', vmid: 100 };

beforeEach(async () => {
  simulator = await ProxmoxSimulator.start();
  api = new Proxmox(simulator.provider);
  simulator.addVm(vm.vmid, vm.host, { virtio0: 'tank:vm-100-disk-0,size=8G' }).running = true;
});
afterEach(() => simulator.stop());

async function resultOf(upid: string | null): Promise<string> {
  return (await api.taskResult(upid!)) ?? resultOf(upid);
}

test.each([false, true])("the simulator's refusals reach the client (status line alone: %s)", async (terse) => {
  simulator.terse = terse;
  const template = { host: 'pve1', vmid: 9001 };

  await expect(api.delete(vm)).rejects.toThrow('VM 100 is running');
  await expect(api.clone(template, { newid: 101, target: 'pve2' })).rejects.toThrow('VM uses local storage');
  await expect(api.clone(template, { newid: 100 })).rejects.toThrow('config file already exists');
  await expect(api.configure(vm, { sshkeys: 'ssh-rsa AAAA+b' }, undefined)).rejects.toThrow(
    'invalid urlencoded string',
  );
  await expect(api.configure(vm, { onboot: 1 }, 'stale')).rejects.toThrow('checksum mismatch');
  expect(await resultOf(await api.resize(vm, 'virtio0', '4G'))).toBe('shrinking disks is not supported');
  expect(await api.config({ ...vm, host: 'pve2' })).toBeUndefined();
  expect([await api.lowestFreeId(), await api.lowestFreeId(), await api.isFree(100)]).toEqual([101, 101, false]);
});

test('a clone has only a placeholder for its configuration until its task ends', async () => {
  let release = () => {};
  simulator.next('qmclone', { hold: new Promise<void>((done) => (release = done)) });
  const upid = await api.clone({ host: 'pve1', vmid: 9001 }, { newid: 101, name: 'copy' });
  const clone = { host: 'pve1', vmid: 101 };

  expect(Object.keys((await api.config(clone))!)).toEqual(['description', 'lock', 'digest']);
  release();

  expect(await resultOf(upid)).toBe('OK');
  expect(await api.config(clone)).toMatchObject({ name: 'copy' });
});

test('a chunked body is refused', async () => {
  const sent = request(`${simulator.url}/api2/json/nodes/pve1/qemu/100/config`, {
    method: 'POST',
    ca: simulator.certificate.ca,
  });
  sent.write('onboot=1');
  const [response] = await once(sent.end(), 'response');
  expect(response.resume().statusCode).toBe(501);
});
