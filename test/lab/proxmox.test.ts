import { master, pool, proxmoxSpec, worker } from '../proxmox/documents';
import { ProxmoxSimulator } from '../simulators/proxmox';
import { labGuests } from '../simulators/proxmox/lab-guests';
import { Garboard, serviceRun } from './garboard';
import { defaultVersion, images, kubectl, nodes, output, privateKeyFile, startLab, type Lab } from './index';

jest.setTimeout(400_000);

let lab: Lab;
let garboard: Garboard;
let proxmox: ProxmoxSimulator;

beforeEach(async () => {
  [lab, garboard, proxmox] = [await startLab(), new Garboard(), await ProxmoxSimulator.start()];
  proxmox.guests = labGuests(lab);
});
afterEach(async () => {
  await garboard.dispose();
  proxmox.stop();
  await lab.stop();
});

test('one apply goes from no VMs to a running app, VMs change and are rebuilt, and destroy leaves no trace', async () => {
  proxmox.addVm(101, 'pve2', { name: 'nas' }).running = true;
  const before = proxmox.inventory();
  const ownKey = (await output('ssh-keygen', ['-y', '-f', privateKeyFile])).trim();
  const [formerKey, newKey] = ['Former', 'New'].map(
    (name) => `ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI${name} it's $${name}`,
  );
  const vm = { subnet: '10.77.0.0/24', gw: '10.77.0.1', ssh_user: 'cloud', ssh_keys: `${ownKey}\n${formerKey}` };
  const documentOf = ({ a = {}, b = {}, ...spec } = {} as Record<string, any>) => ({
    kind: 'proxmox',
    name: 'lab',
    provider: proxmox.provider,
    spec: proxmoxSpec({
      k3s_version: defaultVersion,
      mirror: lab.mirror.url,
      private_ssh_key: privateKeyFile,
      ha_control_plane: true,
      // kube-vip's image is not in the lab, so nothing answers at its address.
      ...{ kube_vip_enable: true, kube_vip_dev: 'eth0', api_vip: '10.77.0.99', api_host: '10.77.0.100' },
      masters: { ...vm, master_start_index: 100 },
      pools: [pool('a', 1, { ...vm, ...a }), pool('b', 1, { ...vm, ...b })],
      ...spec,
    }),
    apps: [{ name: 'web', namespace: 'default', image: images.web, ports: { 8080: { protocol: 'TCP' } } }],
  });

  await garboard.apply(documentOf());

  const kubeconfig = await garboard.kubeconfig();
  const ask = (command: string, input?: string) => kubectl(kubeconfig, command.split(' '), input);
  const ready = async () =>
    (await nodes(kubeconfig))
      .filter(
        ({ spec, status }) =>
          !spec.unschedulable && status.conditions.some((it: any) => it.type === 'Ready' && it.status === 'True'),
      )
      .map(({ metadata }) => metadata.name);
  const everyNode = [worker('a', 0), worker('b', 0), ...[0, 1, 2].map(master)];
  expect(await ready()).toEqual(everyNode);
  expect(await ask('get deployment web -o jsonpath={.status.readyReplicas}')).toBe('1');

  const manifest = await lab.host(master(1)).exec('cat /var/lib/rancher/k3s/server/manifests/kube-vip.yaml');
  expect(
    (await ask('apply --server-side --dry-run=server --validate=strict -f -', manifest)).trim().split('\n'),
  ).toHaveLength(4);
  expect(await ask('-n kube-system get daemonset kube-vip-ds -o jsonpath={.status.desiredNumberScheduled}')).toBe('3');
  expect(
    await ask('-n kube-system auth can-i update leases --as system:serviceaccount:kube-system:kube-vip'),
  ).toContain('yes');

  const [writes, runs] = [proxmox.writes.length, await Promise.all(lab.hosts.map(serviceRun))];
  expect((await garboard.apply(documentOf())).plan.changes).toEqual([]);
  expect([proxmox.writes.length, await Promise.all(lab.hosts.map(serviceRun))]).toEqual([writes, runs]);
  expect(await garboard.refusal(documentOf({ kube_vip_dev: 'ens18' }))).toContain(
    'not ens18, which kube_vip_dev names',
  );
  expect(await garboard.refusal(documentOf({ a: { ssh_keys: newKey } }))).toContain(
    'drops the key that Garboard logs in with',
  );

  const oldHostKey = lab.host(worker('b', 0)).hostKey();
  const changed = documentOf({ a: { memory: 4096, ssh_keys: `${ownKey}\n${newKey}` } });
  await garboard.apply(changed, '--replace', worker('b', 0), '--approve', 'all');
  expect(proxmox.named(worker('a', 0))).toMatchObject({ boots: 2, config: { memory: '4096' } });
  expect(await lab.host(worker('a', 0)).exec('cat ~cloud/.ssh/authorized_keys')).toBe(
    `${ownKey} (garboard)\n${newKey} (garboard)\n`,
  );
  expect(lab.host(worker('b', 0)).hostKey()).not.toBe(oldHostKey);
  expect(await ready()).toEqual(everyNode);

  await garboard.ok(['destroy', 'lab', '--yes', '--approve', 'all']);
  expect([proxmox.inventory(), lab.hosts, proxmox.violations]).toEqual([before, [], []]);
});
