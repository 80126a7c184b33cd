import fc from 'fast-check';
import { fieldChanges, fieldsPatch, keysOf, mergeKeys, NO_KEYS } from '../../../shared/kubernetes/fields';
import type { NodeFields } from '../../../shared/kubernetes/node';

const fields = (some: Partial<NodeFields> = {}): NodeFields => ({ annotations: {}, labels: {}, taints: [], ...some });
const db = { key: 'db', value: 'yes', effect: 'NoSchedule' } as const;

describe('fieldChanges', () => {
  it.each<[string, Partial<NodeFields>, Partial<NodeFields>, object, object[]]>([
    ['adds a label', {}, { labels: { a: '1' } }, {}, [{ path: 'labels.a', to: '1' }]],
    ['adds an empty label', {}, { labels: { a: '' } }, {}, [{ path: 'labels.a', to: '' }]],
    [
      'changes an annotation',
      { annotations: { a: '1' } },
      { annotations: { a: '2' } },
      {},
      [{ path: 'annotations.a', from: '1', to: '2' }],
    ],
    ['removes its own label', { labels: { a: '1' } }, {}, { labels: ['a'] }, [{ path: 'labels.a', from: '1' }]],
    ["keeps someone else's label and taint", { labels: { a: '1' }, taints: [db] }, {}, {}, []],
    ['has nothing to do for its own label that is already gone', {}, {}, { labels: ['a', 'constructor'] }, []],
    [
      'takes an empty taint value for none',
      { taints: [{ key: 'a', effect: 'NoSchedule' }] },
      { taints: [{ key: 'a', value: '', effect: 'NoSchedule' }] },
      {},
      [],
    ],
    [
      'tells taints of one key apart by effect',
      { taints: [db] },
      { taints: [{ ...db, effect: 'NoExecute' }] },
      { taints: ['db:NoSchedule'] },
      [
        { path: 'taints.db:NoExecute', to: 'yes' },
        { path: 'taints.db:NoSchedule', from: 'yes' },
      ],
    ],
  ])('%s', (_name, live, wanted, owned, changes) => {
    expect(fieldChanges(fields(live), fields(wanted), { ...NO_KEYS, ...owned })).toStrictEqual(changes);
  });
});

it('lists and merges keys in order, each once', () => {
  const merged = mergeKeys(keysOf(fields({ labels: { b: '', a: '' }, taints: [db] })), {
    ...NO_KEYS,
    labels: ['c', 'a'],
  });
  expect(merged).toEqual({ annotations: [], labels: ['a', 'b', 'c'], taints: ['db:NoSchedule'] });
});

it("a patch settles in one step and leaves everyone else's fields alone", () => {
  const key = fc.constantFrom('a', 'b', 'example.com/c');
  const value = fc.constantFrom('', 'x', 'y');
  const taint = fc.record({ key, value, effect: fc.constantFrom('NoSchedule' as const, 'NoExecute' as const) });
  const anyFields = fc.record({
    annotations: fc.dictionary(key, value),
    labels: fc.dictionary(key, value),
    taints: fc.uniqueArray(taint, { selector: ({ key, effect }) => key + effect }),
  });
  const merge = (old: object, patch = {}): any =>
    Object.fromEntries(Object.entries({ ...old, ...patch }).filter(([, value]) => value !== null));

  fc.assert(
    fc.property(anyFields, anyFields, anyFields, (live, earlier, wanted) => {
      const owned = keysOf(earlier);
      const patch = fieldsPatch(live, wanted, owned);
      const after = {
        annotations: merge(live.annotations, patch?.annotations),
        labels: merge(live.labels, patch?.labels),
        taints: patch?.taints ?? live.taints,
      };
      expect(fieldsPatch(after, wanted, owned)).toBeUndefined();
      expect(keysOf(after).taints).toHaveLength(after.taints.length);

      const ours = Object.entries(mergeKeys(owned, keysOf(wanted))).flatMap(([kind, keys]) =>
        keys.map((key) => `${kind}.${key}`),
      );
      expect(ours).toEqual(expect.arrayContaining(fieldChanges(live, after, keysOf(live)).map(({ path }) => path)));
    }),
    { seed: 7 },
  );
});
