// A kind moves only if it records nothing that is derived from a reference.
import { startWithFleet } from '../fakes';
import { pool } from '../proxmox/documents';
import { startWorld } from '../proxmox/world';
import { REGISTRY } from '../simulators/azure';
import { TestService } from '../support/service';
import { aksDocument, useWorld } from '../workflows/aks-harness';
import { cluster, useHarness } from '../workflows/yandex-harness';
import { fixture } from './fixture';

const { passphrase } = fixture;

async function expectSettledAfterMove(from: TestService, document: { name: string }, next: () => Promise<TestService>) {
  await from.apply(document);
  const { body: file } = await from.request('POST', 'clusters/prod/export', { passphrase });
  const to = await next();
  expect((await to.request('POST', 'clusters/prod/import', { passphrase, export: file })).status).toBe(200);
  expect((await to.plan(document)).changes).toEqual([]);
}

test('a cluster on Proxmox has an empty plan after a move', async () => {
  const { service, fleet, documentOf } = await startWorld();
  const document = documentOf({ api_vip: '192.0.2.100', kube_vip_enable: true, pools: [pool('web', 1)] });
  await expectSettledAfterMove(service, document, async () => (await startWithFleet({ fleet })).service);
});

describe('a cluster on AKS', () => {
  const world = useWorld();

  test('has an empty plan after a move, and all that was made for it goes with it', async () => {
    const companions = { enable_log_analytics_workspace: true, enable_attach_acr: true, acr_id: REGISTRY };
    const document = aksDocument({ ...companions, tags: { team: 'a' }, node_pools: [{ name: 'work' }] });
    const next = await TestService.start({ settings: world.azure.settings, ...world.hostOptions() });
    await expectSettledAfterMove(world.service, document, async () => next);
    expect(await world.writesOf(() => next.destroy('prod'))).toHaveLength(5);
  });
});

describe('a cluster on Yandex', () => {
  const harness = useHarness();

  test('has an empty plan after a move', async () => {
    await expectSettledAfterMove(harness.service, cluster(), async () => (await harness.start(), harness.service));
  });
});
