// The order in which a pool is replaced. It follows from what exists, so any later apply takes it up where it stopped.

/** The pool under its declared name, or the one that carries its pods meanwhile. */
export type Slot = 'declared' | 'substitute';

/** `stale`: it differs from the document in a way that cannot be changed in place. */
export type PoolCondition = 'absent' | 'stale' | 'fit';

export interface ReplacementStep {
  /** `ensure` creates the pool if need be, and waits until it works. `retire` drains and deletes it. */
  action: 'ensure' | 'retire' | 'rename';
  slot: Slot;
}

/** No pool is retired unless the other is there to take its pods. */
export function replacementSteps(
  { declared, substitute }: Record<Slot, PoolCondition>,
  { canRename }: { canRename: boolean },
): ReplacementStep[] {
  const ensure = (slot: Slot): ReplacementStep => ({ action: 'ensure', slot });
  const retire = (slot: Slot): ReplacementStep => ({ action: 'retire', slot });
  const moveBack = [ensure('declared'), retire('substitute')];
  const takeName: ReplacementStep[] = canRename ? [{ action: 'rename', slot: 'substitute' }] : moveBack;

  if (declared === 'stale') {
    return [
      ...(substitute === 'stale' ? [retire('substitute')] : []),
      ensure('substitute'),
      retire('declared'),
      ...takeName,
    ];
  }
  if (substitute === 'absent') return declared === 'absent' ? [ensure('declared')] : [];
  return declared === 'absent' && substitute === 'fit' ? takeName : moveBack;
}
