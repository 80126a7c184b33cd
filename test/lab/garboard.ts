// The built CLI in the lab, and what the suites ask of hosts and clusters.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Cli, type CliResult } from '../support/cli';
import type { Host } from './host';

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
