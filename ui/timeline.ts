import type { Operation } from '../shared/api';
import { duration } from '../shared/words';
import { type Child, h } from './dom';
import { table } from './parts';
import type { Span } from './spans';

const COLOURS = 8;
const MAX_TICKS = 8;
const TICKS_S = [0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600];
const ROOMY_ROWS = 24;

export interface Period {
  start: number;
  /** The end, or the present. */
  end: number;
  status: Operation['status'];
}

export function elapsed(ms: number): string {
  return ms < 10_000 ? `${(Math.max(0, ms) / 1000).toFixed(1)}s` : duration(ms);
}

/** A row for each subject and a bar for each step. A row opens to the same in words. */
export function timeline(cluster: string, subjects: Map<string, Span[]>, period: Period): Child {
  const inOrder = [...subjects.values()].flat().sort((a, b) => a.start - b.start);
  const steps = [...new Set(inOrder.map(({ step }) => step))];
  const colourOf = (step: string): string => `colour-${steps.indexOf(step) % COLOURS}`;
  const length = Math.max(period.end - period.start, 1);
  const share = (ms: number): string => `${((100 * ms) / length).toFixed(3)}%`;

  const bar = (span: Span): Child => {
    const took = (span.end ?? period.end) - span.start;
    const state = stateOf(span, period);
    const attributes = {
      class: `bar ${colourOf(span.step)} ${state}`,
      style: `left: ${share(span.start - period.start)}; width: ${share(took)}; --lane: ${span.lane};`,
      title: `${span.step}: ${state}, ${elapsed(took)}`,
    };
    return h('span', attributes, h('span', {}, span.step));
  };
  const rows = inReadingOrder(subjects, cluster).map(([subject, spans]) => {
    const lanes = Math.max(...spans.map(({ lane }) => lane)) + 1;
    const track = h('span', { class: 'track', style: `--lanes: ${lanes};`, 'aria-hidden': 'true' }, spans.map(bar));
    const state = standing(spans, period);
    const summary = h(
      'summary',
      {},
      h('b', { title: subject }, subject),
      track,
      h('span', { class: `state ${state}` }, state),
    );
    return h('details', { 'data-key': subject }, summary, table(spans.map((span) => inWords(span, period))));
  });

  const tick = tickOf(length);
  const ticks = Array.from({ length: Math.ceil(length / tick) }, (_, index) => index * tick);
  const axis = ticks.map((ms) =>
    h('span', { style: `left: ${share(ms)};` }, ms < 60_000 ? `${ms / 1000}s` : duration(ms)),
  );
  return h(
    'div',
    { class: `card timeline ${rows.length > ROOMY_ROWS ? 'dense' : 'roomy'}`, style: `--tick: ${share(tick)};` },
    h(
      'ul',
      { 'aria-label': 'Steps' },
      steps.map((step) => h('li', { class: colourOf(step) }, step)),
    ),
    h('div', { class: 'axis', 'aria-hidden': 'true' }, h('div', {}, axis)),
    rows,
  );
}

/** The cluster, then the nodes by number. Small families, as the servers are, come before large ones. */
function inReadingOrder(subjects: Map<string, Span[]>, cluster: string): [string, Span[]][] {
  const familyOf = (name: string): string => name.replace(/\d+$/, '');
  const sizes = new Map<string, number>();
  for (const family of [...subjects.keys()].map(familyOf)) sizes.set(family, (sizes.get(family) ?? 0) + 1);
  const families = [...sizes].sort(([, a], [, b]) => a - b).map(([family]) => family);
  const rank = (name: string): number => (name === cluster ? -1 : families.indexOf(familyOf(name)));
  const { compare } = new Intl.Collator('en', { numeric: true });
  return [...subjects].sort(([a], [b]) => rank(a) - rank(b) || compare(a, b));
}

function tickOf(length: number): number {
  const least = length / MAX_TICKS / 1000;
  return 1000 * (TICKS_S.find((seconds) => seconds >= least) ?? Math.ceil(least / 3600) * 3600);
}

function stateOf({ state, end }: Span, { status }: Period): string {
  if (end === undefined && status !== 'running') return 'stopped';
  return state === 'started' ? 'running' : state;
}

/** The most pressing state among a subject's steps. */
function standing(spans: Span[], period: Period): string {
  const states = spans.map((span) => stateOf(span, period));
  return (
    ['failed', 'waiting', 'running', 'stopped'].find((state) => states.includes(state)) ??
    (period.status === 'succeeded' ? 'done' : '')
  );
}

function inWords(span: Span, period: Period): Record<string, Child> {
  return {
    Step: span.step,
    State: stateOf(span, period),
    Began: `+${elapsed(span.start - period.start)}`,
    Took: elapsed((span.end ?? period.end) - span.start),
    Detail: span.message && (span.state === 'waiting' ? `for ${span.message}` : span.message),
  };
}
