import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { parse, parseAllDocuments } from 'yaml';
import { parseDocument } from '../../shared/document/parse';
import { secretSources } from '../../shared/document/sources';
import { preflight } from '../../shared/k3s/preflight';
import { resolveCluster } from '../../shared/k3s/resolve';
import { kinds } from '../../shared/kinds';
import { layOut } from '../../shared/proxmox/layout';
import { clusterOn } from '../../shared/proxmox/resolve';
import { errorsIn, SEEDED } from '../unit/document/documents';
import { master, PASSWORD, pool, proxmoxSpec } from './documents';

const provider = { url: 'https://pve1:8006/api2/json', token: 'me@pve!ci=0123-4567' };
const documentOf = (spec = {}, rest = {}) => ({
  kind: 'proxmox',
  name: 'prod',
  provider,
  spec: proxmoxSpec(spec),
  ...rest,
});
const parsed = (spec = {}): any => parseDocument(documentOf(spec)).document;
const rendered = (spec = {}): any[] => (kinds.proxmox.render(parsed(spec)) as any).nodes;
const clusterOf = (inputs = {}) => clusterOn(parsed(inputs).spec, layOut(parsed(inputs).spec).vms);
const objectsIn = (manifest: string): any[] => parseAllDocuments(manifest).map((document) => document.toJS());
const valuesIn = ({ manifests }: { manifests: Record<string, string> }) =>
  parse(objectsIn(manifests.cilium)[0].spec.valuesContent);

const HA = { ha_control_plane: true };
const VIP = { kube_vip_enable: true, api_vip: '192.0.2.100' };

describe('a proxmox document', () => {
  test("has the module's names and defaults, and shows no secret", () => {
    const [server, agent] = rendered({
      cluster_name: '',
      pools: [pool('Web', 1, { node: '', tag: -1, worker_start_index: '' })],
    });

    expect(server).toMatchObject({ name: 'default-cluster-control-node-0', role: 'server', ip: '192.0.2.2' });
    expect(server.config).toMatchObject({
      'cluster-init': true,
      'cluster-cidr': ['10.86.0.0/16'],
      'service-cidr': ['10.88.0.0/16'],
      'flannel-backend': 'vxlan',
      'disable-cloud-controller': true,
      'secrets-encryption': true,
      'etcd-expose-metrics': true,
      'write-kubeconfig-mode': '640',
      'kube-controller-manager-arg': ['bind-address=0.0.0.0'],
      'kube-scheduler-arg': ['bind-address=0.0.0.0'],
      'kube-proxy-arg': ['bind-address=0.0.0.0'],
      snapshotter: 'native',
    });
    expect(agent).toMatchObject({ name: 'default-cluster-web-worker-node-0', config: { snapshotter: 'native' } });
    expect(agent.vm).toMatchObject({
      name: 'default-cluster-Web-worker-node-0',
      tags: ['terraform-managed-worker', 'cluster-default-cluster', 'Web-pool', 'worker-node'],
      disks: [{ slot: 'virtio0', size: '10G', storage: 'local-lvm' }],
      config: { cores: 1, memory: 2048, cpu: 'host', net0: 'virtio,bridge=vmbr0,queues=1', cipassword: '(secret)' },
    });
    expect(JSON.stringify([server, agent])).not.toContain(PASSWORD);
  });

  test('gives each role its own k3s settings, as text', () => {
    const eviction = "eviction-hard=memory.available<5%,nodefs.available<$(x) 'y'";
    const [server, agent] = rendered({
      pools: [pool('web', 1)],
      k3s_sans: ['k8s.example.com'],
      k3s_disable: ['traefik'],
      k3s_kube_apiserver_args: ['v=2'],
      k3s_master_kubelet_args: [eviction],
      k3s_master_node_taints: ['dedicated=control:NoSchedule'],
      k3s_worker_node_labels: ['node-role.kubernetes.io/worker=true'],
      k3s_worker_node_taints: ['node.cilium.io/agent-not-ready=true:NoExecute'],
      k3s_worker_protect_kernel_defaults: 'true',
      snapshots: { retention: 9 },
    });
    expect(server).toMatchObject({ labels: {}, taints: [{ key: 'dedicated' }] });
    expect(server.config).toMatchObject({
      'tls-san': ['192.0.2.2', 'k8s.example.com'],
      disable: ['traefik'],
      'kube-apiserver-arg': ['v=2'],
      'kubelet-arg': [eviction],
      'etcd-snapshot-retention': '9',
    });
    expect(agent).toMatchObject({ labels: { 'node-role.kubernetes.io/worker': 'true' }, taints: [] });
    expect(agent.config).toMatchObject({
      'protect-kernel-defaults': true,
      'node-taint': [expect.stringContaining('cilium')],
    });
    expect(agent.config).not.toHaveProperty('kubelet-arg');
  });

  test.each([
    ['after the gateway, and after the masters', { ...HA, pools: [pool('a', 2)] }, '2 3 4 5 6'],
    ['from 1 if the gateway is last', { masters: { gw: '192.0.2.254' } }, '1'],
    [
      'from a start index',
      { masters: { master_start_index: '10' }, pools: [pool('a', 1, { worker_start_index: 50 }), pool('b', 1)] },
      '10 50 11',
    ],
    [
      'after the gateway of another subnet',
      { pools: [pool('a', 1, { subnet: '198.51.100.0/24', gw: '198.51.100.20' })] },
      '2 21',
    ],
    ['apart for two pools', { pools: [pool('a', 2), pool('b', 1)] }, '2 3 4 5'],
    ['around the VIP', { ...HA, api_vip: '192.0.2.3' }, '2 4 5'],
    [
      'within a subnet that starts elsewhere',
      {
        masters: { subnet: '192.0.2.128/25', gw: '192.0.2.129' },
        pools: [pool('a', 1, { subnet: '192.0.2.128/25', gw: '192.0.2.129' })],
      },
      '130 131',
    ],
  ])('counts addresses %s', (_how, spec, octets) => {
    expect(
      rendered(spec)
        .map(({ ip }) => ip.split('.')[3])
        .join(' '),
    ).toBe(octets);
  });

  test('through any changes, no address is shared and each VM keeps its place', () => {
    const start = fc.option(fc.integer({ min: 1, max: 12 }), { nil: undefined });
    const pools = fc.uniqueArray(fc.tuple(fc.constantFrom('a', 'b', 'c'), fc.nat(4), start), {
      selector: ([name]) => name,
    });
    const property = fc.property(fc.array(fc.tuple(fc.boolean(), pools), { maxLength: 4 }), (steps) => {
      let places = new Map<string, { ip: string; host: string }>();
      for (const [ha_control_plane, wanted] of steps) {
        const inputs = {
          ha_control_plane,
          api_vip: '192.0.2.4',
          pools: wanted.map(([name, n, at]) => pool(name, n, { worker_start_index: at })),
        };
        const { vms } = layOut(proxmoxSpec(inputs) as any, { places, taken: ['192.0.2.7'], offline: [] });
        const all = new Map([...places, ...vms.map(({ name, ip, host }) => [name, { ip, host }] as const)]);
        const addresses = ['192.0.2.1', '192.0.2.4', '192.0.2.7', ...[...all.values()].map(({ ip }) => ip)];
        expect(new Set(addresses).size).toBe(addresses.length);
        expect([...all].slice(0, places.size)).toEqual([...places]);
        expect(new Set(vms.filter(({ role }) => role === 'server').map(({ host }) => host)).size).toBe(
          ha_control_plane ? 3 : 1,
        );
        places = new Map(vms.map(({ name }) => [name, all.get(name)!]));
      }
    });
    fc.assert(property, SEEDED);
  });

  test.each([
    [{ masters: { gw: '198.51.100.1' } }, 'spec.masters.gw: 198.51.100.1 is outside the subnet'],
    [
      { pools: [pool('a', 9, { subnet: '198.51.100.0/29', gw: '198.51.100.1' })] },
      'is full: from host number 2 on, it has no free address for 4',
    ],
    [{ pools: [pool('a', 1), pool('A', 1)] }, 'duplicate pool name'],
    [{ pools: [pool('a', 600), pool('b', 600)] }, 'over the limit of 1000'],
    [{ pools: [pool('a'.repeat(60), 1)] }, 'is longer than 63 characters'],
    [{ masters: { disks: [{ size: 20 }] } }, 'Write it as 20G'],
    [{ masters: { disks: [{ ssd: 1 }] } }, 'a virtio disk cannot pose as an SSD'],
    [{ masters: { disks: [{}, {}] } }, 'two disks are virtio0'],
    [{ masters: { bridge: 'vmbr0,tag=5' } }, 'is not the name of a bridge'],
    [{ masters: { ssh_keys: '~/.ssh/id.pub' } }, 'is not an OpenSSH public key'],
    [{ masters: { subnet_mask: '16' } }, 'differs from the length of 192.0.2.0/24'],
    [{ ...HA, k3s_cluster_cidr: '192.0.0.0/16' }, 'spec.masters.subnet: 192.0.2.2 overlaps the pod range'],
    [{ k3s_worker_node_taints: ['gpu'] }, 'takes a taint in the form key=value:Effect'],
    [{ proxmox_nodes: [] }, 'needs at least one host'],
    [{ private_ssh_key: '~/.ssh/id_ed25519' }, 'is a path, not a key'],
    [{ kube_vip_enable: true }, 'spec.api_vip: is required with kube_vip_enable'],
    [{ ...VIP, api_vip: '192.0.2.1' }, "is a gateway's address"],
    [{ cilium: true, k3s_master_node_taints: ['dedicated=control:NoSchedule'] }, 'keeps that Job off them all'],
    [{ cilium: true, cilium_helm_flags: 'a=1 --wait' }, "takes only the argument of Helm's --set"],
    [{ cilium: true, cilium_helm_flags: 'a=1,b' }, 'has no key=value at character 5'],
  ])('refuses %j', (spec, message) => {
    expect(errorsIn(documentOf(spec))).toEqual([expect.stringContaining(message)]);
  });

  test.each([
    [{ url: 'http://pve1:8006' }, 'is not the HTTPS address'],
    [{ token: 'only-the-secret' }, 'USER@REALM!TOKENID=SECRET'],
    [{ ca: '/etc/pve/pve-root-ca.pem' }, 'is not a certificate in PEM form'],
    [{ insecure: true }, 'give ca or fingerprint'],
  ])('refuses the provider %j', (change, message) => {
    expect(errorsIn(documentOf({}, { provider: { ...provider, ...change } }))).toEqual([
      expect.stringContaining(message),
    ]);
  });

  test('flags what has no effect', () => {
    const { warnings } = parseDocument(
      documentOf({ exec_ansible: false, kube_vip_dev: 'eth0', masters: { subnet_mask: '24', ssh_keys: '' } }),
    );
    expect(warnings.map((warning) => warning.split(':')[0])).toEqual([
      'spec.exec_ansible',
      'spec.masters.subnet_mask',
      'spec.kube_vip_dev',
    ]);
  });

  test('has the CLI read private_ssh_key if it is a path, and only then', () => {
    const sourcesOf = (private_ssh_key: string) =>
      secretSources(documentOf({ private_ssh_key })).map(({ source }) => source);
    expect(sourcesOf('keys/id')).toEqual([{ file: 'keys/id' }]);
    expect(sourcesOf('-----BEGIN OPENSSH PRIVATE KEY-----\nabc\n')).toEqual([]);
    expect(sourcesOf(`secret:${'0'.repeat(32)}`)).toEqual([]);
  });

  test('the example is valid', () => {
    const text = readFileSync('examples/proxmox.yaml', 'utf8').replace(
      /\{ (file|env): .*\}|~\/\S+/g,
      `secret:${'0'.repeat(32)}`,
    );
    expect(parseDocument(parse(text)).warnings).toEqual([]);
  });
});

describe('Cilium', () => {
  test('is a bootstrap chart that needs no pod network, kube-proxy or virtual address', () => {
    const cluster = clusterOf({ ...VIP, cilium: true, cilium_version: 'v1.18.2' });
    const [{ spec }] = objectsIn(cluster.manifests.cilium);
    expect(spec).toMatchObject({ chart: 'cilium', version: '1.18.2', bootstrap: true, failurePolicy: 'abort' });
    expect(valuesIn(cluster)).toEqual({
      k8sServiceHost: '127.0.0.1',
      k8sServicePort: 6444,
      kubeProxyReplacement: true,
      ipam: { mode: 'kubernetes', operator: { clusterPoolIPv4PodCIDRList: ['10.86.0.0/16'] } },
      operator: { replicas: 1 },
    });
    expect(cluster.nodes[0].flags).toMatchObject({
      'flannel-backend': 'none',
      'disable-kube-proxy': true,
      'disable-network-policy': true,
    });
    expect(objectsIn(clusterOf({ cilium: true }).manifests.cilium)[0].spec.version).toBe('1.18.2');
    expect(cluster.providesNetwork).toBe(true);
  });

  test.each([
    [{ cilium_version: '1.13.2' }, { kubeProxyReplacement: 'strict' }],
    [
      { cilium_helm_flags: 'k8sServiceHost=lb.example.com,k8sServicePort=443' },
      { k8sServiceHost: 'lb.example.com', k8sServicePort: 443 },
    ],
    [
      { cilium_helm_flags: 'a.b=true, c={x,2},d[0].e=007,f="1,2",g=null' },
      { a: { b: true }, c: ['x', 2], d: [{ e: '007' }], f: '1,2', g: null },
    ],
    [{ cilium_helm_flags: 'labels.example\\.com/a=x\\,y=z' }, { labels: { 'example.com/a': 'x,y=z' } }],
    [
      { k3s_master_node_taints: ['CriticalAddonsOnly=true:NoExecute'] },
      { operator: { replicas: 1, tolerations: [{ operator: 'Exists' }] } },
    ],
  ])('takes %j', (inputs, values) => {
    expect(valuesIn(clusterOf({ cilium: true, ...inputs }))).toMatchObject(values);
  });

  test('keeps a secret among its values out of the stored document', () => {
    expect(
      parsed({ cilium: true, cilium_helm_flags: 'azure.clientSecret=planted-value' }).spec.cilium_helm_flags,
    ).not.toContain('planted');
  });
});

describe('kube-vip', () => {
  const settingsOf = (inputs: object) => {
    const { env } = objectsIn(clusterOf(inputs).manifests['kube-vip']).at(-1).spec.template.spec.containers[0];
    return Object.fromEntries(env.map(({ name, value }: any) => [name, value]));
  };

  test("reaches the API on loopback, and finds each server's interface by itself", () => {
    expect(settingsOf(VIP)).toMatchObject({
      address: '192.0.2.100',
      KUBERNETES_SERVICE_HOST: '127.0.0.1',
      KUBERNETES_SERVICE_PORT: '6443',
    });
    expect(settingsOf(VIP)).not.toHaveProperty('vip_interface');
  });

  test('has an interface that is named checked on each server', () => {
    const inputs = { ...VIP, kube_vip_dev: 'eth0' };
    const [{ name, vipInterface }] = clusterOf(inputs).nodes;
    const folder = { mount: '/', noexec: false, freeBytes: 2 ** 40 };
    const lists = { missingTools: [], leftovers: [], sockets: [], addresses: [] };
    const host: any = {
      ...lists,
      init: 'systemd',
      architecture: 'amd64',
      memoryCgroup: true,
      dataFolder: folder,
      binFolder: folder,
      selinuxLacksPolicy: false,
      nmCloudSetup: false,
    };
    const problemsWith = (...interfaces: string[]) =>
      preflight(
        { node: name, ips: [], setup: { role: 'server', config: {} }, selinuxWarn: false, vipInterface },
        { ...host, interfaces },
      );

    expect(settingsOf(inputs).vip_interface).toBe('eth0');
    expect(problemsWith('lo', 'eth0')).toEqual([]);
    expect(problemsWith('lo', 'ens18')).toMatchObject([
      { subject: master(0), cause: expect.stringContaining('ens18, not eth0') },
    ]);
  });

  test('is not installed for a load balancer that exists', () => {
    expect(clusterOf({ api_vip: 'lb.example.com' })).toMatchObject({ apiHost: 'lb.example.com' });
    expect(clusterOf({ api_vip: 'lb.example.com' }).manifests).toEqual({});
  });
});

test('a k3s document takes both add-ons, also with its API on another port', () => {
  const nodes = { servers: { one: { ip: '192.0.2.1' } }, agents: { two: { ip: '192.0.2.2' } } };
  const spec = {
    ...nodes,
    ...VIP,
    cilium: true,
    api_host: 'k8s.example.com',
    global_flags: ['--https-listen-port 7443'],
  };
  const cluster = resolveCluster(parseDocument({ kind: 'k3s', name: 'prod', spec }).document.spec as any);

  expect(Object.keys(cluster.manifests)).toEqual(['cilium', 'kube-vip']);
  expect(valuesIn(cluster).k8sServicePort).toBe(7444);
  expect(cluster.nodes.map(({ flags }) => flags)).toMatchObject([
    { 'tls-san': ['192.0.2.100'] },
    { 'lb-server-port': '7444' },
  ]);
  expect(errorsIn({ kind: 'k3s', name: 'prod', spec: { ...spec, api_vip: '192.0.2.2' } })).toEqual([
    expect.stringContaining('is the address of two'),
  ]);
});
