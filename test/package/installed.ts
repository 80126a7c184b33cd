// Run by install.sh inside the lab. Each installed copy creates a cluster, and hands it to the other's state folder.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { output, startLab, waitForReady } from '../lab/index';

const folders = process.argv.slice(2);
const lab = await startLab({ hosts: ['one', 'two'], light: true });

function garboard(folder: string, ...args: string[]): Promise<string> {
  const settings = [`GARBOARD_HOME=${folder}/state`, 'GARBOARD_URL=', 'GARBOARD_PASSPHRASE=only for this test'];
  return output('env', ['-C', folder, ...settings, join(folder, 'node_modules/.bin/garboard'), ...args]);
}

async function exercise(folder: string, index: number): Promise<void> {
  const [name, other] = [lab.hosts[index].name, folders[1 - index]];
  const [document, backup, variables] = ['cluster.json', 'backup.json', 'in.tfvars'].map((it) => join(folder, it));
  const spec = { global_flags: [`--token a-declared-token-of-${name}`] };
  writeFileSync(document, JSON.stringify(lab.document({ name, servers: [name], spec })));
  await garboard(folder, 'apply', '-f', document, '--yes');
  await waitForReady(await garboard(folder, 'kubeconfig', name), [name]);

  await garboard(folder, 'state', 'export', name, '-f', backup);
  await garboard(other, 'state', 'import', '-f', backup);
  await garboard(other, 'plan', '-f', document, '--detailed-exitcode');
  await garboard(other, 'destroy', name, '--approve', 'all');
  assert.equal((await lab.host(name).exec('ls /usr/local/bin')).trim(), '');

  // Terraform's syntax is read by a package that is not bundled.
  writeFileSync(variables, 'servers = { a = { ip = "192.0.2.1" } }\nconnection = { password = "x" }\n');
  await garboard(folder, 'validate', '--kind', 'k3s', '--name', name, '-f', variables);
  console.log(`The copy in ${folder} created a cluster, which the other copy took over and destroyed.`);
}

try {
  for (const [index, folder] of folders.entries()) await exercise(folder, index);
} finally {
  await lab.stop();
}
