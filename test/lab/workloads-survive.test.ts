// Real pods, through an adoption, an upgrade, drains and a destroy.
import { rmSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { Garboard, etcdMembers, traces } from './garboard';
import { defaultVersion, images, kubectl, startLab, type Host, type Lab } from './index';

jest.setTimeout(400_000);

const TOKEN = 'TheModulesTokenOfLettersAndDigits0123456789';
const NODE_PORT = 30080;

let lab: Lab;
let oldKubeconfig: string;
const garboard = new Garboard();

const documentOf = (agents: string[], spec: object = {}) => ({
  ...lab.document({ servers: ['s1'], agents, spec: { drain_timeout: '5s', ...spec } }),
  adopt: true,
});
const current = { k3s_version: 'v1.34.4+k3s1', snapshots: { retention: 3 } };
const get = (...args: string[]) => kubectl(oldKubeconfig, ['get', ...args]);
const podUids = () =>
  get('pods', '-o', 'jsonpath={.items[*].metadata.uid} {.items[*].status.containerStatuses[*].restartCount}');
const cordoned = () => get('nodes', '-o', 'jsonpath={.items[?(@.spec.unschedulable)].metadata.name}');

/** As the Terraform module leaves a host: every setting, the token too, on the command line of k3s's own unit. */
async function installTheModulesWay(host: Host, role: string, flags: string): Promise<void> {
  const unit = role === 'server' ? 'k3s' : 'k3s-agent';
  const words = `${role} --node-ip ${host.ip} --node-name ${host.name} --token ${TOKEN} ${flags}`.trim().split(' ');
  await host.writeFile(`/etc/systemd/system/${unit}.service.env`, '');
  await host.writeFile(
    `/etc/systemd/system/${unit}.service`,
    `[Install]\nWantedBy=multi-user.target\n[Service]\nType=notify\nEnvironmentFile=-/etc/systemd/system/${unit}.service.env\n` +
      `KillMode=process\nDelegate=yes\nTimeoutStartSec=0\nRestart=always\nRestartSec=5s\n` +
      `ExecStart=/usr/local/bin/k3s \\\n${words.map((word) => `\t'${word}' \\\n`).join('')}\n`,
    '644',
  );
  await host.exec(`curl -fsS -o /usr/local/bin/k3s ${lab.mirror.url}/${defaultVersion}/k3s && chmod 755 /usr/local/bin/k3s
    systemctl enable --quiet ${unit} && timeout 200 systemctl start ${unit}`);
}

const app = { app: 'web' };
const onAgents = { key: 'node-role.kubernetes.io/control-plane', operator: 'DoesNotExist' };
const workload = (kind: string, apiVersion: string, spec: object) => ({
  kind,
  apiVersion,
  metadata: { name: 'web' },
  spec,
});
const webApp = [
  workload('Deployment', 'apps/v1', {
    replicas: 2,
    selector: { matchLabels: app },
    template: {
      metadata: { labels: app },
      spec: {
        containers: [{ name: 'web', image: images.web }],
        affinity: {
          nodeAffinity: {
            requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [{ matchExpressions: [onAgents] }] },
          },
          podAntiAffinity: {
            requiredDuringSchedulingIgnoredDuringExecution: [
              { topologyKey: 'kubernetes.io/hostname', labelSelector: { matchLabels: app } },
            ],
          },
        },
      },
    },
  }),
  workload('Service', 'v1', { type: 'NodePort', selector: app, ports: [{ port: 8080, nodePort: NODE_PORT }] }),
  workload('PodDisruptionBudget', 'policy/v1', { minAvailable: 2, selector: { matchLabels: app } }),
];

beforeAll(async () => {
  lab = await startLab({ hosts: ['s1', 'a1', 'a2'] });
  const [server, ...agents] = lab.hosts;
  const url = `https://${server.ip}:6443`;
  await installTheModulesWay(server, 'server', '--cluster-domain old.local --cluster-cidr 10.9.0.0/16');
  await Promise.all(agents.map((agent) => installTheModulesWay(agent, 'agent', `--server ${url}`)));
  oldKubeconfig = (await server.exec('cat /etc/rancher/k3s/k3s.yaml')).replace(/https:\/\/\S+:6443/, url);
  await kubectl(
    oldKubeconfig,
    ['create', '-f', '-'],
    JSON.stringify({ kind: 'List', apiVersion: 'v1', items: webApp }),
  );
  await kubectl(oldKubeconfig, ['rollout', 'status', 'deployment/web', '--timeout=200s']);
});
afterAll(async () => {
  await garboard.dispose();
  await lab.stop();
});

// Each test takes the cluster as the one before left it.
test("the module's cluster is adopted with its pods and its old kubeconfig, and again once the state is lost", async () => {
  const document = documentOf(['a1', 'a2']);
  const uids = await podUids();
  expect(await garboard.refusal({ ...document, adopt: false } as any)).toMatch(/someone else's k3s[^]*adopt: true/);
  expect(await garboard.refusal(document)).toMatch(/unit and files are rewritten[^]*approv/);

  await garboard.apply(document, '--approve', 'all');

  expect(await podUids()).toBe(uids);
  expect(await lab.host('a1').exec('cat /etc/systemd/system/k3s-agent.service')).not.toContain(TOKEN);
  expect(garboard.storedBytes()).not.toContain(TOKEN);
  await garboard.expectSettled(document);

  rmSync(garboard.home, { recursive: true });
  const { plan } = await garboard.apply(document, '--approve', 'all');
  expect(JSON.stringify(plan.changes)).not.toContain('restart');
  await garboard.expectSettled(document);
});

test('the app keeps serving through a move from SQLite to etcd and an upgrade', async () => {
  const document = documentOf(['a1', 'a2'], current);
  const uids = await podUids();
  const answers: boolean[] = [];
  let changing = true;
  const asking = (async () => {
    for (; changing; await sleep(200)) {
      const request = fetch(`http://${lab.host('a1').ip}:${NODE_PORT}/`, { signal: AbortSignal.timeout(10_000) });
      answers.push(
        await request.then(
          async (it) => (await it.text()).startsWith('web'),
          () => false,
        ),
      );
    }
  })();

  const { plan } = await garboard.apply(document, '--approve', 'all').finally(() => (changing = false));

  await asking;
  expect(plan.changes[0]).toMatchObject({ fields: [{ from: 'sqlite', to: 'etcd' }], needsApproval: true });
  expect(await etcdMembers(lab.host('s1'))).toEqual(['s1']);
  expect(new Set(answers)).toEqual(new Set([true]));
  expect(await podUids()).toBe(uids);
  await garboard.expectSettled(document);
});

test('a drain that a budget blocks names the pod and the budget, and uncordons when it times out or is cancelled', async () => {
  expect(await garboard.refusal(documentOf(['a1'], current), '--approve', 'all')).toMatch(
    /gave up on "drain".*default\/web-.*budget.*web/,
  );
  expect(await cordoned()).toBe('');

  const input = JSON.stringify(documentOf(['a1'], { ...current, drain_timeout: '0s' }));
  const endless = garboard.start(['apply', '-f', '-', '--approve', 'all'], { input });
  await endless.waitFor(/a2 drain waiting.*budget/);
  expect(await cordoned()).toBe('a2');
  await garboard.ok(['cancel', 'lab']);

  expect((await endless.ended).stderr).toMatch(/cancelled/);
  expect(await cordoned()).toBe('');
  await garboard.expectSettled(documentOf(['a1', 'a2'], current));
});

test('a destroy ignores the budget, and a pod that never ends holds it up only until the deadline', async () => {
  const [pod] = (await get('pods', '-o', 'name')).split('\n');
  await kubectl(oldKubeconfig, ['patch', pod, '-p', '{"metadata":{"finalizers":["example.com/never"]}}']);
  await garboard.apply(documentOf(['a1', 'a2'], current));

  await garboard.ok(['destroy', 'lab', '--approve', 'all']);

  expect((await Promise.all(lab.hosts.map(traces))).flat()).toEqual([]);
});
