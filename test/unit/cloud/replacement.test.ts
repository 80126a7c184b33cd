import { replacementSteps, type PoolCondition } from '../../../shared/cloud/replacement';

const conditions: PoolCondition[] = ['absent', 'spent', 'stale', 'fit'];
const cases = conditions.flatMap((declared) =>
  conditions.flatMap((substitute) => [true, false].map((canRename) => ({ declared, substitute, canRename }))),
);

test.each(cases)(
  'from a $declared pool and a $substitute substitute (renaming: $canRename), pods always have a pool, and only the declared one is left',
  ({ canRename, ...found }) => {
    let pools = { ...found };
    const steps = replacementSteps(found, { canRename });
    for (const { action, slot } of steps) {
      const other = pools[slot === 'declared' ? 'substitute' : 'declared'];
      if (action === 'ensure') expect(['absent', 'fit']).toContain(pools[slot]);
      else expect(other === 'absent').toBe(action === 'rename');
      if (action === 'retire' && pools[slot] !== 'spent') expect(other).not.toBe('spent');
      if (action === 'rename') pools = { declared: pools.substitute, substitute: 'absent' };
      else pools[slot] = action === 'ensure' ? 'fit' : 'absent';
    }
    expect(pools).toEqual({ declared: 'fit', substitute: 'absent' });
  },
);
