// Who may deploy what and when, and what is recorded. test/lab/apps.test.ts has the same against a real API.
import type { WorkloadActivities } from '../../activities/workloads/activities';
import { admit, type ClusterState } from '../../functions/entities/admission';
import { objectsOf } from '../../shared/app/objects';
import { GarboardError } from '../../shared/errors';
import { describeObject, refOf } from '../../shared/workloads/objects';
import { refOfPrerequisite } from '../../shared/workloads/wish';
import { k3sDocument, startWithFleet } from '../fakes';
import type { TestService } from '../support/service';
import { appDocument } from '../unit/app/documents';

/** Objects by name. An app whose image is `stuck` never gets ready. */
class Api {
  readonly objects = new Map<string, string>();
  readonly foreign = new Set<string>();
  calls = 0;
  reachable = true;
  private readonly gates = new Map<string, Promise<void>>();

  /** Holds the deploy of one app, until the result is called. */
  hold(app: string): () => void {
    let open!: () => void;
    this.gates.set(app, new Promise((resolve) => (open = resolve)));
    return open;
  }

  readonly activities: WorkloadActivities = {
    surveyWorkloads: async ({ prerequisites, apps }) => {
      this.calls++;
      if (!this.reachable)
        throw new GarboardError({ code: 'kubernetes-unreachable', subject: 'API', cause: 'no route', transient: true });
      const find = (name: string, content: unknown): any => {
        if (this.foreign.has(name)) return { state: 'foreign' };
        return {
          state: !this.objects.has(name)
            ? 'missing'
            : this.objects.get(name) === JSON.stringify(content)
              ? 'same'
              : 'changed',
        };
      };
      return {
        prerequisites: prerequisites.map((it) => find(describeObject(refOfPrerequisite(it)), it)),
        apps: apps.map(({ spec }) => objectsOf(spec).map((it) => find(describeObject(refOf(it)), it))),
        volumes: {},
        warnings: [],
      };
    },
    applyPrerequisites: async ({ prerequisites }) => {
      for (const it of prerequisites) this.objects.set(describeObject(refOfPrerequisite(it)), JSON.stringify(it));
      return { done: true, waitingFor: {} };
    },
    deployApps: async ({ apps }) => {
      await Promise.all(apps.map(({ spec }) => this.gates.get(spec.name)));
      for (const it of apps.flatMap(({ spec }) => objectsOf(spec)))
        this.objects.set(describeObject(refOf(it)), JSON.stringify(it));
      return apps.map(() => null);
    },
    watchRollouts: async ({ targets }) =>
      targets.map(({ name, namespace }) =>
        this.objects.get(`Deployment ${namespace}/${name}`)?.includes('"stuck"')
          ? { ready: 0, replicas: 1, waitingFor: 'its image' }
          : { ready: 1, replicas: 1, revision: 1 },
      ),
    removeObjects: async ({ objects }) => objects.forEach((ref) => this.objects.delete(describeObject(ref))),
  };
}

let api: Api;
let service: TestService;

const listed = (name: string, spec: object = {}) => ({ name, namespace: 'shop', image: 'web:1', ...spec });
const cluster = (workloads: object = {}) => ({ ...k3sDocument('s1'), ...workloads });
const deployments = () => [...api.objects.keys()].filter((name) => name.startsWith('Deployment')).sort();
const WEB = 'clusters/prod/apps/web';

beforeEach(async () => {
  api = new Api();
  ({ service } = await startWithFleet({ activities: api.activities }));
});

afterEach(() => service.host.stop());

test('a cluster without workloads asks nothing about them, and its apps leave its record alone', async () => {
  await service.apply(cluster());
  expect(api.calls).toBe(0);
  const before = await service.get('clusters/prod');
  await service.succeed('PUT', WEB, appDocument({}));
  expect((await service.apply(cluster())).plan!.changes).toEqual([]);
  expect(await service.get('clusters/prod')).toMatchObject({
    etag: before.etag,
    status: { phase: 'ready', apps: [{ name: 'web', phase: 'ready', ready: 1, standalone: true }] },
    outputs: { apps: { web: { revision: 1 } } },
  });
  expect((await service.request('PUT', WEB, appDocument({}), { 'if-match': before.etag })).status).toBe(412);
  expect((await service.request('PUT', 'clusters/prod', appDocument({}, 'prod'))).status).toBe(422);
  expect((await service.request('DELETE', 'clusters/prod/apps/other')).status).toBe(404);
  expect((await service.request('PUT', 'clusters/none/apps/web', { ...appDocument({}), cluster: 'none' })).status).toBe(
    404,
  );
});

test('no two documents own one app or object', async () => {
  await service.apply(cluster({ apps: [listed('api')] }));
  await service.succeed('PUT', WEB, appDocument({}));
  expect((await service.request('PUT', 'clusters/prod/apps/api', appDocument({}, 'api'))).status).toBe(409);
  expect((await service.request('DELETE', 'clusters/prod/apps/api?approve=all')).status).toBe(409);
  const twin = await service.operate('PUT', 'clusters/prod/apps/twin', appDocument({ name: 'api' }, 'twin'));
  expect(twin.problem?.detail).toMatch(/^ServiceAccount shop\/api: it belongs to the cluster's document/);
  const taken = await service.tryApply(cluster({ apps: [listed('api'), listed('web')] }));
  expect(taken.problem?.detail).toMatch(/^app web: it belongs to the document of the app web/);
});

test('an app changes beside its cluster, but not beside a destroy or a forget', async () => {
  await service.apply(cluster());
  const [letApi, letWeb] = [api.hold('api'), api.hold('web')];
  const ofCluster = await service.begin('PUT', 'clusters/prod', cluster({ apps: [listed('api')] }));
  const ofApp = await service.begin('PUT', WEB, appDocument({}));
  await service.succeed('PUT', 'clusters/prod/apps/quick', appDocument({}, 'quick'));
  letApi();
  expect((await service.ended(ofCluster)).status).toBe('succeeded');
  expect((await service.request('DELETE', 'clusters/prod?approve=all')).status).toBe(409);
  expect((await service.request('POST', 'clusters/prod/forget')).status).toBe(409);
  letWeb();
  await service.ended(ofApp);
  const { changes } = (await service.destroy('prod')).plan!;
  expect(changes.filter(({ resource }) => resource === 'app').map(({ name }) => name)).toEqual(['api', 'quick', 'web']);
});

test('a failed rollout spares the other apps, prunes nothing that it might replace, and fails again', async () => {
  await service.apply(cluster({ apps: [listed('old')] }));
  const apps = [listed('new', { image: 'stuck', rollout_timeout: '100ms', min_ready_seconds: 0 }), listed('fine')];
  for (let round = 0; round < 2; round++) {
    const { problem } = await service.tryApply(cluster({ apps }), '?approve=all');
    expect(problem?.detail).toMatch(/^app\/new: gave up on its rollout after 100ms, waiting for its image/);
  }
  expect((await service.get('clusters/prod')).status.apps.map((it: any) => `${it.name} ${it.phase}`)).toEqual([
    'fine ready',
    'new failed',
    'old ready',
  ]);
  await service.apply(cluster({ apps: [listed('fine')] }), '?approve=all');
  expect(deployments()).toEqual(['Deployment shop/fine']);
});

test('moving an app needs approval, and a namespace that is in use outlives its manifest', async () => {
  const manifests = [{ apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'next' } }];
  await service.apply(cluster({ manifests, apps: [listed('web')] }));
  const moved = cluster({ apps: [listed('web', { namespace: 'next' })] });
  const { changes, notes, digest } = await service.plan(moved);
  expect(changes).toMatchObject([{ action: 'replace', name: 'web', needsApproval: true }]);
  expect(notes).toContainEqual(expect.stringMatching(/namespace next .* stays/));
  await service.apply(moved, `?approve=${digest}`);
  expect([...api.objects.keys()]).toEqual(['Namespace next', 'ServiceAccount next/web', 'Deployment next/web']);
});

test("a plan says that a HelmChart's release goes with it", async () => {
  const chart = { apiVersion: 'helm.cattle.io/v1', kind: 'HelmChart', metadata: { name: 'db' } };
  await service.apply(cluster({ manifests: [chart] }));
  expect((await service.plan(cluster())).changes).toMatchObject([
    { action: 'delete', effects: [expect.stringContaining('may delete volumes')], needsApproval: true },
  ]);
});

test('a plan says when the API is out of reach, and an adoption that no plan showed is not made', async () => {
  api.foreign.add('Deployment shop/web');
  const document = cluster({ adopt: true, apps: [listed('web')] });
  expect((await service.tryApply(document)).problem?.detail).toMatch(/turn out to need approval to adopt app web/);
  expect(deployments()).toEqual([]);
  api.reachable = false;
  expect((await service.plan(document)).notes).toContainEqual(
    expect.stringMatching(/API is out of reach \(no route\)/),
  );
});

test("an app's lease leaves the epoch of the hosts alone, and waits for a destroy", () => {
  const record: any = { document: { kind: 'k3s' } };
  const state: ClusterState = { record, epoch: 7, leases: {}, operations: [], expired: [] };
  const ask = (id: string, action: 'apply' | 'destroy', app?: string, ended: string[] = []) => {
    const header = { id, cluster: 'prod', app, action, planOnly: false, key: '', startedAt: '' };
    return admit(state, { header, fingerprint: id, kind: app && 'app', ended });
  };
  expect(ask('first', 'apply', 'web')).toMatchObject({ answer: 'granted', epoch: 7 });
  expect(ask('second', 'destroy', undefined, ['first'])).toMatchObject({ answer: 'granted', epoch: 8 });
  expect(ask('third', 'apply', 'web')).toMatchObject({ answer: 'busy', holder: { operation: 'second' } });
});

test('an external cluster takes new credentials freely, and another cluster only with approval', async () => {
  await service.host.stop();
  let uid = 'first';
  const identifyExternal = async () => ({ server: 'https://192.0.2.1', version: 'v1.34.3', uid });
  ({ service } = await startWithFleet({ activities: { ...api.activities, identifyExternal } }));
  const withToken = (token: string) => {
    const clusters = [{ name: 'c', cluster: { server: 'https://192.0.2.1' } }];
    const contexts = [{ name: 'x', context: { cluster: 'c', user: 'u' } }];
    const kubeconfig = JSON.stringify({ clusters, contexts, users: [{ name: 'u', user: { token } }] });
    return { kind: 'external', name: 'prod', provider: { kubeconfig }, apps: [listed('web')] };
  };
  await service.apply(withToken('one'));
  await service.apply(withToken('two'));
  uid = 'second';
  expect((await service.tryApply(withToken('three'))).problem?.detail).toMatch(
    /needs approval to replace record of prod/,
  );
  expect((await service.destroy('prod')).plan!.notes).toEqual([expect.stringMatching(/keep running.*: web$/)]);
  expect(deployments()).toEqual(['Deployment shop/web']);
});
