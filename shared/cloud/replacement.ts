// The order in which a pool is replaced. It follows from what exists, so any later apply takes it up where it stopped.

/** The pool under its declared name, or the one that carries its pods meanwhile. */
export type Slot = 'declared' | 'substitute';

/**
 * `stale`: it differs from the document in a way that cannot be changed in place.
 * `spent`: it is stale, and can take no pods either, as it has failed or has no nodes.
 */
export type PoolCondition = 'absent' | 'spent' | 'stale' | 'fit';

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

  if (declared === 'spent' && substitute === 'stale') return [retire('declared'), ...moveBack];
  if (declared === 'stale' || declared === 'spent') {
    return [
      ...(substitute === 'stale' || substitute === 'spent' ? [retire('substitute')] : []),
      ensure('substitute'),
      retire('declared'),
      ...takeName,
    ];
  }
  if (substitute === 'absent') return declared === 'absent' ? [ensure('declared')] : [];
  return declared === 'absent' && substitute === 'fit' ? takeName : moveBack;
}

/** The pools that stay, or must take the other's pods before they go. */
export function slotsInService(found: Record<Slot, PoolCondition>): Slot[] {
  const first = replacementSteps(found, { canRename: false }).find(({ action }) => action === 'retire');
  return (['declared', 'substitute'] as const).filter((slot) => found[slot] !== 'absent' && slot !== first?.slot);
}
