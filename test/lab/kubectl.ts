import { createHash } from 'node:crypto';
import { existsSync, writeFileSync } from 'node:fs';
import { output, until } from './process';

/** Runs kubectl and gives what it printed, or throws its errors. `kubeconfig` is a file's path or its text. */
export function kubectl(kubeconfig: string, args: string[], input?: string): Promise<string> {
  let file = kubeconfig;
  if (!kubeconfig.startsWith('/')) {
    file = `/run/lab/kubeconfig-${createHash('sha256').update(kubeconfig).digest('hex')}`;
    if (!existsSync(file)) writeFileSync(file, kubeconfig, { mode: 0o600 });
  }
  return output('kubectl', ['--kubeconfig', file, '--cache-dir', '/run/lab/kubectl-cache', ...args], { input });
}

/** The cluster's Node objects. */
export async function nodes(kubeconfig: string): Promise<any[]> {
  return JSON.parse(await kubectl(kubeconfig, ['get', '--request-timeout=10s', '--raw', '/api/v1/nodes'])).items;
}

export async function waitForReady(kubeconfig: string, names: string[]): Promise<void> {
  const isReady = (node: any): boolean =>
    node.status.conditions?.some(({ type, status }: any) => type === 'Ready' && status === 'True');
  const probe = async (): Promise<boolean> => {
    const ready = (await nodes(kubeconfig)).filter(isReady).map((node) => node.metadata.name);
    const waiting = names.filter((name) => !ready.includes(name));
    if (waiting.length > 0) throw new Error(`${waiting.join(', ')} not Ready`);
    return true;
  };
  await until('nodes', probe, { seconds: 300, everyMs: 300 });
}
