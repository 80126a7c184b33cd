// The label by which Garboard knows its own.
import type { Labels } from './messages';

/** Holds the random id of the cluster's record. */
export const MARK = 'garboard-cluster';
/** Stands for that id in plans and rendered requests. */
export const MARK_TO_BE = '(id of the record)';

export function markOf({ labels }: { labels: Labels }): string | undefined {
  return labels[MARK];
}

export function marked(labels: Labels, mark: string): Labels {
  return { ...labels, [MARK]: mark };
}
