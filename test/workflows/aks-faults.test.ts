import { GROUP, REGISTRY } from '../simulators/azure';
import { refusal } from '../simulators/azure/aks-rules';
import { azureError } from '../simulators/azure/server';
import { aroundActivities, deliverTwice, record } from '../support/host-controls';
import { aksDocument, APPROVED, CLUSTER, useWorld } from './aks-harness';

const world = useWorld();
const work = { name: 'work', node_count: 1 };
const everything = { enable_log_analytics_workspace: true, enable_attach_acr: true, acr_id: REGISTRY };
const countOf = (line: string) => world.arm.calls.filter((call) => call.line === line).length;

describe('a busy Azure', () => {
  test('is waited out: work of its own, throttling, a changed ETag, an outage and an expired token', async () => {
    await world.apply();
    world.arm.looks = 8;
    world.azure.aks.startBackgroundWork(CLUSTER);
    world.arm.looks = 2;
    world.azure.server.entra.expireTokens();
    const throttled = azureError(429, 'Throttled', 'Too many requests.', { 'retry-after': '45' });
    world.arm.intercept(/GET managedClusters/, throttled, 7);
    world.arm.intercept(/PUT agentPools/, throttled);
    world.arm.intercept(/PUT agentPools/, refusal('EtagMismatch', 'Another operation has modified the resource.', 409));
    world.arm.intercept(/PUT agentPools/, azureError(503, 'ServiceUnavailable', 'Try later.'));
    world.arm.intercept(/GET operations/, () => 'hang up', 8);
    world.arm.frozen = true;
    const id = await world.service.begin('PUT', 'clusters/prod', aksDocument({ node_pools: [work] }));
    world.arm.intercept(/PUT agentPools/, (proceed) => ((world.arm.frozen = false), proceed()));
    const waits = (await world.service.follow(id)).filter(({ state }) => state === 'waiting');

    expect((await world.service.ended(id)).status).toBe('succeeded');
    expect(waits.map(({ message }) => message).join('\n')).toMatch(
      /to answer \(Throttled[^]*EtagMismatch[^]*an in progress operation/,
    );
    const [first, second] = waits.filter(({ subject }) => subject === 'work').map(({ time }) => Date.parse(time));
    expect(second - first).toBe(45_000);
    expect(world.arm.writes.map(({ line }) => line)).toEqual(['PUT managedClusters/demo', 'PUT agentPools/work']);
  });

  test('that never lets up ends in a timeout, with its words', async () => {
    await world.apply();
    const busy = azureError(429, 'Throttled', 'Too many requests.', { 'retry-after': '60' });
    world.arm.intercept(/GET managedClusters/, busy, Infinity);
    expect(await world.refusal()).toMatch(
      /gave up on "read Azure" after 600 s, waiting for Azure to answer \(Throttled/,
    );
  });

  test('that has forgotten an operation is judged by the resource', async () => {
    world.arm.forgetsOperations = true;
    world.arm.looks = 3;
    await world.apply();
    world.arm.failOperation(/work$/);
    expect(await world.refusal({ node_pools: [work] })).toContain("pool work: Azure's operation ended as Failed");
    await world.service.destroy('prod');
    expect(world.cluster).toBeUndefined();
  });
});

describe("a refusal reaches the user in Azure's words, and is not retried", () => {
  test.each([
    [
      refusal('OperationNotAllowed', 'It would exceed the approved standardDSv5Family Cores quota.', 409),
      'OperationNotAllowed: It would exceed the approved standardDSv5Family Cores quota',
    ],
    [
      azureError(403, 'AuthorizationFailed', 'The client may not write managedClusters.'),
      'AuthorizationFailed: The client may not write managedClusters',
    ],
  ])('a spent quota or a missing permission (%#)', async (answer, words) => {
    world.arm.intercept(/PUT managedClusters/, answer, Infinity);
    expect(await world.refusal()).toContain(`cluster demo: ${words}`);
    expect(countOf('PUT managedClusters/demo')).toBe(1);
  });

  test.each(['Failed', 'Canceled'] as const)(
    'an operation that ends as %s, which the next apply mends',
    async (state) => {
      const error = {
        code: 'QuotaExceeded',
        message: 'No cores left.',
        details: [{ code: 'Limit', message: '10 of 10 used.' }],
      };
      world.arm.failOperation(/work$/, error, state);
      const spec = { node_pools: [work] };
      expect(await world.refusal(spec)).toContain(
        `pool work: Azure's operation ended as ${state}: QuotaExceeded: No cores left; Limit: 10 of 10 used`,
      );
      expect(await world.apply(spec)).toEqual(['PUT agentPools/work']);
      expect(world.pool('work').provisioningState).toBe('Succeeded');
    },
  );

  test('a cluster that never came up is tried again, or made anew with another pool', async () => {
    for (let failures = 0; failures < 2; failures++) {
      world.arm.failOperation(/demo$/, { code: 'QuotaExceeded', message: 'No cores left.' });
      expect(await world.refusal()).toContain('No cores left');
    }
    expect(await world.apply({ vm_size: 'Standard_E2s_v5' }, APPROVED)).toEqual([
      'DELETE managedClusters/demo',
      'PUT managedClusters/demo',
    ]);
  });

  test('forbidden is never taken for absent', async () => {
    await world.apply();
    for (const answer of [
      azureError(403, 'AuthorizationFailed', 'No.'),
      azureError(404, 'SubscriptionNotFound', 'No.'),
    ]) {
      world.arm.intercept(/GET managedClusters/, answer);
      expect((await world.service.operate('DELETE', `clusters/prod${APPROVED}`)).problem!.detail).toContain(
        answer.body.error.code,
      );
    }
    expect((await world.service.get('clusters/prod')).outputs.name).toBe('demo');
  });

  test('what is missing or stopped is named before any write', async () => {
    expect(await world.refusal({ resource_group_name: 'nowhere' })).toContain('has no resource group nowhere');
    expect(await world.refusal({ ...everything, acr_id: `${REGISTRY}2` })).toContain('there is no registry acrdemo2');
    expect(await world.refusal({}, '?replace=node')).toContain('cannot replace a single node');
    expect(world.arm.writes).toEqual([]);
    await world.apply();
    world.cluster.properties.powerState.code = 'Stopped';
    expect(await world.refusal({ node_count: 2 })).toContain('the cluster demo is stopped');
    expect(await world.writesOf(() => world.service.destroy('prod'))).toEqual(['DELETE managedClusters/demo']);
  });
});

describe('adoption', () => {
  const WORKSPACES = `${GROUP}/providers/Microsoft.OperationalInsights/workspaces`;
  const adopt = (spec: object = {}, name = 'prod') =>
    world.service.apply(aksDocument(spec, { adopt: true, name }), APPROVED);

  /** What the Terraform provider sends for the module's defaults. */
  function madeByModule(workspace?: string): void {
    if (workspace) {
      const properties = { sku: { name: 'pergb2018' }, retentionInDays: 30 };
      world.arm.set({ id: workspace, location: 'northeurope', properties });
    }
    const pool = {
      name: 'system',
      mode: 'System',
      count: 1,
      vmSize: 'Standard_D2s_v3',
      osDiskType: 'Managed',
      type: 'VirtualMachineScaleSets',
    };
    const properties = {
      dnsPrefix: 'demo',
      enableRBAC: true,
      agentPoolProfiles: [
        {
          ...pool,
          enableAutoScaling: false,
          enableNodePublicIP: false,
          enableEncryptionAtHost: false,
          nodeLabels: {},
          tags: {},
        },
      ],
      linuxProfile: { adminUsername: 'azureuser', ssh: { publicKeys: [{ keyData: 'ssh-rsa AAAAgenerated' }] } },
      networkProfile: { networkPlugin: 'kubenet', outboundType: 'loadBalancer' },
      apiServerAccessProfile: { enablePrivateCluster: false },
      addonProfiles: {
        aciConnectorLinux: { enabled: false, config: null },
        azurepolicy: { enabled: false },
        httpApplicationRouting: { enabled: false },
        kubeDashboard: { enabled: false },
        omsagent: { enabled: Boolean(workspace), config: workspace && { logAnalyticsWorkspaceResourceID: workspace } },
      },
    };
    const body = { location: 'northeurope', identity: { type: 'SystemAssigned' }, properties };
    world.azure.aks.cluster({ method: 'PUT', id: CLUSTER, body, headers: {} });
    world.arm.finishOperations();
  }

  test("changes nothing but the mark on a cluster with the module's defaults, and only when asked and approved", async () => {
    madeByModule();
    const before = structuredClone([world.cluster.properties, world.pool('system')]);
    expect(await world.refusal({}, APPROVED)).toContain('exists, and was not made by Garboard');
    expect(await world.refusal({}, '', { adopt: true })).toContain('needs approval to adopt cluster demo');
    expect(await world.refusal({ network_plugin: 'azure' }, APPROVED, { adopt: true })).toContain(
      'the cluster to adopt has "kubenet"',
    );

    const document = aksDocument({}, { adopt: true });
    const { changes, digest } = await world.service.plan(document);
    expect(changes.map(({ action }) => action)).toEqual(['adopt', 'adopt']);
    await world.service.apply(document, `?approve=${digest}`);
    expect(world.arm.writes).toMatchObject([
      { method: 'PATCH', body: { tags: { 'garboard-cluster': expect.any(String) } } },
    ]);
    expect([world.cluster.properties, world.pool('system')]).toEqual(before);
    await world.expectSettled();
    await world.expectSettled({
      network_plugin: 'kubenet',
      vm_size: 'standard_d2s_v3',
      load_balancer_sku: 'Standard',
      public_ssh_key: 'ssh-rsa AAAAgenerated me\n',
    });
  });

  test("keeps the module's workspace and grant, and destroys them with the cluster", async () => {
    madeByModule(`${WORKSPACES}/demo-workspace-k3x9a0zq`);
    const { objectId: principalId } = world.cluster.properties.identityProfile.kubeletidentity;
    const properties = {
      principalId,
      scope: REGISTRY,
      roleDefinitionId: '/providers/Microsoft.Authorization/roleDefinitions/7f951dda-4ed3-4680-a7ca-43fe172d538d',
    };
    world.arm.set({ id: `${REGISTRY}/providers/Microsoft.Authorization/roleAssignments/modules`, properties });
    expect(await world.writesOf(() => adopt(everything))).toEqual([
      'PATCH workspaces/demo-workspace-k3x9a0zq',
      'PATCH managedClusters/demo',
    ]);
    await world.expectSettled(everything);
    expect(await world.writesOf(() => world.service.destroy('prod'))).toEqual([
      'DELETE roleAssignments/modules',
      'DELETE managedClusters/demo',
      'DELETE workspaces/demo-workspace-k3x9a0zq',
    ]);
  });

  test('turns a retired add-on off only when the document says so', async () => {
    madeByModule();
    world.cluster.properties.addonProfiles.httpApplicationRouting.enabled = true;
    await adopt();
    expect(await world.apply({ enable_http_application_routing: false })).toEqual(['PUT managedClusters/demo']);
    expect(world.cluster.properties.addonProfiles.httpApplicationRouting.enabled).toBe(false);
  });

  test('never changes or deletes a workspace that may be shared', async () => {
    madeByModule(`${WORKSPACES}/central`);
    await adopt({ enable_log_analytics_workspace: true, log_retention_in_days: 60 });
    await world.service.destroy('prod');
    expect(world.arm.writes.map(({ line }) => line)).toEqual([
      'PATCH managedClusters/demo',
      'DELETE managedClusters/demo',
    ]);
  });

  test('moves the claim, so that the former record can neither change nor destroy anything', async () => {
    await world.apply(everything);
    await adopt(everything, 'heir');
    expect(await world.refusal(everything, APPROVED)).toContain('belongs to another Garboard record');
    expect(await world.writesOf(() => world.service.destroy('prod'))).toEqual([]);
    expect(await world.writesOf(() => world.service.destroy('heir'))).toHaveLength(5);
  });

  test('is not what becomes of a cluster that someone else makes during the apply', async () => {
    world.arm.intercept(/PUT managedClusters/, (proceed) => (madeByModule(), proceed()));
    expect(await world.refusal()).toContain("does not carry this record's mark");
    await world.service.destroy('prod');
    expect(world.arm.writes).toEqual([]);
  });
});

describe('an operation resumes with nothing lost or doubled', () => {
  const created = { ...everything, kubernetes_version: '1.34', node_pools: [work] };
  const changed = { ...everything, kubernetes_version: '1.35', node_pools: [{ ...work, max_pods: 50 }] };
  afterEach(() => world.service.restart(world.hostOptions()));

  async function expectWholeLife(follow: (id: string) => Promise<{ status: string; problem?: object }>): Promise<void> {
    const operate = async (method: string, body?: object) => {
      const { status, problem } = await follow(await world.service.begin(method, `clusters/prod${APPROVED}`, body));
      expect(problem ?? status).toBe('succeeded');
    };
    const writes = await world.writesOf(async () => {
      await operate('PUT', aksDocument(created));
      await operate('PUT', aksDocument(changed));
      expect(world.poolNames).toEqual(['system', 'work']);
      expect(world.pool('work')).toMatchObject({ maxPods: 50, currentOrchestratorVersion: '1.35.6' });
      await operate('DELETE');
    });
    expect(
      writes
        .filter((line) => /managedClusters|agentPools/.test(line))
        .map((line) => line.replace(/workt\w{4}/, 'substitute')),
    ).toEqual([
      'PUT managedClusters/demo',
      'PUT agentPools/work',
      'PUT managedClusters/demo',
      'PUT agentPools/system',
      'PUT agentPools/substitute',
      'DELETE agentPools/work',
      'PUT agentPools/work',
      'DELETE agentPools/substitute',
      'DELETE managedClusters/demo',
    ]);
    const made = world.arm.writes.filter(({ status, id }) => status === 201 && !id.includes('agentPools'));
    expect(made).toHaveLength(5);
    expect(made.flatMap(({ id }) => world.arm.get(id) ?? [])).toEqual([]);
  }

  test('when it is killed after each cloud call in turn', async () => {
    let kill = () => {};
    const lost = new Set<string>();
    const killer = aroundActivities({
      after({ name, instanceId, input }) {
        const call = `${name} ${instanceId} ${input}`;
        if (!name.startsWith('aks') || lost.has(call)) return;
        lost.add(call);
        kill();
        return new Promise(() => {});
      },
    });
    const nextKill = () => new Promise<undefined>((resolve) => (kill = () => resolve(undefined)));
    await world.service.restart(world.hostOptions(killer));
    world.arm.looks = 3;
    let killed = nextKill();
    await expectWholeLife(async (id) => {
      for (;;) {
        const operation = await Promise.race([killed, world.service.ended(id).catch(() => killed)]);
        if (operation) return operation;
        killed = nextKill();
        await world.service.restart(world.hostOptions(killer));
      }
    });
    expect([...lost].filter((call) => call.startsWith('aksBegin')).length).toBeGreaterThanOrEqual(17);
  });

  test('when every activity runs twice at once, and no credential enters its history', async () => {
    const recorder = record();
    await world.service.restart(world.hostOptions(recorder, deliverTwice('at once')));
    await expectWholeLife((id) => world.service.ended(id));
    const { entra, certificate } = world.azure.server;
    const stored = recorder.payloads.join();
    expect(stored).toContain('managedClusters');
    expect(
      [entra.secret, btoa(certificate.key), '-password', ...entra.tokens.keys()].filter((it) => stored.includes(it)),
    ).toEqual([]);
  });

  test('when it was cancelled while Azure created the cluster', async () => {
    await world.service.restart({ interceptor: undefined });
    world.arm.frozen = true;
    const id = await world.service.begin('PUT', 'clusters/prod', aksDocument());
    await world.service.follow(id, ({ state }) => state === 'waiting');
    await world.service.request('POST', `operations/${id}/cancel`);
    expect((await world.service.ended(id)).status).toBe('cancelled');
    world.arm.frozen = false;
    expect(await world.apply()).toEqual([]);
    expect(world.cluster.properties.provisioningState).toBe('Succeeded');
  });
});
