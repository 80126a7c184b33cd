import { compare } from '../../../shared/workloads/finding';

const deployment = (container: object, replicas = 1) => ({
  apiVersion: 'apps/v1',
  kind: 'Deployment',
  metadata: { name: 'web' },
  spec: { replicas, template: { spec: { containers: [{ name: 'web', ...container }] } } },
});
const CONTAINER = 'spec.template.spec.containers';

test('a difference names its variable, and hides the old password as well as the new', () => {
  const version = (word: string) =>
    deployment({
      args: [`--token=${word}`],
      env: [
        { name: 'DB_PASSWORD', value: word },
        { name: 'MODE', value: word.length.toString() },
      ],
    });
  expect(compare(version('old-one'), version('the-new-one'), { sealed: false })).toEqual({
    state: 'changed',
    restarts: true,
    fields: [
      { path: `${CONTAINER}.web.args`, from: ['--token=(secret)'], to: ['--token=(secret)'] },
      { path: `${CONTAINER}.web.env.DB_PASSWORD.value`, from: '(secret)', to: '(secret)' },
      { path: `${CONTAINER}.web.env.MODE.value`, from: '7', to: '11' },
    ],
  });
});

test('of a manifest, a difference shows numbers and no text', () => {
  expect(compare(deployment({ image: 'a' }), deployment({ image: 'b' }, 2), { sealed: true }).fields).toEqual([
    { path: 'spec.replicas', from: 1, to: 2 },
    { path: CONTAINER, from: '(secret)', to: '(secret)' },
  ]);
});

test('variables in another order restart the pods, and another count does not', () => {
  const env = [
    { name: 'A', value: '1' },
    { name: 'B', value: '2' },
  ];
  const restarts = (next: any) => compare(deployment({ env }), next, { sealed: false }).restarts;
  expect([restarts(deployment({ env: env.toReversed() })), restarts(deployment({ env }, 3))]).toEqual([true, false]);
});
