import { TestService } from '../support/service';

test('an external cluster refuses to replace a node, before it is contacted', async () => {
  const identifyExternal = jest.fn();
  const service = await TestService.start({ activities: { identifyExternal } });
  const kubeconfig = JSON.stringify({
    'current-context': 'prod',
    contexts: [{ name: 'prod', context: { cluster: 'prod', user: 'admin' } }],
    clusters: [{ name: 'prod', cluster: { server: 'https://127.0.0.1:1' } }],
    users: [{ name: 'admin', user: { token: 'a-token-of-some-length' } }],
  });
  const document = { kind: 'external', name: 'prod', provider: { kubeconfig } };

  const { problem } = await service.tryApply(document, '?replace=one');

  expect(problem?.detail).toMatch(/cannot replace a single node.*whatever made the cluster/);
  expect(identifyExternal).not.toHaveBeenCalled();
});
