import type { OperationEvent } from '../../shared/api';
import { type Line, type Style, table } from './terminal';

type State = OperationEvent['state'];

const LOOKS: Record<State, { mark: string; style?: Style; urgency: number }> = {
  failed: { mark: '✗', style: 'red', urgency: 0 },
  warning: { mark: '!', style: 'yellow', urgency: 1 },
  waiting: { mark: '…', style: 'yellow', urgency: 2 },
  started: { mark: '›', urgency: 3 },
  done: { mark: '✓', style: 'green', urgency: 4 },
};
const NAMES_IN_A_GROUP = 2;

/** Where each node of an operation stands. */
export class Board {
  /** For each subject, the latest event of each step, oldest first. */
  private readonly steps = new Map<string, Map<string, OperationEvent>>();

  add(event: OperationEvent): void {
    if (event.state === 'warning') return;
    const steps = this.steps.get(event.subject) ?? new Map<string, OperationEvent>();
    steps.delete(event.step);
    this.steps.set(event.subject, steps.set(event.step, event));
  }

  /** A row for each subject where they fit into `height` lines, and otherwise one for each step, trouble first. */
  lines(height: number): Line[] {
    const current = [...this.steps.values()].flatMap((steps) => {
      const events = [...steps.values()];
      return events.findLast(({ state }) => state !== 'done') ?? events.slice(-1);
    });
    const groups = current.length <= height ? current.map((event) => [event]) : groupByStep(current);
    const shown = groups.length <= height ? groups : groups.slice(0, height - 1);
    const hidden = groups.slice(shown.length).flat().length;
    const rows = shown.flatMap(rowOf);
    const lines = table(rows.map(({ cells }) => cells)).map((text, index) => ({ text, style: rows[index]?.style }));
    return hidden > 0 ? [...lines, `  and ${hidden} more`] : lines;
  }
}

function groupByStep(events: OperationEvent[]): OperationEvent[][] {
  const groups = new Map<string, OperationEvent[]>();
  for (const event of events.toSorted((a, b) => LOOKS[a.state].urgency - LOOKS[b.state].urgency)) {
    const key = `${event.state} ${event.step}`;
    const group = groups.get(key) ?? [];
    group.push(event);
    groups.set(key, group);
  }
  return [...groups.values()];
}

function rowOf(group: OperationEvent[]): { cells: string[]; style?: Style }[] {
  const names = group.slice(0, NAMES_IN_A_GROUP).map(({ subject }) => subject);
  const others = group.length > names.length ? ` +${group.length - names.length}` : '';
  return group
    .slice(0, 1)
    .map(({ state, step, message = '' }) => ({
      cells: [`${LOOKS[state].mark} ${names.join(', ')}${others}`, step, message.split('\n', 1)[0] ?? ''],
      style: LOOKS[state].style,
    }));
}
