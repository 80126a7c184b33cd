import { cloudInitOf } from '../simulators/proxmox';
import { master, pool, PUBLIC_KEY, worker } from './documents';
import { actionsOf, causeOf, placesIn, startWorld } from './world';

const APPROVED = '?approve=all';
const HA = { ha_control_plane: true };
const web = (workers: number, more = {}) => ({ pools: [pool('web', workers, more)] });

async function running(spec: object) {
  const world = await startWorld();
  await world.service.apply(world.documentOf(spec));
  world.fleet.history.length = 0;
  return world;
}

describe('changing a cluster on Proxmox', () => {
  test('pools grow, shrink and change places, and one master becomes three, while each VM keeps its place', async () => {
    const { proxmox, fleet, service, documentOf } = await running({ pools: [pool('a', 2), pool('b', 1)] });
    const next = documentOf({ ...HA, pools: [pool('b', 2), pool('a', 1)] });
    expect(causeOf(await service.tryApply(next))).toContain(`needs approval to delete vm ${worker('a', 1)}`);
    expect(fleet.history).toEqual([]);

    await service.apply(next, APPROVED);

    expect(placesIn(proxmox)).toEqual([
      'k-a-worker-node-0 pve2 192.0.2.3',
      'k-b-worker-node-0 pve1 192.0.2.5',
      'k-b-worker-node-1 pve3 192.0.2.8',
      'k-control-node-0 pve1 192.0.2.2',
      'k-control-node-1 pve3 192.0.2.6',
      'k-control-node-2 pve2 192.0.2.7',
    ]);
    const ofLeaver = fleet.history.filter((line) => line.endsWith(worker('a', 1))).map((line) => line.split(' ')[0]);
    expect(ofLeaver).toEqual(['drain', 'stop', 'uninstall', 'halt', 'destroy', 'delete']);
    expect([fleet.plane.members.size, fleet.plane.nodes.size, fleet.breaches]).toEqual([3, 6, []]);
    expect((await service.plan(next)).changes).toEqual([]);
  });

  test('new hardware comes to one drained VM at a time, after a snapshot and only with a quorum', async () => {
    const { proxmox, fleet, service, documentOf } = await running(HA);
    const bigger = documentOf({ ...HA, masters: { cores: 4, memory: 8192 } });
    fleet.host('192.0.2.4').up = false;
    expect(causeOf(await service.tryApply(bigger))).toContain("puts etcd's quorum at risk");
    fleet.host('192.0.2.4').up = true;

    await service.apply(bigger);

    const turnOf = (name: string) => ['drain', 'stop', 'halt', 'boot', 'start'].map((step) => `${step} ${name}`);
    expect(fleet.history).toEqual([`snapshot ${master(0)}`, ...[0, 1, 2].map(master).flatMap(turnOf)]);
    expect(proxmox.machines).toMatchObject(Array(3).fill({ identities: 1, config: { cores: 4, memory: '8192' } }));
    expect([...fleet.plane.nodes.values()].filter(({ cordoned }) => cordoned)).toEqual([]);
    expect(fleet.breaches).toEqual([]);
  });

  test('a VM that cannot start with its new memory is put back, and the roll stops', async () => {
    const { proxmox, fleet, service, documentOf } = await running(web(2));

    const operation = await service.tryApply(documentOf(web(2, { memory: 999_999 })));

    expect(causeOf(operation)).toMatch(/could not start the VM: start failed.*runs with its old hardware again/);
    expect(proxmox.named(worker('web', 0))).toMatchObject({ running: true, boots: 2, config: { memory: '2048' } });
    expect(proxmox.named(worker('web', 1)).boots).toBe(1);
    expect(fleet.plane.nodes.get(worker('web', 0))!.cordoned).toBe(false);
  });

  test('keys, tags, data disks and k3s change in place, and no input replaces a VM', async () => {
    const { proxmox, fleet, service, documentOf } = await running({ masters: { disks: [{}, { id: 1 }] } });
    const vm = proxmox.named(master(0));
    vm.config.tags += ';backup';
    proxmox.addTemplate(9100, 'pve1', 'newer');
    const masters = {
      ssh_keys: `${PUBLIC_KEY}\nssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAISecond`,
      tags: ['prod'],
      disks: [{}, { id: 1, size: '50G' }, { id: 2 }],
      image: 'newer',
      user_password: 'another planted password',
    };
    const document = documentOf({ masters, k3s_version: 'v1.34.4+k3s1' });

    const { plan } = await service.apply(document);

    expect(plan!.needsApproval).toBe(false);
    expect(plan!.notes.join()).toMatch(/Only new VMs follow image.*Only new VMs follow user_password/);
    expect(vm).toMatchObject({ boots: 1, identities: 1, config: { tags: 'backup;cluster-k;control-node;prod' } });
    expect([vm.config.virtio1, vm.config.virtio2].join()).toMatch(/size=50G,.*size=10G/);
    expect(fleet.history).toContain(`new keys ${master(0)}`);
    expect(fleet.host('192.0.2.2').k3s!.version).toBe('v1.34.4+k3s1');
    expect((await service.plan(document)).changes).toEqual([]);

    await service.apply(documentOf({ ...document.spec, masters: { ...masters, disks: [{ size: '20G' }] } }));
    expect(vm).toMatchObject({ boots: 2, running: true, config: { virtio0: expect.stringContaining('size=20G') } });
  });

  test('a VM named with --replace is drained and deleted before its successor is made', async () => {
    const { proxmox, fleet, service, documentOf } = await running({ ...HA, ...web(1) });
    const [places, names] = [placesIn(proxmox), [master(0), worker('web', 0)]];
    const document = documentOf({ ...HA, ...web(1) });

    await service.apply(document, `${APPROVED}&replace=${names.join()}`);

    for (const name of names) {
      const steps = fleet.history.filter((line) => line.endsWith(name)).map((line) => line.split(' ')[0]);
      expect(steps.filter((step) => step !== 'leave').join(' ')).toBe(
        'drain stop uninstall halt destroy delete boot start',
      );
    }
    expect([placesIn(proxmox), fleet.planes.size, fleet.plane.members.size, fleet.breaches]).toEqual([
      places,
      1,
      3,
      [],
    ]);
    expect((await service.plan(document)).changes).toEqual([]);
  });

  test('a higher start index moves a VM only as it is made anew', async () => {
    const { proxmox, service, documentOf } = await running(web(2));

    await service.apply(documentOf(web(2, { worker_start_index: 50 })), `${APPROVED}&replace=${worker('web', 0)}`);

    expect(placesIn(proxmox).slice(1)).toEqual([
      'k-web-worker-node-0 pve2 192.0.2.50',
      'k-web-worker-node-1 pve3 192.0.2.4',
    ]);
  });

  test('a VM that was deleted by hand is rebuilt, and the stranger that has its id is never touched', async () => {
    const { proxmox, fleet, service, documentOf } = await running(web(1));
    const [places, lost] = [placesIn(proxmox), proxmox.named(worker('web', 0))];
    await proxmox.remove(lost);
    const stranger = proxmox.addVm(lost.vmid, lost.host, { name: 'stranger' });

    const { plan } = await service.apply(documentOf(web(1)), APPROVED);

    expect(actionsOf(plan)).toEqual([`create vm ${worker('web', 0)}`, `replace agent ${worker('web', 0)}`]);
    expect(placesIn(proxmox)).toEqual([...places, `stranger ${lost.host} undefined`]);
    expect(fleet.isRunning(fleet.plane, worker('web', 0))).toBe(true);
    await service.destroy('prod');
    expect(proxmox.machines).toEqual([{ ...stranger, config: { name: 'stranger' } }]);
  });

  test('a delete whose answer was lost spares the VM that took the id at once', async () => {
    const { proxmox, service } = await running({});
    const { vmid, host } = proxmox.named(master(0));
    proxmox.after = ({ method }) => (method === 'DELETE' ? 'lost' : undefined);
    proxmox.before = async () => {
      if (proxmox.writes.at(-1)!.method !== 'DELETE' || proxmox.calls.at(-1)!.method === 'DELETE') return;
      while (proxmox.running('qmdestroy').length > 0) await new Promise(setImmediate);
      if (!proxmox.vms.has(vmid)) proxmox.addVm(vmid, host, { name: master(0) }).running = true;
    };

    await service.destroy('prod');

    expect(proxmox.machines).toMatchObject([{ vmid, running: true }]);
    expect(proxmox.writes.filter(({ method }) => method === 'DELETE')).toHaveLength(1);
  });

  test('a VM that is hidden, protected, moved or on a host that is down is not taken for deleted', async () => {
    const { proxmox, service, documentOf } = await running(web(1));
    const [vm, writes, acl] = [proxmox.named(worker('web', 0)), proxmox.writes.length, proxmox.acl];
    const destroying = async () => causeOf(await service.operate('DELETE', `clusters/prod${APPROVED}`));

    proxmox.acl = { ...acl, [`/vms/${vm.vmid}`]: [] };
    expect(await destroying()).toContain(`VM ${vm.vmid} exists, but the token cannot see it`);
    proxmox.acl = acl;
    vm.config.protection = 1;
    expect(await destroying()).toContain(`VM ${vm.vmid} is protected`);
    vm.host = 'pve3';
    expect((await service.plan(documentOf(web(1)))).changes).toEqual([]);
    proxmox.hosts.get('pve3')!.online = false;
    expect((await service.plan(documentOf(web(1)))).changes).toEqual([]);
    expect(await destroying()).toContain('cannot be deleted while its host pve3 is down');
    expect(proxmox.writes).toHaveLength(writes);

    await service.succeed('POST', `clusters/prod/forget?node=${worker('web', 0)}`);
    await service.destroy('prod');
    expect(proxmox.machines).toEqual([vm]);
  });

  test('a VM whose notes lost the mark is neither touched nor taken for gone', async () => {
    const { proxmox, service, documentOf } = await running({});
    const { config } = proxmox.named(master(0));
    const line = config.description.trim();
    config.description = 'my own notes';

    expect(causeOf(await service.operate('DELETE', `clusters/prod${APPROVED}`))).toContain(
      `Put the line "${line}" back`,
    );
    expect(causeOf(await service.tryApply(documentOf()))).toContain("have lost Garboard's mark");
  });

  test("kube-vip is refused another VM's address, and a pool that cannot be seen is no difference", async () => {
    const spec = { masters: { pool: 'k3s' } };
    const { proxmox, service, documentOf } = await running(spec);
    proxmox.addVm(200, 'pve2', { name: 'nas', ipconfig0: 'ip=192.0.2.50/24' });
    proxmox.acl = { '/': proxmox.acl['/'].filter((privilege) => privilege !== 'Pool.Audit') };

    const operation = await service.tryApply(documentOf({ ...spec, kube_vip_enable: true, api_vip: '192.0.2.50' }));

    expect(causeOf(operation)).toContain('another VM has 192.0.2.50');
    expect((await service.plan(documentOf(spec))).notes).toEqual([]);
  });

  test('kube-vip that is turned off leaves an empty manifest, for k3s to delete its objects', async () => {
    const [api_vip, kube_vip_enable] = ['192.0.2.100', true];
    const { fleet, service, documentOf } = await running({ api_vip, kube_vip_enable });
    const manifest = () => fleet.host('192.0.2.2').k3s!.setup.manifests['kube-vip'];

    await service.apply(documentOf({ api_vip }));

    expect(manifest()).toMatch(/^#.*\n$/);
    expect(await service.plan(documentOf({ api_vip }))).toMatchObject({ changes: [], notes: [] });
    await service.apply(documentOf({ api_vip, kube_vip_enable }));
    expect(manifest()).toContain('DaemonSet');
  });

  test('stopped VMs are started, and a loss that the plan could not show waits for the next', async () => {
    const { proxmox, service, documentOf } = await running(web(1));
    await proxmox.powerOff(proxmox.named(master(0)));

    const operation = await service.tryApply(documentOf(), APPROVED);

    expect(actionsOf(operation.plan)).toEqual([`update vm ${master(0)}`]);
    expect(causeOf(operation)).toContain(`was not in the plan: delete vm ${worker('web', 0)}`);
    expect(proxmox.machines).toMatchObject([{ running: true }, { running: true }]);
  });

  test('snapshots, rotation and restore work, and a restore rebuilds the VMs that are gone', async () => {
    const { proxmox, fleet, service, documentOf } = await running(HA);
    await service.succeed('POST', 'clusters/prod/rotate?what=token');
    const { result } = await service.succeed('POST', 'clusters/prod/snapshots');
    for (const index of [1, 2]) await proxmox.remove(proxmox.named(master(index)));
    fleet.breaches.length = 0;
    expect(causeOf(await service.tryApply(documentOf(HA), APPROVED))).toContain('quorum');

    await service.succeed('POST', `clusters/prod/restore${APPROVED}&snapshot=${(result as any).name}`);

    expect([proxmox.machines.length, fleet.plane.members.size, fleet.breaches]).toEqual([3, 3, []]);
    expect((await service.plan(documentOf(HA))).changes).toEqual([]);
  });

  test('a destroyed cluster comes back on new VMs from its snapshot in S3', async () => {
    const spec = { snapshots: { s3: { bucket: 'backups' } } };
    const { proxmox, fleet, service, documentOf } = await running(spec);
    const { name } = (await service.succeed('POST', 'clusters/prod/snapshots')).result as any;
    const bucket = fleet.host('192.0.2.2').snapshots;
    await service.destroy('prod');
    proxmox.after = ({ path }) => void (path.endsWith('/status') && (fleet.host('192.0.2.2').snapshots = bucket));

    await service.succeed('POST', `clusters/prod/restore${APPROVED}&snapshot=${name}`, documentOf(spec));

    expect([proxmox.machines.length, fleet.planes.size, fleet.breaches]).toEqual([1, 1, []]);
    expect((await service.plan(documentOf(spec))).changes).toEqual([]);
  });

  test('the pod network is not switched under running pods', async () => {
    const { service, documentOf } = await running({});
    expect(causeOf(await service.tryApply(documentOf({ cilium: true })))).toContain('cilium cannot change');
  });
});

describe("the Terraform module's VMs", () => {
  test('are adopted with none restarted or replaced, and their Cilium and kube-vip are left alone', async () => {
    const { proxmox, fleet, service, documentOf } = await startWorld();
    const nodes = [master(0), worker('web', 0)];
    for (const [index, name] of nodes.entries()) {
      const [vmid, role] = [300 + index, index === 0 ? ('server' as const) : ('agent' as const)];
      const vm = proxmox.addVm(vmid, `pve${3 - index}`, {
        name,
        description: 'k3s node - Terraform managed\n',
        tags: `cluster-k;${index === 0 ? 'control-node;terraform-managed-master' : 'terraform-managed-worker;web-pool;worker-node'}`,
        ...{ cores: 1, sockets: 1, cpu: 'host', memory: '2048', boot: 'order=virtio0', scsihw: 'virtio-scsi-pci' },
        net0: 'virtio=BC:24:11:00:00:02,bridge=vmbr0,queues=1',
        virtio0: `local-lvm:vm-${vmid}-disk-0,size=10G`,
        ipconfig0: `ip=192.0.2.${40 + index}/24,gw=192.0.2.1`,
        sshkeys: encodeURIComponent(`${PUBLIC_KEY}\n`),
      });
      await proxmox.powerOn(vm);
      const { ip } = cloudInitOf(vm);
      const founding = { 'cluster-init': true, 'flannel-backend': 'none', 'secrets-encryption': true };
      const ranges = { 'cluster-cidr': ['10.86.0.0/16'], 'service-cidr': ['10.88.0.0/16'] };
      const own = index === 0 ? { ...founding, ...ranges } : { server: 'https://192.0.2.40:6443' };
      const config = { 'node-name': name, 'node-ip': [ip], token: 'the-token-of-the-module', ...own };
      fleet.host(ip).k3s = { setup: { role, config, env: {}, manifests: {} }, version: 'v1.34.3+k3s1', enabled: true };
      fleet.start(fleet.host(ip));
    }
    const spec = { ...web(1), cilium: true, kube_vip_enable: true, api_vip: '192.0.2.100' };
    expect(causeOf(await service.tryApply(documentOf(spec)))).toContain('set `adopt: true`');
    expect(causeOf(await service.tryApply(documentOf(spec, { adopt: true })))).toContain('needs approval to adopt vm');
    const places = placesIn(proxmox);

    const { plan } = await service.apply(documentOf(spec, { adopt: true }), APPROVED);

    expect(plan!.changes.map(({ action }) => action)).toEqual(Array(5).fill('adopt'));
    expect(proxmox.writes.map(({ parameters }) => Object.keys(parameters).join())).toEqual(
      Array(2).fill('description,digest'),
    );
    expect(proxmox.machines).toMatchObject(
      Array(2).fill({ boots: 1, config: { description: expect.stringMatching(/^k3s node/) } }),
    );
    expect(placesIn(proxmox)).toEqual(places);
    expect(await service.plan(documentOf(spec))).toMatchObject({
      changes: [],
      notes: [expect.stringContaining('cilium, kube-vip')],
    });

    await service.apply(documentOf({ ...spec, ...HA }));
    expect([...fleet.hosts.values()].flatMap(({ k3s }) => Object.keys(k3s?.setup.manifests ?? {}))).toEqual([]);
    expect(fleet.plane.members.size).toBe(3);
  });
});
