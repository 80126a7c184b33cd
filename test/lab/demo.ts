// `npm run demo`: a cluster and an app from one document, built and destroyed with the real CLI.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { Garboard, traces } from './garboard';
import { images, kubectl, numbered, privateKeyFile, startLab } from './index';

const [servers, agents] = [numbered('server', 3), numbered('agent', 3)];

console.log('Booting six hosts with systemd and sshd. k3s is a stand-in that runs real Kubernetes: see docs/lab.md.');
const lab = await startLab({ hosts: [...servers, ...agents] });
const cli = new Garboard();

async function garboard(...args: string[]): Promise<void> {
  console.log(`\n$ garboard ${args.join(' ')}`);
  const { process: child, ended } = cli.start(args);
  child.stdout.pipe(process.stdout);
  child.stderr.pipe(process.stderr);
  if ((await ended).code !== 0) throw new Error(`garboard ${args[0]} failed.`);
}

try {
  const document = lab.document({ name: 'demo', servers, agents });
  document.spec.connection.private_key = { file: privateKeyFile };
  for (const name of servers) document.spec.servers[name].taints = { dedicated: 'control:NoSchedule' };
  for (const name of agents) {
    document.spec.agents[name].labels = { 'node-role.kubernetes.io/worker': 'true', 'example.com/pool': 'general' };
    document.spec.agents[name].annotations = { 'example.com/owner': 'platform' };
  }
  const web = {
    name: 'web',
    namespace: 'default',
    image: images.web,
    replicas: 2,
    ports: { 8080: { protocol: 'TCP' } },
    readiness_probes: { http_get: { port: 8080 }, initial_delay_seconds: 0, period_seconds: 1 },
  };
  const text = stringify({ ...document, apps: [web] });
  writeFileSync(join(cli.folder, 'cluster.yaml'), text);
  console.log(`\n$ cat cluster.yaml\n${text}`);

  await garboard('apply', '-f', 'cluster.yaml', '--yes');

  const kubeconfig = await cli.kubeconfig('demo');
  const fields = 'NAME:.metadata.name,OWNER:.metadata.annotations.example\\.com/owner,TAINTS:.spec.taints[*].value';
  for (const args of [
    ['-L', 'example.com/pool'],
    ['-o', `custom-columns=${fields}`],
  ]) {
    console.log(`\n$ kubectl get nodes ${args.join(' ')}\n${await kubectl(kubeconfig, ['get', 'nodes', ...args])}`);
  }

  await garboard('get', 'demo');
  const address = await kubectl(kubeconfig, ['get', 'service', 'web', '-o', 'jsonpath={.spec.clusterIP}']);
  const url = `http://${address.trim()}:8080/`;
  const page = await lab.host('agent-1').exec(`curl -fsS -m 2 --retry 30 --retry-delay 1 --retry-all-errors ${url}`);
  console.log(`\nagent-1$ curl ${url}   # the app's Service\n${page}`);

  await garboard('destroy', 'demo', '--approve', 'all');

  const left = (await Promise.all(lab.hosts.map(traces))).flat();
  if (left.length > 0) throw new Error(`Left on the hosts:\n${left.join('\n')}`);
  console.log('\nAll six hosts are clean.');
} finally {
  await cli.dispose();
  await lab.stop();
}
