// The built CLI in the lab, and what the suites ask of hosts and clusters.
import { readdirSync, readFileSync } from 'node:fs';
import { request } from 'node:https';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { parse } from 'yaml';
import { Cli, type CliResult } from '../support/cli';
import type { Host } from './host';
import { kubectl } from './kubectl';

interface Document {
  name: string;
}

export class Garboard extends Cli {
  constructor(env: Record<string, string> = {}) {
    super({ env: { NODE_EXTRA_CA_CERTS: process.env.NODE_EXTRA_CA_CERTS, ...env } });
  }

  with(command: string, document: Document, ...args: string[]): Promise<CliResult> {
    return this.run([command, '-f', '-', ...args], { input: JSON.stringify(document) });
  }

  /** Resolves to the operation, and rejects if it fails. */
  apply(document: Document, ...args: string[]): Promise<any> {
    return this.json(['apply', '-f', '-', '--yes', ...args], { input: JSON.stringify(document) });
  }

  plan(document: Document, ...args: string[]): Promise<any> {
    return this.json(['plan', '-f', '-', ...args], { input: JSON.stringify(document) });
  }

  /** Everything that it printed, for an apply that must fail. */
  async refusal(document: Document, ...args: string[]): Promise<string> {
    const { code, stdout, stderr } = await this.with('apply', document, '--yes', ...args);
    if (code !== 1) throw new Error(`apply exited with ${code}:\n${stdout}${stderr}`);
    return stdout + stderr;
  }

  async expectSettled(document: Document): Promise<void> {
    const { code, stdout, stderr } = await this.with('plan', document, '--detailed-exitcode');
    if (code !== 0) throw new Error(`plan exited with ${code}:\n${stdout}${stderr}`);
  }

  kubeconfig(name = 'lab'): Promise<string> {
    return this.ok(['kubeconfig', name]);
  }

  /** Every byte in its state folder: the database, its log and the secret store. */
  storedBytes(): string {
    const files = readdirSync(this.home, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
    return files.map((file) => readFileSync(join(file.parentPath, file.name), 'latin1')).join('\n');
  }
}

/** What an install leaves on a host. Empty when it is clean. */
export async function traces(host: Host): Promise<string[]> {
  const paths =
    '/etc/rancher /var/lib/rancher/* /var/lib/kubelet/* /usr/local/bin/* /etc/systemd/system/*/k3s* /etc/systemd/system/k3s*';
  const files = await host.exec(`for path in ${paths}; do [ ! -e "$path" ] && [ ! -L "$path" ] || echo "$path"; done`);
  const processes = (await host.processes()).filter((line) => /k3s|kube|etcd|containerd/.test(line));
  return [...files.split('\n').filter(Boolean), ...processes];
}

/** Changes whenever k3s restarts. */
export function serviceRun(host: Host): Promise<string> {
  return host.exec('systemctl show --property InvocationID --value k3s k3s-agent');
}

/** The node name of each voting member, as etcd on this server reports it. */
export async function etcdMembers(server: Host): Promise<string[]> {
  const { members } = JSON.parse(await server.exec('/usr/lib/lab/etcdctl member list -w json'));
  return members.map(({ name, isLearner }: any) => (isLearner ? 'a learner' : name.split('-')[0])).sort();
}

/** Makes ConfigMaps through these servers in turn, until it is stopped. Then it looks for each that was acknowledged. */
export function keepWriting(
  kubeconfig: string,
  servers: Host[],
): { stop(): Promise<{ acknowledged: number; lost: string[] }> } {
  const { clusters, users } = parse(kubeconfig);
  const [ca, cert, key] = [
    clusters[0].cluster['certificate-authority-data'],
    users[0].user['client-certificate-data'],
    users[0].user['client-key-data'],
  ].map(atob);
  const path = '/api/v1/namespaces/default/configmaps';
  const create = (host: string, name: string) =>
    new Promise<boolean>((resolve) => {
      const options = { host, port: 6443, path, method: 'POST', ca, cert, key, signal: AbortSignal.timeout(3000) };
      request(options, (response) => resolve(response.resume().statusCode === 201))
        .on('error', () => resolve(false))
        .setHeader('content-type', 'application/json')
        .end(JSON.stringify({ metadata: { name } }));
    });

  const acknowledged: string[] = [];
  let writing = true;
  const writer = (async () => {
    for (let count = 0; writing; await sleep(100)) {
      const name = `write-${Date.now()}`;
      if (await create(servers[count++ % servers.length].ip, name)) acknowledged.push(name);
    }
  })();
  return {
    async stop() {
      writing = false;
      await writer;
      const stored = await kubectl(kubeconfig, ['get', '--raw', path]);
      return { acknowledged: acknowledged.length, lost: acknowledged.filter((name) => !stored.includes(`"${name}"`)) };
    },
  };
}
