import { NO_KEYS } from '../../../shared/kubernetes/fields';
import { toLiveNode } from '../../../shared/kubernetes/live-node';
import { hasLeftEtcd, unmetGoal } from '../../../shared/kubernetes/readiness';
import { MAX_NODES, MAX_PAYLOAD_BYTES } from '../../../shared/limits';
import { node } from './objects';

const Ready = { status: 'True', reason: 'KubeletReady', message: 'kubelet is posting ready status' };
const noNetwork = { Ready: { status: 'False', message: 'cni plugin not initialized' } };
const before = '2026-01-01T00:00:00.100000Z';
const lease = (renewTime?: string): any => renewTime && { spec: { renewTime } };

it.each<[string, object, object | undefined, string | undefined, string | undefined]>([
  ['not registered', { ready: false }, undefined, undefined, 'the node to register'],
  ['Ready', {}, { Ready }, undefined, undefined],
  ['not Ready', {}, noNetwork, undefined, 'the node to be Ready (cni plugin not initialized)'],
  ['not Ready, which it need not be', { ready: false }, noNetwork, undefined, undefined],
  ['without a status', {}, {}, undefined, 'the node to be Ready'],
  [
    'a learner',
    { voter: true },
    { Ready, EtcdIsVoter: { status: 'False', reason: 'MemberIsLearner' } },
    undefined,
    'the node to become a voting etcd member (MemberIsLearner)',
  ],
  ['a voter', { voter: true }, { Ready, EtcdIsVoter: { status: 'True' } }, undefined, undefined],
  [
    'Ready from before its restart',
    { heartbeatAfter: before },
    { Ready },
    before,
    'the node to report after its restart',
  ],
  [
    'restarted and without a lease',
    { heartbeatAfter: before },
    { Ready },
    undefined,
    'the node to report after its restart',
  ],
  ['back from its restart', { heartbeatAfter: before }, { Ready }, '2026-01-01T00:00:00.900000Z', undefined],
])('says what a node that is %s is waited for', (_name, goal, conditions, renewTime, waitingFor) => {
  const live = conditions && node('one', { conditions });
  expect(unmetGoal({ name: 'one', ready: true, ...goal }, live, lease(renewTime))).toBe(waitingFor);
});

it.each([
  ['a member', { 'node-name': 'one-1' }, false],
  ['asked to leave', { 'node-name': 'one-1', remove: 'true' }, false],
  ['removed', { remove: 'true', 'removed-node-name': 'one-1' }, true],
  ['back as another member', { 'node-name': 'one-2', 'removed-node-name': 'one-1' }, false],
])('knows whether a server that is %s has left etcd', (_name, marks, left) => {
  const annotations = Object.fromEntries(
    Object.entries(marks).map(([key, value]) => [`etcd.k3s.cattle.io/${key}`, value]),
  );
  expect(hasLeftEtcd(node('one', { metadata: { annotations } }))).toBe(left);
});

describe('a live node', () => {
  const full = node('agent-in-the-second-rack-0001', {
    metadata: {
      annotations: {
        note: 'ours',
        other: 'x'.repeat(2000),
        'k3s.io/node-args': '["--token"]',
        'k3s.io/node-env': '{}',
      },
      labels: { pool: 'db', 'kubernetes.io/os': 'linux', 'node-role.kubernetes.io/etcd': 'true' },
    },
    conditions: { Ready, DiskPressure: { status: 'False' } },
    spec: { taints: [{ key: 'a', effect: 'NoExecute', timeAdded: before }] },
  });
  const keys = { ...NO_KEYS, annotations: ['note', 'k3s.io/node-args', 'k3s.io/node-env'], labels: ['pool'] };

  it("holds roles and the keys asked for, but never k3s's flags", () => {
    const live = toLiveNode(full, lease(before), keys);
    expect(live.annotations).toEqual({ note: 'ours' });
    expect(live.labels).toEqual({ pool: 'db', 'node-role.kubernetes.io/etcd': 'true' });
    expect(live.taints).toEqual([{ key: 'a', effect: 'NoExecute' }]);
    expect(live.conditions).toEqual({ Ready: { status: 'True' } });
    expect(live.heartbeat).toBe(before);
  });

  it('is small enough for the largest cluster to fill half a payload at most', () => {
    expect(JSON.stringify(toLiveNode(full, lease(before), keys)).length * MAX_NODES).toBeLessThan(
      MAX_PAYLOAD_BYTES / 2,
    );
  });
});
