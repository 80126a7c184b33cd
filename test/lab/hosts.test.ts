// The host activities, over real SSH, on hosts with real systemd.
import { k3sHostActivities } from '../../activities/k3s/hosts';
import { createSsh } from '../../activities/ssh/ssh';
import { sha256 } from '../../shared/json';
import type { HostSetup, K3sCredentials } from '../../shared/k3s/cluster';
import type { Release } from '../../shared/k3s/host';
import { memoryScope } from '../support/memory-secret-store';
import { defaultVersion, type Host, images, type Lab, mirror, startLab, until, users } from './index';

const NEXT_VERSION = 'v1.34.4+k3s1';
const AWKWARD = `a "b" 'c' $HOME \`id\` 5% \\ <x>\nsecond line`;

let lab: Lab;
let release: Release;
let credentials: K3sCredentials;
let privateKey: string;
const scope = memoryScope();
const ssh = createSsh();
const k3s = k3sHostActivities(ssh);
const source = {
  version: defaultVersion,
  assets: mirror.url,
  channels: `${mirror.url}/channels`,
  delivery: 'auto' as const,
};
const architecture = process.arch === 'arm64' ? 'arm64' : 'amd64';

function at(host: Host, epoch = 1, clusterId = 'ours') {
  return {
    claim: { clusterId, clusterName: clusterId, node: host.name, epoch },
    ssh: { host: host.ip, port: 22, user: users.sudo, privateKey, agent: false },
  };
}

function serverSetup(config = {}): HostSetup {
  const { token, agentToken } = credentials;
  return {
    role: 'server',
    config: {
      'node-name': 'server',
      'cluster-init': true,
      token,
      'agent-token': agentToken,
      'kubelet-arg': ['eviction-hard=memory.available<10Mi,nodefs.available<1%'],
      'write-kubeconfig-mode': '0600',
      ...config,
    },
    env: { CONTAINERD_NOTE: AWKWARD },
    registries: { mirrors: { '*': { endpoint: ['https://registry.lab.test'] } } },
    manifests: { 'note.yaml': `# ${AWKWARD.replace('\n', ' ')}\n` },
  };
}

function agentSetup(host: Host, config = {}): HostSetup {
  const join = { server: `https://${lab.host('server').ip}:6443`, token: credentials.agentToken };
  return { role: 'agent', config: { 'node-name': host.name, ...join, ...config }, env: {}, manifests: {} };
}

const inspect = (host: Host, setup = agentSetup(host), ips = [host.ip]) =>
  k3s.inspectHost({ ssh: at(host).ssh, node: host.name, ips, setup, selinuxWarn: false }, scope);
const installed = async (host: Host) => (await inspect(host)).facts.k3s;
const install = (host: Host, setup: HostSetup, more = {}) =>
  k3s.installNode({ ...at(host), setup, release, architecture, delivery: 'auto', start: true, ...more }, scope);
const settled = (host: Host, role: HostSetup['role']) =>
  k3s.serviceState({ ssh: at(host).ssh, role, waitMs: 20_000 }, scope);
const twice = <T>(activity: () => Promise<T>) => Promise.all([activity(), activity()]);
const invocation = (host: Host, unit: string) => host.exec(`systemctl show -p InvocationID ${unit}`);
const filesOf = (host: Host) =>
  host.exec('find /etc /opt/bin /usr/local /var/lib -path /var/lib/systemd -prune -o -print 2>&1 | sort');
const refusal = (code: string) => ({ failure: { code } });

beforeAll(async () => {
  lab = await startLab({ hosts: ['server', 'agent', 'spare'], light: true });
  privateKey = await scope.secrets.keep(lab.privateKey);
  release = await k3s.resolveRelease(
    { source: { ...source, version: 'stable' }, architectures: [architecture] },
    scope,
  );
  credentials = await k3s.createCredentials({ tlsFiles: {}, generateCa: true }, scope);
});

afterEach(() => mirror.reset());

afterAll(async () => {
  ssh.close();
  await lab?.stop();
});

describe('a bare host', () => {
  test('is fit, and is not changed by a look or an uninstall', async () => {
    const host = lab.host('spare');
    await host.exec('mkdir -p /var/lib/kubelet && touch /var/lib/kubelet/of-another-kubernetes');
    const before = await filesOf(host);
    const { facts, problems } = await inspect(host);
    await k3s.uninstallNode({ ...at(host), keepVolumes: false }, scope);
    expect(problems).toEqual([]);
    expect(facts).toMatchObject({
      architecture,
      claim: undefined,
      k3s: undefined,
      data: { volumes: [], snapshots: [] },
    });
    expect(await filesOf(host)).toBe(before);
    await host.exec('rm /var/lib/kubelet/of-another-kubernetes');
  });

  test('differs from a clone of its image', async () => {
    await lab.host('spare').exec('cat >/etc/machine-id', await lab.host('agent').exec('cat /etc/machine-id'));
    const [one, other] = await Promise.all([inspect(lab.host('agent')), inspect(lab.host('spare'))]);
    expect(one.facts.machineId).not.toBe(other.facts.machineId);
  });

  test('has all its problems named at once', async () => {
    const host = await lab.addHost('unfit');
    await host.exec(`set -e
      mkdir -p /data /etc/rancher/k3s/config.yaml.d /etc/systemd/system/NetworkManager.service.wants
      mount -t tmpfs -o noexec,size=8m tmpfs /data
      echo 'server: https://elsewhere:6443' >/etc/rancher/k3s/config.yaml.d/old.yaml
      touch /etc/systemd/system/NetworkManager.service.wants/nm-cloud-setup.service
      systemd-run --quiet --socket-property ListenStream=10250 true
      printf '#!/bin/sh\necho s390x' >/usr/local/bin/uname
      printf '#!/bin/sh\necho 1000000000' >/usr/local/bin/date
      chmod +x /usr/local/bin/uname /usr/local/bin/date
      rm /usr/bin/cmp
      mount -t tmpfs tmpfs /sys/fs
      mkdir /sys/fs/cgroup /sys/fs/selinux
      echo cpu >/sys/fs/cgroup/cgroup.controllers
      printf 1 >/sys/fs/selinux/enforce
      rm -r /run/systemd/system && mkdir /run/openrc`);
    const setup = agentSetup(host, { 'data-dir': '/data/k3s', 'flannel-iface': 'ens18' });
    const { problems } = await inspect(host, setup, ['192.0.2.99']);
    await lab.removeHost('unfit');
    expect(problems.map(({ code }) => code)).toEqual([
      'unsupported-init',
      'unsupported-architecture',
      'missing-tools',
      'leftover-settings',
      'port-in-use',
      'no-memory-cgroup',
      'clock-skew',
      'noexec-folder',
      'disk-full',
      'no-selinux-policy',
      'nm-cloud-setup',
      'address-not-on-host',
      'interface-not-on-host',
    ]);
  });

  test.each([
    ['a bad checksum', {}, { checksums: { [architecture]: '0'.repeat(64) } }, 'auto', 'bad-checksum'],
    ['a download that breaks off', { cutOff: true }, {}, 'download', 'download-failed'],
    ['a release without its binary', { missing: ['k3s', 'k3s-arm64'] }, {}, 'auto', 'release-unavailable'],
  ])('is left as it was by %s', async (_name, settings, wrong, delivery, code) => {
    const host = lab.host('spare');
    const before = await filesOf(host);
    mirror.set(settings);
    const installing = install(host, agentSetup(host), { release: { ...release, ...wrong }, delivery });
    await expect(installing).rejects.toMatchObject({ failure: { code, subject: 'spare' } });
    expect(await filesOf(host)).toBe(before);
  });

  test("downloads through the node's proxy, and keeps its password to itself", async () => {
    const host = lab.host('spare');
    const env = { HTTPS_PROXY: `http://me:${await scope.secrets.keep('proxy-password')}@127.0.0.1:9` };
    const error = await install(host, { ...agentSetup(host), env }, { delivery: 'download' }).catch((thrown) => thrown);
    expect(error.message).toContain('127.0.0.1 port 9');
    expect(error.message).not.toContain('proxy-password');
  });
});

describe('a server', () => {
  const server = () => lab.host('server');

  test('installed twice at once, with /tmp noexec, starts once and reads back as it was set up', async () => {
    await server().exec('mount -t tmpfs -o noexec tmpfs /tmp');
    await twice(() => install(server(), serverSetup(), { pki: credentials.pki }));
    expect(await settled(server(), 'server')).toEqual({ state: 'active', log: [] });
    expect((await server().journal('k3s')).match(/^Starting k3s\.service/gm)).toHaveLength(1);

    const { facts, problems } = await inspect(server(), serverSetup());
    expect(problems).toEqual([]);
    expect(facts.claim).toEqual(at(server()).claim);
    expect(facts.k3s).toEqual({
      ...serverSetup(),
      manifests: { 'note.yaml': sha256(serverSetup().manifests['note.yaml']!) },
      version: defaultVersion,
      standard: true,
      service: 'active',
      enabled: true,
      restartPending: false,
      rollbackPending: false,
      datastore: 'etcd',
      caHash: credentials.caHash,
      certificatesExpireAt: expect.stringMatching(/^20\d\d-/),
    });
  });

  test('gets its environment unchanged, and shows no token to other users', async () => {
    const environment = await server().exec('cat /proc/$(systemctl show -p MainPID --value k3s)/environ');
    expect(environment.split('\0')).toContain(`CONTAINERD_NOTE=${AWKWARD}`);
    const password = (await scope.secrets.reveal(credentials.token)).split(':').at(-1)!;
    const holders = await server().exec(
      `grep -rlF ${password} /etc /run/garboard /usr/local /var/lib/garboard | xargs stat -c '%a %n'`,
    );
    expect(holders).toBe('600 /etc/rancher/k3s/config.yaml\n');
    expect((await server().processes()).join()).not.toContain(password);
  });

  test('gives back the credentials that it was given, and keeps them when installed again', async () => {
    const other = await k3s.createCredentials({ tlsFiles: {}, generateCa: true }, scope);
    await install(server(), serverSetup(), { pki: other.pki });
    const read = (host: Host) => k3s.readCredentials({ ssh: at(host).ssh, dataDir: '/var/lib/rancher/k3s' }, scope);
    expect(await read(server())).toEqual(credentials);
    await expect(read(lab.host('spare'))).rejects.toMatchObject({ transient: true });
  });

  test('is not restarted for manifests, for join settings, or for an edit that is undone', async () => {
    const before = await invocation(server(), 'k3s');
    await server().exec('echo "debug: [" >>/etc/rancher/k3s/config.yaml');
    expect(await installed(server())).toMatchObject({ standard: false, restartPending: true });
    const setup = { ...serverSetup({ 'node-taint': ['a=b:NoSchedule'] }), manifests: { other: '' } };
    expect(await k3s.changeNode({ ...at(server()), setup }, scope)).toEqual({ restarted: false });
    expect(await installed(server())).toMatchObject({ standard: true, restartPending: false, rollbackPending: false });
    expect(await server().exec('cd /var/lib/rancher/k3s/server/manifests; ls note* other* 2>/dev/null || :')).toBe(
      'other.yaml\n',
    );
    expect(await invocation(server(), 'k3s')).toBe(before);
  });
});

describe('an agent', () => {
  const agent = () => lab.host('agent');
  const change = (more: object) => k3s.changeNode({ ...at(agent(), 5), setup: agentSetup(agent()), ...more }, scope);

  test('with no way out gets its binary from the service, and fails on a wrong token without showing it', async () => {
    await agent().cutOffFromMirror();
    await install(agent(), agentSetup(agent(), { token: await scope.secrets.keep('not-the-right-token') }));
    const { state, log } = await settled(agent(), 'agent');
    expect(state).toBe('failed');
    expect(log.join('\n')).toMatch(/not authorized/i);
    expect(log.join('\n')).not.toContain('not-the-right-token');
    await agent().reconnect();
  });

  test('joins once the token is right', async () => {
    await install(agent(), agentSetup(agent()));
    expect((await settled(agent(), 'agent')).state).toBe('active');
    expect(await installed(agent())).toMatchObject({ ...agentSetup(agent()), caHash: credentials.caHash });
  });

  test('refuses an older epoch and another cluster, until that one takes it over', async () => {
    const claim = (epoch: number, id: string, takeOver = false) =>
      k3s.claimHost({ ...at(agent(), epoch, id), takeOver }, scope);
    await claim(3, 'ours');
    await expect(k3s.stopNode({ ...at(agent(), 2), role: 'agent' }, scope)).rejects.toMatchObject(
      refusal('stale-operation'),
    );
    const uninstalling = k3s.uninstallNode({ ...at(agent(), 9, 'theirs'), keepVolumes: false }, scope);
    await expect(uninstalling).rejects.toMatchObject(refusal('host-claimed'));
    await claim(1, 'theirs', true);
    expect((await inspect(agent())).facts).toMatchObject({
      claim: { clusterId: 'theirs' },
      k3s: { service: 'active' },
    });
    await claim(5, 'ours', true);
  });

  test('refuses to start empty in another data folder', async () => {
    await expect(change({ setup: agentSetup(agent(), { 'data-dir': '/srv/k3s' }) })).rejects.toMatchObject(
      refusal('data-dir-changed'),
    );
  });

  test('gets its old binary and config back after a bad upgrade', async () => {
    const before = await installed(agent());
    const next = await k3s.resolveRelease({ source, tag: NEXT_VERSION, architectures: [architecture] }, scope);
    await expect(change({ tag: NEXT_VERSION })).rejects.toMatchObject(refusal('release-not-staged'));
    await k3s.stageRelease({ ...at(agent(), 5), release: next, architecture, delivery: 'download', env: {} }, scope);
    expect(await installed(agent())).toEqual(before);

    await twice(() => change({ tag: NEXT_VERSION, setup: agentSetup(agent(), { 'no-such-flag': 'x' }) }));
    expect(await settled(agent(), 'agent')).toEqual({
      state: 'failed',
      log: expect.arrayContaining([expect.stringContaining('no-such-flag')]),
    });
    expect(await installed(agent())).toMatchObject({ version: NEXT_VERSION, rollbackPending: true });

    await twice(() => k3s.rollBackChange({ ...at(agent(), 5), role: 'agent' }, scope));
    expect((await settled(agent(), 'agent')).state).toBe('active');
    expect(await installed(agent())).toEqual({ ...before, certificatesExpireAt: expect.any(String) });
  });

  test('restarts once for each reason to', async () => {
    const before = await invocation(agent(), 'k3s-agent');
    expect(await change({ forceRestart: 'once' })).toEqual({ restarted: true });
    await settled(agent(), 'agent');
    await k3s.confirmChange(at(agent(), 5), scope);
    expect(await invocation(agent(), 'k3s-agent')).not.toBe(before);
    expect(await change({ forceRestart: 'once' })).toEqual({ restarted: false });
  });

  test('stops, and starts again', async () => {
    await k3s.stopNode({ ...at(agent(), 5), role: 'agent' }, scope);
    expect(await installed(agent())).toMatchObject({ service: 'stopped', enabled: false });
    await twice(() => k3s.startNode({ ...at(agent(), 5), role: 'agent' }, scope));
    expect((await settled(agent(), 'agent')).state).toBe('active');
  });

  test('is uninstalled without harm to what is mounted in it, and its volumes are no installation', async () => {
    await agent().exec(`set -e
      volume=/var/lib/kubelet/pods/p/volumes/"a b" other=/var/lib/rancher/k3s/agent/"c d"
      mkdir -p /var/lib/rancher/k3s/storage/pvc-1 /var/lib/rancher/mine "$volume" "$other"
      echo kept >/var/lib/rancher/mine/file
      mount --bind /var/lib/rancher/mine "$volume"
      mount --bind /var/lib/rancher/mine "$other"
      ip link add cilium_host type veth peer name cilium_net
      iptables -N CILIUM_INPUT && iptables -A INPUT -j CILIUM_INPUT && iptables -N MINE`);
    await twice(() => k3s.uninstallNode({ ...at(agent(), 5), keepVolumes: true }, scope));
    expect((await inspect(agent())).facts).toMatchObject({
      claim: undefined,
      k3s: undefined,
      data: { volumes: ['pvc-1'] },
    });
    expect(await agent().exec('cat /var/lib/rancher/mine/file; ls -A /var/lib/kubelet')).toBe('kept\n');
    const network = await agent().exec('ip link; iptables-save');
    expect(network).toContain('MINE');
    expect(network).not.toMatch(/cilium/i);
  });
});

describe("another installer's agent", () => {
  const spare = () => lab.host('spare');
  let bare: string;

  test('is read with its flags, environment, drop-ins and token file', async () => {
    bare = await filesOf(spare());
    const password = await scope.secrets.reveal(credentials.agentToken);
    const unit = `[Service]\nType=notify\nKillMode=process\nEnvironmentFile=-/etc/default/%N
EnvironmentFile=-/etc/systemd/system/k3s-agent.service.env
ExecStart=/usr/local/bin/k3s \\\n    agent \\\n\t'--node-name' \\\n\t'spare' \\\n\t'--data-dir=/var/lib/rancher/other' \\\n\t'--node-label' \\\n\t'c=3' \\\n
[Install]\nWantedBy=multi-user.target\n`;
    const files = {
      '/etc/systemd/system/k3s-agent.service': unit,
      '/etc/systemd/system/k3s-agent.service.env': `K3S_URL='https://${lab.host('server').ip}:6443'\n`,
      '/etc/systemd/system/k3s-agent.service.d/proxy.conf': '[Service]\nEnvironment="NO_PROXY=.lab.test"\n',
      '/etc/default/k3s-agent': 'K3S_TOKEN_FILE=/etc/rancher/k3s/token\n',
      '/etc/rancher/k3s/token': `${password}\n`,
      '/etc/rancher/k3s/config.yaml': 'node-label: a=1\nnode-name: overridden\n',
      '/etc/rancher/k3s/config.yaml.d/more.yml': 'node-label+: [b=2]\n',
    };
    for (const [path, text] of Object.entries(files)) await spare().writeFile(path, text);
    await spare()
      .exec(`curl -fsS -o /usr/local/bin/k3s ${mirror.url}/${defaultVersion}/k3s && chmod 755 /usr/local/bin/k3s
      systemctl enable --now --quiet k3s-agent`);

    const { config, ...rest } = (await installed(spare()))!;
    expect(config).toEqual(
      agentSetup(spare(), { 'data-dir': '/var/lib/rancher/other', 'node-label': ['a=1', 'b=2', 'c=3'] }).config,
    );
    expect(rest).toMatchObject({ standard: false, role: 'agent', version: defaultVersion, caHash: credentials.caHash });
    expect(rest.env).toEqual({ NO_PROXY: '.lab.test' });
  });

  test('becomes standard with the same settings, and can be put back', async () => {
    const before = (await installed(spare()))!;
    const adopt = async () => {
      await k3s.changeNode({ ...at(spare()), setup: before, takeOver: true }, scope);
      expect((await settled(spare(), 'agent')).state).toBe('active');
    };
    const same = { ...before, certificatesExpireAt: expect.any(String) };
    await adopt();
    expect(await installed(spare())).toEqual({ ...same, standard: true, rollbackPending: true });
    await k3s.rollBackChange({ ...at(spare()), role: 'agent' }, scope);
    expect((await settled(spare(), 'agent')).state).toBe('active');
    expect(await installed(spare())).toEqual(same);
    await adopt();
  });

  test('is removed without a trace by the script on the host', async () => {
    await spare().exec('/usr/local/bin/k3s-agent-uninstall.sh');
    const known = new Set(bare.split('\n'));
    expect((await filesOf(spare())).split('\n').filter((path) => !known.has(path))).toEqual([]);
    expect((await spare().processes()).join('\n')).not.toContain('k3s');
  });
});

test('a host without curl gets a large binary, runs a pod, and loses it with k3s', async () => {
  const host = await lab.addHost('worker', { light: false, setup: 'rm -f /usr/bin/curl /usr/bin/wget' });
  mirror.set({ padded: true });
  const large = await k3s.resolveRelease({ source, architectures: [architecture] }, scope);
  await install(host, agentSetup(host), { release: large });
  const spec = { nodeName: 'worker', hostNetwork: true, automountServiceAccountToken: false };
  await lab.host('server').exec(`k3s kubectl create serviceaccount default
    k3s kubectl run web --image ${images.web} --image-pull-policy Never --overrides '${JSON.stringify({ spec })}'`);
  const processes = async () => (await host.processes()).join('\n');
  await until('the pod to run', async () => (await processes()).includes('httpd'));

  await k3s.uninstallNode({ ...at(host), keepVolumes: false }, scope);
  expect(await processes()).not.toMatch(/httpd|pause|containerd|kubelet/);
  expect(await host.exec('cat /proc/mounts')).not.toMatch(/k3s|kubelet\//);
  expect(await host.exec('find /var/lib/rancher /var/lib/kubelet -mindepth 1 2>/dev/null || :')).toBe('');
  await lab.removeHost('worker');
});

describe('upkeep', () => {
  const server = () => lab.host('server');
  const kubectl = (words: string) => server().run(`k3s kubectl ${words}`);

  test('a snapshot is taken once, and restored on a server that is set to join another', async () => {
    await kubectl('create configmap before');
    const [{ name }, again] = await twice(() => k3s.takeSnapshot({ ...at(server()), name: 'kept' }, scope));
    expect(again.name).toBe(name);
    await kubectl('delete configmap before');
    const listed = await k3s.listSnapshots(at(server()), scope);
    expect(listed).toEqual([
      {
        name,
        location: expect.stringMatching(/^file:\/\/\//),
        size: expect.any(Number),
        createdAt: expect.any(String),
      },
    ]);

    await k3s.stopNode({ ...at(server()), role: 'server' }, scope);
    expect(await k3s.listSnapshots(at(server()), scope)).toMatchObject([{ name }]);
    await server().exec(`echo 'server: "https://${lab.host('spare').ip}:6443"' >>/etc/rancher/k3s/config.yaml`);
    await twice(() => k3s.resetFromSnapshot({ ...at(server()), snapshot: name, fromS3: false }, scope));
    await server().exec(
      "sed -i '/^server:/d' /etc/rancher/k3s/config.yaml; test -d /var/lib/rancher/k3s/server/db-before-restore-1/etcd",
    );
    await k3s.startNode({ ...at(server()), role: 'server' }, scope);
    expect((await settled(server(), 'server')).state).toBe('active');
    expect((await kubectl('get configmap before')).code).toBe(0);
  });

  test('older snapshots of the same kind are pruned, and no others', async () => {
    const prune = { prefix: 'routine', keep: 1 };
    await k3s.takeSnapshot({ ...at(server()), name: 'routine-1', prune }, scope);
    await k3s.takeSnapshot({ ...at(server()), name: 'routine-2', prune }, scope);
    const { snapshots } = (await inspect(server())).facts.data;
    expect(snapshots).toEqual([expect.stringMatching(/^kept-/), expect.stringMatching(/^routine-2-/)]);
  });

  test('a snapshot whose report was lost with its connection is found, and not taken again', async () => {
    await server().writeFile('/usr/local/sbin/grep', '#!/bin/sh\nrm "$0"; kill -PIPE $PPID', '755');
    const take = () => k3s.takeSnapshot({ ...at(server()), name: 'cut-off' }, scope);
    await expect(take()).rejects.toMatchObject({ transient: true });
    const taken = await server().exec('cd /var/lib/rancher/k3s/server/db/snapshots && echo cut-off*');
    await server().exec('sleep 1');

    expect(await take()).toEqual({ name: taken.trim() });
  });

  test('the token and the certificates are rotated once', async () => {
    const newToken = await k3s.createServerToken(credentials, scope);
    await twice(() => k3s.rotateToken({ ...at(server()), token: credentials.token, newToken }, scope));
    expect(await server().exec('cat /var/lib/rancher/k3s/server/token')).toBe(
      `${await scope.secrets.reveal(newToken)}\n`,
    );
    await k3s.stopNode({ ...at(server()), role: 'server' }, scope);
    await install(server(), serverSetup({ token: newToken }), { start: false });

    const certificate = () => server().exec('cat /var/lib/rancher/k3s/server/tls/serving-kube-apiserver.crt');
    const old = await certificate();
    await twice(() => k3s.rotateCertificates({ ...at(server()), role: 'server' }, scope));
    expect((await settled(server(), 'server')).state).toBe('active');
    expect(await certificate()).not.toBe(old);
  });

  test('a datastore is copied or moved aside once in an epoch, and the snapshots stay', async () => {
    const folder = '/var/lib/rancher/k3s/server';
    await server().exec(`echo rows >${folder}/db/state.db`);
    await twice(() => k3s.copySqlite(at(server(), 2), scope));
    expect(await server().exec(`cat ${folder}/db-sqlite-2/state.db`)).toBe('rows\n');
    await k3s.moveDatastoreAside(at(server(), 2), scope);
    await server().exec(`mkdir ${folder}/db/etcd`);
    await k3s.moveDatastoreAside(at(server(), 2), scope);
    expect(await server().exec(`ls ${folder}/db`)).toBe('etcd\nsnapshots\n');
    expect(await server().exec(`ls ${folder}/db-before-restore-2/etcd`)).toContain('member');
  });
});
