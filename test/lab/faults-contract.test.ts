import { k3sHostActivities } from '../../activities/k3s/hosts';
import { createConnector } from '../../activities/kubernetes/connect';
import { nodeActivities } from '../../activities/kubernetes/nodes';
import { createSsh } from '../../activities/ssh/ssh';
import { k3sContract } from '../fakes/contract';
import { memoryScope } from '../support/memory-secret-store';
import { mirror, startLab, users, type Lab } from './index';

jest.setTimeout(180_000);

let lab: Lab;
const ssh = createSsh();

afterAll(async () => {
  ssh.close();
  await lab.stop();
});

describe('the real activities', () => {
  k3sContract(async () => {
    lab = await startLab({ hosts: ['server', 'agent'], light: true });
    const scope = memoryScope();
    const login = { port: 22, user: users.root, privateKey: await scope.secrets.keep(lab.privateKey), agent: false };
    return {
      activities: { ...k3sHostActivities(ssh), ...nodeActivities(createConnector(ssh)) },
      scope,
      source: { version: 'stable', assets: mirror.url, channels: `${mirror.url}/channels`, delivery: 'auto' },
      hosts: { server: { ...login, host: lab.host('server').ip }, agent: { ...login, host: lab.host('agent').ip } },
    };
  });
});
