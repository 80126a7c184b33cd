// A cluster made without Garboard: a target for app tests and adoption, and the benchmark's floor.
import { randomBytes } from 'node:crypto';
import { stringify } from 'yaml';
import type { Host } from './host';
import type { Lab } from './index';
import { waitForReady } from './kubectl';
import { mirror } from './mirror/control';
import { defaultVersion } from './mirror/releases';
import { until } from './process';

type Role = 'server' | 'agent';
type Config = Record<string, unknown>;

export interface ClusterOptions {
  servers: string[];
  agents?: string[];
  version?: string;
  /** More keys for the config.yaml of each server, and of each agent. */
  serverConfig?: Config;
  agentConfig?: Config;
}

export interface Cluster {
  /** The text of an admin kubeconfig that points at the first server. */
  kubeconfig: string;
  token: string;
}

const unitOf = (role: Role): string => (role === 'server' ? 'k3s' : 'k3s-agent');

/** Puts the binary, a config.yaml and an enabled unit on a host, and starts nothing. */
export async function stageK3s(host: Host, role: Role, config: Config, version = defaultVersion): Promise<void> {
  const unit = `[Service]
Type=notify
ExecStart=/usr/local/bin/k3s ${role}
KillMode=process
Delegate=yes
TasksMax=infinity
TimeoutStartSec=0
Restart=always
RestartSec=5s
[Install]
WantedBy=multi-user.target`;
  const script = `set -e
    install -d /etc/rancher/k3s
    (umask 077 && cat >/etc/rancher/k3s/config.yaml)
    curl -fsS -o /usr/local/bin/k3s.new ${mirror.url}/${version}/k3s
    chmod 755 /usr/local/bin/k3s.new
    mv /usr/local/bin/k3s.new /usr/local/bin/k3s
    echo '${unit}' >/etc/systemd/system/${unitOf(role)}.service
    systemctl enable --quiet ${unitOf(role)}`;
  await host.exec(script, stringify(config, { version: '1.1' }));
}

/** Stages every node, and gives the function that starts them and waits until all are Ready. */
export async function stageCluster(lab: Lab, options: ClusterOptions): Promise<() => Promise<Cluster>> {
  const { servers, agents = [], version, serverConfig, agentConfig } = options;
  const first = lab.host(servers[0]!);
  const token = randomBytes(24).toString('hex');
  const server = `https://${first.ip}:6443`;
  const members = [...servers, ...agents].map((name) => ({
    host: lab.host(name),
    role: (servers.includes(name) ? 'server' : 'agent') as Role,
  }));
  await Promise.all(
    members.map(({ host, role }) => {
      const join = host === first ? { 'cluster-init': true } : { server };
      const config = { 'node-name': host.name, token, ...join, ...(role === 'server' ? serverConfig : agentConfig) };
      return stageK3s(host, role, config, version);
    }),
  );

  const start = async ({ host, role }: (typeof members)[number]): Promise<void> => {
    const { code } = await host.run(`timeout 240 systemctl start ${unitOf(role)}`);
    if (code !== 0) throw new Error(`k3s did not start on ${host.name}:\n${await host.journal(unitOf(role))}`);
  };
  return async () => {
    // Servers join etcd while the first API server still starts. Agents would only slow that down.
    const firstIsUp = start(members[0]!);
    const firstAnswers = Promise.race([firstIsUp, until('the first server', () => first.listensOn(6443))]);
    await Promise.all([
      firstIsUp,
      ...members
        .slice(1)
        .map((member) => (member.role === 'server' ? firstAnswers : firstIsUp).then(() => start(member))),
    ]);
    const kubeconfig = (await first.exec('cat /etc/rancher/k3s/k3s.yaml')).replace(/https:\/\/\S+:6443/, server);
    if (serverConfig?.['flannel-backend'] !== 'none') await waitForReady(kubeconfig, [...servers, ...agents]);
    return { kubeconfig, token };
  };
}

export async function startCluster(lab: Lab, options: ClusterOptions): Promise<Cluster> {
  return (await stageCluster(lab, options))();
}
