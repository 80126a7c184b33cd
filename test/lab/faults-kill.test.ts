import { setTimeout as sleep } from 'node:timers/promises';
import { byDepth, dice } from '../faults/depth';
import { ApiClient } from '../support/api-client';
import { etcdMembers, Garboard, traces } from './garboard';
import { nodes, startLab, type Lab } from './index';

const KILLS = 10;
const MOST_KILLS_IN_ONE_OPERATION = 4;
const KEY = { env: { GARBOARD_API_KEY: 'a-key-for-the-lab' } };

let lab: Lab;
const garboard = new Garboard();

afterAll(async () => {
  await garboard.dispose();
  await lab.stop();
});

test('a create, an upgrade and a destroy go on through kill -9 at ten random moments', async () => {
  const servers = byDepth(['s1'], ['s1', 's2', 's3']);
  lab = await startLab({ hosts: [...servers, 'a1'], light: true });
  let service = await garboard.serve(KEY);
  const api = new ApiClient(service.url, service.key);
  const moments = dice(KILLS, 299);

  /** A moment is a number of further events, and then of milliseconds. */
  async function survive(method: string, document?: object) {
    const id = await api.begin(method, 'clusters/lab?approve=all', document);
    for (let kills = 0, event = 0; kills < MOST_KILLS_IN_ONE_OPERATION && moments.length > 0; kills++) {
      event += 1 + (moments[0] % (2 * lab.hosts.length));
      await api.follow(id, ({ seq }) => seq >= event);
      await sleep(moments[0]);
      if ((await api.get(`operations/${id}`)).status !== 'running') break;
      moments.shift();
      service.process.kill('SIGKILL');
      await service.ended;
      service = await garboard.serve(KEY);
      api.url = service.url;
    }
    const { status, problem } = await api.ended(id);
    expect(problem?.detail ?? status).toBe('succeeded');
  }

  while (moments.length > 0) {
    let kubeconfig: string | undefined;
    for (const k3s_version of ['v1.34.3+k3s1', 'v1.34.4+k3s1']) {
      const document = lab.document({ servers, agents: ['a1'], spec: { k3s_version } });
      await survive('PUT', document);
      kubeconfig ??= (await api.get('clusters/lab/kubeconfig')) as string;
      const versions = (await nodes(kubeconfig)).map(({ status }) => status.nodeInfo.kubeletVersion);
      expect(versions).toEqual(lab.hosts.map(() => k3s_version));
      expect(await etcdMembers(lab.host('s1'))).toEqual(servers);
      expect((await api.plan(document)).changes).toEqual([]);
    }
    await survive('DELETE');
    expect((await Promise.all(lab.hosts.map(traces))).flat()).toEqual([]);
  }
}, 600_000);
