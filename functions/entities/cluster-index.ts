import { sortedSet } from '../../shared/lists';
import type { Entity } from './entity';

export const INDEX_KEY = 'all';

/** Every name that has a record, operations or secrets. */
export const clusterIndex = {
  name: 'clusterIndex',
  initial: (): { names: string[] } => ({ names: [] }),
  operations: {
    add(state, name: string): void {
      state.names = sortedSet([...state.names, name]);
    },
  },
} satisfies Entity<{ names: string[] }>;
