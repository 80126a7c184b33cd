// The built CLI and its bundled Azure SDKs, against the simulator. The lab adds apps and a real API server.
import { AzureSimulator, SUBSCRIPTION } from '../simulators/azure';
import { Cli } from '../support/cli';

let azure: AzureSimulator;
let cli: Cli;

beforeAll(async () => {
  azure = await AzureSimulator.start();
  cli = new Cli({ env: azure.settings });
});

afterAll(async () => {
  await cli.dispose();
  await azure.stop();
});

test('a cluster is created, left alone, scaled, given a pool, upgraded, rid of the pool and destroyed', async () => {
  const { arm } = azure;
  const required = { name: 'demo', resource_group_name: 'rg-demo', dns_prefix: 'demo', default_pool_name: 'system' };
  async function apply(spec: object, ...args: string[]): Promise<string[]> {
    const document = {
      kind: 'aks',
      name: 'prod',
      provider: { subscription_id: SUBSCRIPTION },
      spec: { ...required, ...spec },
    };
    arm.calls.length = 0;
    await cli.ok(['apply', '-f', '-', '--yes', ...args], { input: JSON.stringify(document) });
    return arm.writes.map(({ line }) => line);
  }
  await cli.serve();

  expect(await apply({ kubernetes_version: '1.34' })).toEqual(['PUT managedClusters/demo']);
  expect(await apply({ kubernetes_version: '1.34' })).toEqual([]);
  await apply({ kubernetes_version: '1.35', node_count: 3, node_pools: [{ name: 'work', node_count: 1 }] });
  expect(arm.all('agentPools')[0].properties).toMatchObject({ count: 3, currentOrchestratorVersion: '1.35.6' });
  expect(await apply({}, '--approve', 'all')).toEqual(['cordon aks-work-0', 'DELETE agentPools/work']);
  expect(await cli.ok(['kubeconfig', 'prod'])).toContain('current-context: prod');
  await cli.ok(['destroy', 'prod', '--yes', '--approve', 'all']);
  expect(arm.all('managedClusters')).toEqual([]);
});
