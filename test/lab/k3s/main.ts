// The stand-in for k3s. It runs on the lab's hosts, and starts real etcd, Kubernetes and containerd.
import { fatal } from './system';

const [command = '', ...args] = process.argv.slice(2);

const commands: Record<string, () => Promise<unknown>> = {
  server: async () => (await import('./server/server')).runServer(args),
  agent: async () => (await import('./agent/agent')).runAgent(args),
  'etcd-snapshot': async () => (await import('./commands')).etcdSnapshot(args),
  certificate: async () => (await import('./commands')).certificate(args),
  token: async () => (await import('./commands')).token(args),
};

process.on('uncaughtException', fatal);
if (command === 'server' || command === 'agent') process.title = `k3s-${command}`;
const selected = commands[command] ?? (() => Promise.reject(new Error(`No help topic for '${command}'`)));
selected().catch(fatal);
