// A plan while it is being made: what the user will read, and the steps behind it.
import type { Change } from '../../api';
import type { PoolCondition, Slot } from '../../cloud/replacement';
import type { Failure } from '../../errors';
import type { Grant } from '../companions';
import { describeDifferences, editsOf, type Difference } from '../fields';
import { isOwnedBy, MARK, nameOf, sameId, typeOf, type Owner, type Resource } from '../resources';
import type { AksState, Observation } from '../state';
import type { Write } from '../writes';

export type Step =
  /** `alongside`: what the write creates besides its own resource. */
  | { step: 'write'; write: Write; alongside?: string[] }
  /** Waits for the cluster, and records how it is reached. */
  | { step: 'settle'; id: string }
  | { step: 'grant'; grant: Grant }
  | { step: 'retire pool'; id: string }
  | { step: 'reopen pool'; id: string }
  | { step: 'replace pool'; found: Record<Slot, PoolCondition>; writes: Record<Slot, Write> };

export class Draft {
  readonly changes: Change[] = [];
  readonly notes: string[] = [];
  readonly refusals: Failure[] = [];
  readonly steps: Step[] = [];
  /** Resources that exist, and go on record before the first step. */
  readonly adopted: string[] = [];
  /** Resources on record that are gone, or are another's by now. */
  readonly forgotten: string[] = [];
  private readonly handled = new Set<string>();

  constructor(
    readonly state: Partial<AksState>,
    readonly seen: Observation,
    readonly owner: Owner,
  ) {}

  get recorded(): string[] {
    return Object.values(this.state.resources ?? {});
  }

  /** What is on record, and has no place in the plan so far. */
  get unhandled(): string[] {
    return this.recorded.filter((id) => !this.handled.has(id.toLowerCase()));
  }

  handle(...ids: string[]): void {
    for (const id of ids) this.handled.add(id.toLowerCase());
  }

  find(id: string | undefined): Observation['others'][number] | undefined {
    const { cluster, pools, others } = this.seen;
    const all: Resource[] = [...(cluster ? [cluster] : []), ...pools, ...others];
    return all.find((resource) => sameId(resource.id, id));
  }

  formerTags(key: string): string[] | undefined {
    return new Map(Object.entries(this.state.tags ?? {})).get(key);
  }

  isRecorded(id: string): boolean {
    return this.recorded.some((other) => sameId(other, id));
  }

  owns(resource: Resource): boolean {
    return this.isRecorded(resource.id) && isOwnedBy(this.owner, resource);
  }

  show(action: Change['action'], id: string, details: Partial<Change> = {}): void {
    const needsApproval = ['delete', 'replace', 'adopt'].includes(action) || undefined;
    this.changes.push({ action, resource: typeOf(id), name: nameOf(id), needsApproval, ...details });
  }

  write(write: Write, alongside?: string[]): void {
    this.steps.push({ step: 'write', write, alongside });
  }

  adopt(id: string, effects: string[] = []): void {
    this.adopted.push(id);
    this.show('adopt', id, { effects: [...effects, 'destroy will delete it'] });
  }

  /** Brings a resource in line, in place. */
  update(id: string, differences: Difference[], details: Partial<Change> = {}): void {
    if (differences.length === 0) return;
    const takesOver = this.adopted.includes(id);
    // A cluster's id in Garboard is drawn only when it is first applied, so an adoption cannot show it.
    const shown = differences.filter(({ path }) => !(takesOver && sameId(path.at(-1), MARK)));
    if (shown.length > 0) this.show('update', id, { fields: describeDifferences(shown), ...details });
    this.write({ action: 'update', id, edits: editsOf(differences), takesOver });
  }
}
