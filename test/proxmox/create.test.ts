import { proxmoxActivities } from '../../activities/proxmox/activities';
import { ALL_PRIVILEGES, cloudInitOf, TOKEN_SECRET } from '../simulators/proxmox';
import { deliverTwice, record, skipTime } from '../support/host-controls';
import { master, newKeyPair, PASSWORD, pool, PUBLIC_KEY, worker } from './documents';
import { actionsOf, causeOf, placesIn, startWorld } from './world';

describe('creating a cluster on Proxmox', () => {
  test('three masters and two pools come up, stay put, leak nothing and go away', async () => {
    const recorder = record();
    const { proxmox, fleet, service, documentOf } = await startWorld({ also: [recorder] });
    proxmox.addVm(101, 'pve1', { name: 'nas', ipconfig0: 'ip=192.0.2.6/24' });
    const before = proxmox.inventory();
    const disks = [
      { size: '20G', discard: 'on' },
      { id: 1, type: 'scsi', size: '1T', storage: 'tank', ssd: 1 },
    ];
    const document = documentOf({
      ha_control_plane: true,
      api_vip: '192.0.2.100',
      kube_vip_enable: true,
      cloudinit_nameserver: '192.0.2.53',
      pools: [pool('web', 2), pool('db', 1, { cores: 4, memory: 8192, tag: 30, pool: 'k3s', tags: ['TeamA'], disks })],
    });

    await service.apply(document);

    expect(placesIn(proxmox)).toEqual([
      'k-control-node-0 pve1 192.0.2.2',
      'k-control-node-1 pve2 192.0.2.3',
      'k-control-node-2 pve3 192.0.2.4',
      'k-db-worker-node-0 pve3 192.0.2.8',
      'k-web-worker-node-0 pve1 192.0.2.5',
      'k-web-worker-node-1 pve2 192.0.2.7',
      'nas pve1 192.0.2.6',
    ]);
    const db = proxmox.named(worker('db', 0));
    expect(db).toMatchObject({ pool: 'k3s', boots: 1, identities: 1 });
    expect(db.config).toMatchObject({
      cores: 4,
      memory: '8192',
      cpu: 'host',
      onboot: 1,
      tags: 'cluster-k;db-pool;teama;worker-node',
      net0: expect.stringMatching(/,bridge=vmbr0,tag=30,queues=4$/),
      virtio0: `local-lvm:vm-${db.vmid}-disk-0,size=20G,discard=on`,
      scsi1: expect.stringMatching(/^tank:.*,ssd=1,size=1024G$/),
      nameserver: '192.0.2.53',
      cipassword: PASSWORD,
    });
    expect(cloudInitOf(db)).toMatchObject({ user: 'debian', keys: [PUBLIC_KEY] });
    expect(proxmox.mostClonesAtOnce).toBeLessThanOrEqual(2);
    expect([...fleet.plane.members]).toEqual([0, 1, 2].map(master));
    expect(fleet.plane.nodes.size).toBe(6);
    expect(Object.keys(fleet.host('192.0.2.3').k3s!.setup.manifests)).toEqual(['kube-vip']);
    expect(fleet.breaches).toEqual([]);
    expect((await service.get('clusters/prod')).outputs).toMatchObject({
      masters: [2, 3, 4].map((number, index) => ({ name: master(index), ipaddress: `192.0.2.${number}` })),
      workers: [
        { name: worker('web', 0) },
        { name: worker('web', 1) },
        { name: worker('db', 0), ipaddress: '192.0.2.8' },
      ],
      api_endpoint: 'https://192.0.2.100:6443',
    });

    const writes = proxmox.writes.length;
    expect((await service.apply(document)).plan).toMatchObject({ changes: [], notes: [] });
    expect(proxmox.writes.length).toBe(writes);

    expect(causeOf(await service.operate('DELETE', 'clusters/prod'))).toContain('needs approval to delete vm');
    await service.destroy('prod');
    expect(proxmox.inventory()).toEqual(before);
    const stored = recorder.payloads.join();
    expect([TOKEN_SECRET, PASSWORD].filter((secret) => stored.includes(secret))).toEqual([]);
  });

  test('a VM gets k3s while another is still being cloned', async () => {
    const { proxmox, fleet, service, documentOf } = await startWorld();
    let release = () => {};
    proxmox.before = ({ parameters }) => {
      if (parameters.name === worker('web', 0))
        proxmox.next('qmclone', { hold: new Promise<void>((done) => (release = done)) });
    };
    const id = await service.begin('PUT', 'clusters/prod', documentOf({ pools: [pool('web', 1)] }));

    await service.follow(id, ({ step, state }) => step === 'install' && state === 'done');
    expect(fleet.history).toEqual([`boot ${master(0)}`, `start ${master(0)}`]);
    proxmox.before = undefined;
    release();

    expect((await service.ended(id)).status).toBe('succeeded');
  });

  test.each([
    ['local', 'local-lvm', 1],
    ['shared', 'ceph', 0],
  ])('a template on %s storage serves another host', async (_kind, storage, moves) => {
    const { proxmox, service, documentOf } = await startWorld();
    proxmox.terse = true;
    proxmox.addTemplate(9100, 'pve1', 'only-here', storage, { protection: 1 });

    await service.apply(documentOf({ masters: { image: 'only-here', node: 'pve3', disks: [{ storage }] } }));

    expect(proxmox.named(master(0))).toMatchObject({ host: 'pve3', running: true, config: { protection: 0 } });
    expect(proxmox.tasks.filter(({ type }) => type === 'qmigrate')).toHaveLength(moves);
  });

  test('two clusters that are offered the same id get different VMs', async () => {
    const { proxmox, fleet, service, documentOf } = await startWorld();
    const waiting: (() => void)[] = [];
    proxmox.before = ({ path }) => {
      if (!path.endsWith('/clone') || waiting.length === 2) return undefined;
      return new Promise<void>((go) => waiting.push(go) === 2 && waiting.forEach((each) => each()));
    };
    const documents = ['pve1', 'pve2'].map((node, index) =>
      documentOf({ cluster_name: node, masters: { node, master_start_index: 10 + index } }, { name: node }),
    );

    await Promise.all(documents.map((document) => service.apply(document)));

    const asked = proxmox.writes
      .filter(({ path }) => path.endsWith('/clone'))
      .map(({ parameters }) => parameters.newid);
    expect(asked.slice(0, 2)).toEqual(['100', '100']);
    expect(placesIn(proxmox)).toEqual(['pve1-control-node-0 pve1 192.0.2.10', 'pve2-control-node-0 pve2 192.0.2.11']);
    expect(fleet.planes.size).toBe(2);
  });

  test('of two clusters that are planned with one address, the later VM never starts, and then gets another', async () => {
    const { proxmox, fleet, service, documentOf } = await startWorld();
    const [slow, quick] = ['pve1', 'pve2'].map((node) =>
      documentOf({ cluster_name: node, masters: { node } }, { name: node }),
    );
    let release = () => {};
    proxmox.next('qmclone', { hold: new Promise<void>((done) => (release = done)) });
    const cloning = new Promise<void>(
      (done) => (proxmox.after = ({ path }) => void (path.endsWith('/clone') && done())),
    );
    const id = await service.begin('PUT', 'clusters/pve1', slow);
    await cloning;
    await service.apply(quick);
    release();

    expect(causeOf(await service.ended(id))).toContain('VM 101 was given its address 192.0.2.2 too');
    await service.apply(slow);

    expect(placesIn(proxmox)).toEqual(['pve1-control-node-0 pve1 192.0.2.3', 'pve2-control-node-0 pve2 192.0.2.2']);
    expect([fleet.planes.size, fleet.breaches]).toEqual([2, []]);
  });

  test('lock timeouts are tried again, and a warning is shown and is no failure', async () => {
    const { proxmox, service, documentOf } = await startWorld();
    const timeout = "can't lock file '/var/lock/pve-manager/pve-storage-local-lvm' - got timeout";
    proxmox.next('qmclone', { refuse: timeout });
    proxmox.next('qmclone', { fail: `clone failed: ${timeout}` });
    proxmox.next('qmclone', { warn: 'the thin pool is overbooked' });
    proxmox.next('qmstart', { fail: "can't lock file '/var/lock/qemu-server/lock-100.conf' - got timeout" });

    const { id } = await service.apply(documentOf());

    expect(proxmox.machines).toMatchObject([{ running: true }]);
    const warnings = (await service.follow(id)).filter(({ state }) => state === 'warning');
    expect(warnings.map(({ message }) => message)).toEqual(['WARN: the thin pool is overbooked']);
  });

  test('no more than two clones run at once, however many VMs wait', async () => {
    const { proxmox, service, documentOf } = await startWorld();
    let release = () => {};
    const hold = new Promise<void>((done) => (release = done));
    proxmox.next('qmclone', { hold });
    proxmox.next('qmclone', { hold });
    let asked = 0;
    proxmox.after = ({ path }) => path.endsWith('/tasks') && ++asked === 6 && release();

    await service.apply(documentOf({ proxmox_nodes: ['pve1'], pools: [pool('web', 3)] }));

    expect(proxmox.mostClonesAtOnce).toBe(2);
    expect(proxmox.machines).toHaveLength(4);
  });

  test('a failed task shows its cause, and the next apply finishes the same VMs', async () => {
    const { proxmox, fleet, service, documentOf } = await startWorld();
    const document = documentOf({ pools: [pool('web', 1)] });
    proxmox.next('resize', { fail: 'Insufficient free space' });
    expect(causeOf(await service.tryApply(document))).toContain('could not grow virtio0: Insufficient free space');
    const ids = proxmox.machines.map(({ vmid }) => vmid);

    await service.apply(document);

    expect(proxmox.machines).toMatchObject(ids.map((vmid) => ({ vmid, identities: 1, boots: 1 })));
    expect(fleet.plane.nodes.size).toBe(2);
  });

  test('a task that outlasts its activity is followed to its end, whatever that is', async () => {
    const { proxmoxPursue } = proxmoxActivities(undefined as never);
    const { proxmox, service, documentOf } = await startWorld({
      activities: { proxmoxPursue: (input, scope) => proxmoxPursue({ ...input, waitMs: 0 }, scope) },
    });
    const slow = (fault: object) => {
      let polls = 0;
      const hold = new Promise<void>(
        (done) => (proxmox.after = ({ path }) => path.endsWith('/status') && ++polls === 3 && done()),
      );
      proxmox.next('qmclone', { ...fault, hold });
    };

    slow({ fail: 'clone failed: no space left on device' });
    expect(causeOf(await service.tryApply(documentOf()))).toContain(
      'could not clone debian: clone failed: no space left',
    );
    slow({ warn: 'the copy was slow' });
    const { id } = await service.apply(documentOf());

    const messages = (await service.follow(id)).map(({ message }) => message);
    expect(messages).toEqual(expect.arrayContaining(['Proxmox to clone debian', 'WARN: the copy was slow']));
    expect(proxmox.machines).toHaveLength(1);
  });

  test('killed after each Proxmox call in turn, it loses and doubles no VM', async () => {
    const time = skipTime();
    const { proxmox, fleet, service, documentOf } = await startWorld(time);
    proxmox.addTemplate(9100, 'pve3', 'elsewhere');
    const before = proxmox.inventory();
    const [killedAt, kinds] = [new Set<string>(), new Set<string>()];
    let restarts = Promise.resolve();
    let rested = () => {};
    proxmox.after = ({ method, path, parameters }) => {
      const moment = `${proxmox.writes.length} ${method} ${path} ${Object.keys(parameters)}`;
      if (killedAt.has(moment)) return undefined;
      killedAt.add(moment);
      if (method !== 'GET') kinds.add(path.replace(/.*\/(\d+$)?/, '') || 'delete');
      restarts = restarts.then(() => service.restart(time)).then(() => rested());
      return 'lost';
    };
    async function outlast(method: string, path: string, body?: object): Promise<string | undefined> {
      const admitted = service.begin(method, path, body);
      proxmox.before = () => admitted;
      for (const id = await admitted; ; await restarts) {
        const killed = new Promise<void>((done) => (rested = done));
        const operation = await Promise.race([service.ended(id).catch(() => killed), killed]);
        if (operation) return causeOf(operation) ?? operation.status;
      }
    }

    const document = documentOf({ masters: { image: 'elsewhere' } });
    expect(await outlast('PUT', 'clusters/prod', document)).toBe('succeeded');
    expect(proxmox.machines).toMatchObject([{ host: 'pve1', running: true, boots: 1, identities: 1 }]);
    expect(fleet.plane.nodes.size).toBe(1);
    expect(await outlast('DELETE', 'clusters/prod?approve=all')).toBe('succeeded');

    expect(proxmox.inventory()).toEqual(before);
    expect([...kinds]).toEqual(['clone', 'migrate', 'config', 'resize', 'start', 'stop', 'delete']);
  });

  test('every activity can run twice at once', async () => {
    const { proxmox, service, documentOf } = await startWorld({ also: [deliverTwice('at once')] });
    await service.apply(documentOf({ pools: [pool('web', 1, { disks: [{}, { id: 1 }] })] }));
    expect(proxmox.machines).toMatchObject([1, 2].map(() => ({ boots: 1, identities: 1 })));
    expect(proxmox.machines.filter(({ config }) => config.unused0)).toEqual([]);
    await service.destroy('prod');
    expect(proxmox.machines).toEqual([]);
  });

  test("an app's secret may be the name of a storage", async () => {
    const { service, documentOf } = await startWorld();
    const secrets = [{ name: 'csi', namespace: 'default', data: { storage: 'local-lvm' } }];
    expect(actionsOf(await service.plan(documentOf({}, { secrets })))).toContain(`create vm ${master(0)}`);
  });

  test("a VM's password may be the name of its pool and a tag", async () => {
    const { proxmox, service, documentOf } = await startWorld();
    proxmox.pools.add('kubernetes');
    const document = documentOf({ masters: { user_password: 'kubernetes', pool: 'kubernetes', tags: ['kubernetes'] } });
    await service.apply(document);
    expect(await service.plan(document)).toMatchObject({ changes: [], notes: [] });
  });

  test('a plan names each VM and makes none', async () => {
    const { proxmox, service, documentOf } = await startWorld();
    const { ca, ...provider } = proxmox.provider;
    const plan = await service.plan(
      documentOf({}, { provider: { ...provider, fingerprint: proxmox.certificate.fingerprint } }),
    );
    expect(actionsOf(plan)).toEqual([`create vm ${master(0)}`, 'create cluster prod', `create server ${master(0)}`]);
    expect(proxmox.writes).toEqual([]);
  });
});

describe('before any VM is made', () => {
  const without = (privilege: string) => ({ '/': ALL_PRIVILEGES.filter((it) => it !== privilege) });

  test('what stands in the way is named', async () => {
    const { proxmox, service, documentOf } = await startWorld();
    proxmox.addTemplate(9100, 'pve1', 'on-scsi', 'tank', {
      virtio0: undefined,
      scsi0: 'tank:base-9100-disk-0,size=32G',
    });
    proxmox.addVm(200, 'pve1', { name: 'nas', ipconfig0: 'ip=192.0.2.2/30' });
    proxmox.addVm(201, 'pve2', { name: 'other-control-node-0' });
    proxmox.hosts.get('pve3')!.online = false;
    const onScsi = { image: 'on-scsi', disks: [{ type: 'scsi', size: '10G' }] };
    const cases: [object, string][] = [
      [{ masters: { subnet: '192.0.2.0/30' } }, 'spec.masters.subnet: 192.0.2.0/30 is full'],
      [{ masters: { image: 'debain' } }, 'template debain: Proxmox has no template of that name. Did you mean debian?'],
      [{ masters: { image: 'on-scsi' } }, "vm_boot is order=virtio0, but the template's disks are scsi0"],
      [{ masters: { image: 'on-scsi' }, vm_boot: 'order=scsi0' }, 'it boots from scsi0, which would stay small'],
      [{ masters: onScsi, vm_boot: 'order=scsi0' }, 'its scsi0 has 32G, and Proxmox cannot shrink that to 10G'],
      [{ masters: { disks: [{ storage: 'tnak' }] } }, 'storage tnak: pve1 has no active storage'],
      [{ masters: { pool: 'prod' } }, 'pool prod: Proxmox has no such resource pool'],
      [{ proxmox_nodes: ['pve9'] }, 'host pve9: the Proxmox cluster has no such host'],
      [{ ha_control_plane: true }, 'host pve3: it is down'],
      [{ cluster_name: 'other' }, "other-control-node-0: VM 201 has that name, and is not this cluster's"],
    ];

    for (const [spec, cause] of cases) expect(causeOf(await service.tryApply(documentOf(spec)))).toContain(cause);

    expect(proxmox.writes).toEqual([]);
  });

  test('a login that cannot work is named', async () => {
    const { proxmox, service, documentOf } = await startWorld();
    const { privateKey, publicKey } = newKeyPair('open sesame');
    const specOf = (passphrase: string, ssh_keys: string) => ({
      private_ssh_key: privateKey,
      connection: { private_key_passphrase: passphrase },
      masters: { ssh_keys: `${PUBLIC_KEY}\n${publicKey} me` },
      pools: [pool('web', 1, { ssh_keys })],
    });
    const refusalOf = async (spec: object) => causeOf(await service.tryApply(documentOf(spec)));

    expect(await refusalOf(specOf('open sesame\n', PUBLIC_KEY))).toMatch(
      /spec.pools\[0\].ssh_keys: lacks the key that Garboard logs in with \(SHA256:/,
    );
    expect(await refusalOf(specOf('another phrase', publicKey))).toMatch(
      /spec.private_ssh_key: .*(passphrase|cannot be read)/,
    );

    expect(proxmox.writes).toEqual([]);
    expect((await service.plan(documentOf(specOf('open sesame', publicKey)))).changes).not.toEqual([]);
  });

  test('a weak token is told what it lacks', async () => {
    const { proxmox, service, documentOf } = await startWorld();
    const cases: [Record<string, string[]>, string][] = [
      [{}, 'provider.token: it lacks VM.Audit on /vms.'],
      [without('VM.Clone'), 'it lacks VM.Clone on /vms/9001.'],
      [without('Datastore.AllocateSpace'), 'it lacks Datastore.AllocateSpace on /storage/local-lvm.'],
      [{ '/vms': ALL_PRIVILEGES, '/storage': ALL_PRIVILEGES }, 'it lacks SDN.Use on /sdn.'],
    ];

    for (const [acl, cause] of cases) {
      proxmox.acl = acl;
      expect(causeOf(await service.tryApply(documentOf()))).toContain(cause);
    }
    const provider = { ...proxmox.provider, token: 'garboard@pve!test=another-secret' };
    expect(causeOf(await service.tryApply(documentOf({}, { provider })))).toContain(
      'Proxmox refuses it (invalid token',
    );

    expect(proxmox.writes).toEqual([]);
  });

  test('a server whose certificate is not trusted is sent nothing', async () => {
    const { proxmox, service, documentOf } = await startWorld();
    const { ca, ...bare } = proxmox.provider;
    const providers = [
      bare,
      { ...bare, fingerprint: 'ab'.repeat(32) },
      { ...bare, ca, url: bare.url.replace('127.0.0.1', 'localhost') },
    ];

    for (const provider of providers) {
      const cause = causeOf(await service.tryApply(documentOf({}, { provider })));
      expect(cause).toContain('its certificate is not trusted');
      expect(cause).toContain(proxmox.certificate.fingerprint);
    }

    expect(proxmox.calls).toEqual([]);
  });
});
