// Servers and agents come and go, on real etcd.
import { Garboard, etcdMembers, keepWriting, serviceRun, traces } from './garboard';
import { kubectl, nodes, startLab, until, waitForReady, type Lab } from './index';

jest.setTimeout(400_000);

let lab: Lab;
const garboard = new Garboard();

beforeAll(async () => {
  lab = await startLab({ hosts: ['s1', 's2', 's3', 's4', 's5', 'a1', 'a2'], light: true });
});
afterAll(async () => {
  await garboard.dispose();
  await lab.stop();
});

const documentOf = (servers: string, agents: string, spec?: Record<string, unknown>) =>
  lab.document({ servers: servers.split(' '), agents: agents.split(' '), spec });
const nodeNames = async () => (await nodes(await garboard.kubeconfig())).map(({ metadata }) => metadata.name).join(' ');

async function converge(document: ReturnType<typeof documentOf>, ...args: string[]) {
  const operation = await garboard.apply(document, ...args);
  await garboard.expectSettled(document);
  return operation;
}

// Each test takes the cluster as the one before left it.
test('one server grows to three without a restart', async () => {
  await garboard.apply(documentOf('s1', 'a1 a2'));
  const run = await serviceRun(lab.host('s1'));

  await converge(documentOf('s1 s2 s3', 'a1 a2'));

  expect(await etcdMembers(lab.host('s1'))).toEqual(['s1', 's2', 's3']);
  expect(await serviceRun(lab.host('s1'))).toBe(run);
});

test("a removal does nothing without approval, nor with another plan's digest; approved, it keeps the volumes", async () => {
  const document = documentOf('s1 s2 s3', 'a1');
  const volume = '/var/lib/rancher/k3s/storage/pvc-1_default_data';
  await lab.host('a2').writeFile(`${volume}/file`, 'precious');
  const other = (await garboard.plan(documentOf('s1 s2 s3', 'a2'))).digest;

  expect(await garboard.refusal(document)).toMatch(/pvc-1_default_data[^]*approv/);
  expect(await garboard.refusal(document, '--approve', other)).toMatch(/another plan/);
  expect(
    await kubectl(await garboard.kubeconfig(), ['get', 'node', 'a2', '-o', 'jsonpath={.spec.unschedulable}']),
  ).toBe('');

  await converge(document, '--approve', (await garboard.plan(document)).digest);
  expect(await nodeNames()).toBe('a1 s1 s2 s3');
  expect(await traces(lab.host('a2'))).toEqual(['/var/lib/rancher/k3s']);
  expect(await lab.host('a2').exec(`cat ${volume}/file`)).toBe('precious');
});

test('the first server is replaced alive, and then reinstalled, and no acknowledged write is lost', async () => {
  const document = documentOf('s1 s2 s3', 'a1');
  const writer = keepWriting(await garboard.kubeconfig(), lab.hosts.slice(0, 3));

  await converge(document, '--replace', 's1', '--approve', 'all');
  await lab.host('s1').wipe();
  expect(await garboard.refusal(document)).toMatch(/s1: .*host key/);
  await converge(document, '--replace', 's1', '--approve', 'all');

  const { acknowledged, lost } = await writer.stop();
  expect(acknowledged).toBeGreaterThan(10);
  expect(lost).toEqual([]);
  expect(await etcdMembers(lab.host('s1'))).toEqual(['s1', 's2', 's3']);
});

test('with a server dead, other changes to servers are refused until it leaves; then three grow to five', async () => {
  const kubeconfig = await garboard.kubeconfig();
  await lab.host('s2').powerOff();
  const voter = ['get', 'node', 's2', '-o', 'jsonpath={.status.conditions[?(@.type=="EtcdIsVoter")].status}'];
  await until('etcd to miss s2', async () => (await kubectl(kubeconfig, voter)) === 'False');
  expect(await garboard.refusal(documentOf('s1 s2 s3 s4 s5', 'a1'))).toMatch(/while s2 is down/);

  await garboard.apply(documentOf('s1 s3 s4', 'a1'), '--approve', 'all');
  expect(await etcdMembers(lab.host('s1'))).toEqual(['s1', 's3', 's4']);
  await lab.host('s2').wipe();
  await garboard.ok(['forget', 'lab', '--node', 's2', '--yes']);
  await converge(documentOf('s1 s2 s3 s4 s5', 'a1'));

  expect(await etcdMembers(lab.host('s1'))).toEqual(['s1', 's2', 's3', 's4', 's5']);
});

test('five shrink to one that the agent never joined, and the agent goes on, also after a reboot', async () => {
  await converge(documentOf('s5', 'a1'), '--approve', 'all');

  expect(await etcdMembers(lab.host('s5'))).toEqual(['s5']);
  expect(await nodeNames()).toBe('a1 s5');
  await lab.host('a1').powerOff();
  await lab.host('a1').powerOn();
  await lab.host('a1').exec('timeout 60 systemctl start k3s-agent');
  await waitForReady(await garboard.kubeconfig(), ['a1', 's5']);
});

test('a reinstalled agent joins again under its name', async () => {
  await lab.host('a1').wipe();
  await converge(documentOf('s5', 'a1'), '--replace', 'a1', '--approve', 'all');
  expect(await nodeNames()).toBe('a1 s5');
});
