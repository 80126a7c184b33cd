import { describeLeavers, graceWithin, leaverPicker, mustLeave } from '../../../shared/kubernetes/drain';
import { pod } from './objects';

const ending = { deletionTimestamp: '2026-01-01T01:00:30Z', deletionGracePeriodSeconds: 30 };

it.each([
  ["a Deployment's pod", { owner: 'ReplicaSet' }, true],
  ['a bare pod', {}, true],
  ['a pod that has not started', { phase: 'Pending' }, true],
  ['a pod that is ending', ending, true],
  ['an evicted pod that the kubelet has yet to clear away', { ...ending, phase: 'Failed' }, true],
  ['a finished pod that only a finalizer keeps', { ...ending, deletionGracePeriodSeconds: 0, phase: 'Failed' }, false],
  ["a DaemonSet's pod", { owner: 'DaemonSet' }, false],
  ['a mirror pod', { annotations: { 'kubernetes.io/config.mirror': 'x' } }, false],
  ['a pod that succeeded', { phase: 'Succeeded' }, false],
  ['a pod that failed', { phase: 'Failed' }, false],
  ['a pod on no node', { spec: { nodeName: undefined } }, false],
])('decides whether %s must leave', (_name, details, leaves) => {
  expect(mustLeave(pod('web', details))).toBe(leaves);
});

describe('a pod that tolerates the cordon', () => {
  const tolerant = { owner: 'ReplicaSet', spec: { tolerations: [{ operator: 'Exists' }] } };
  const later = { creationTimestamp: '2026-01-01T01:00:01Z' };

  it.each([
    ['is left alone if it replaces one that was evicted', { ...tolerant, ...later }, 0],
    ['must leave if it was there before', tolerant, 1],
    ['must leave if it has another owner', { ...tolerant, ...later, owner: 'StatefulSet' }, 1],
  ])('%s', (_name, details, count) => {
    const pick = leaverPicker();
    expect(pick([pod('old', { ...tolerant, ...ending })])).toHaveLength(1);
    expect(pick([pod('next', details)])).toHaveLength(count);
  });
});

it('names held pods first, and only a few', () => {
  const pods = [pod('a', { ...ending, finalizers: ['example.com/hold'] }), pod('b'), pod('c'), pod('d'), pod('held')];
  expect(describeLeavers(pods, new Map([['uid-held', 'budget web']]))).toBe(
    'pod shop/held to be let go (budget web), pod shop/a to end (finalizers: example.com/hold), pod shop/b to end, and 2 more',
  );
  expect(describeLeavers([], new Map())).toBeUndefined();
});

it.each([
  ['keeps a shorter grace period', { spec: { terminationGracePeriodSeconds: 5 } }, 20, 5],
  ['cuts a longer one', { spec: { terminationGracePeriodSeconds: 600 } }, 20, 20],
  ['hurries a pod that is ending slowly', ending, 20, 20],
  ['leaves a pod that will end in time', ending, 30, undefined],
])('a destroy %s', (_name, details, limit, grace) => {
  expect(graceWithin(pod('web', details), limit)).toBe(grace);
});
