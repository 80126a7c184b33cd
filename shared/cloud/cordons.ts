// A pool may be drained and then not deleted. If the document keeps it after all, its nodes must take pods again.

export interface Cordons {
  /** The node selector of each pool that was cordoned since an apply last ran to its end. */
  cordoned: Record<string, true>;
}

export const REOPENS = 'an earlier apply drained it, so its nodes are uncordoned';
