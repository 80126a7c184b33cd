// What the views are made of.
import { relativeTime } from '../shared/words';
import { serviceTime } from './api';
import { type Child, h } from './dom';

export type Tone = 'good' | 'busy' | 'warn' | 'bad' | 'idle';

/** One screen. `load` is called again and again, each time `pauseMs` after the last. */
export interface View {
  trail: [text: string, href: string][];
  load(signal: AbortSignal): Promise<{ content: Child; pauseMs?: number }>;
}

const TONES: Record<string, Tone> = {
  ready: 'good',
  succeeded: 'good',
  failed: 'bad',
  interrupted: 'warn',
  cancelled: 'idle',
};

export function badge(text: string, tone: Tone = TONES[text] ?? 'busy'): Child {
  return h('span', { class: `badge ${tone}` }, text);
}

export function link(text: string, href: string): Child {
  return h('a', { href }, text);
}

export function clusterHref(name: string): string {
  return `#/clusters/${name}`;
}

export function operationHref(id: string): string {
  return `#/operations/${id}`;
}

export function muted(...children: Child[]): Child {
  return h('span', { class: 'muted' }, children);
}

export function when(time: string): Child {
  return h('time', { datetime: time, title: new Date(time).toLocaleString() }, relativeTime(time, serviceTime()));
}

export function section(title: string, ...children: Child[]): Child {
  return h('section', { 'aria-label': title }, h('h2', {}, title), h('div', { class: 'card' }, children));
}

/** A message that may have several lines. */
export function notice(tone: Tone, title: string, lines: string[]): Child {
  if (lines.length === 0) return undefined;
  const content = [h('h2', {}, title), h('pre', {}, lines.join('\n'))];
  return h('section', { class: `notice ${tone}`, 'aria-label': title }, content);
}

/** Leaves out a column that no row fills. */
export function table(rows: Record<string, Child>[]): Child {
  const columns = Object.keys(rows[0] ?? {}).filter((column) => rows.some((row) => row[column]));
  const head = h(
    'tr',
    {},
    columns.map((column) => h('th', { scope: 'col' }, column)),
  );
  const body = rows.map((row) =>
    h(
      'tr',
      {},
      columns.map((column) => h('td', {}, row[column])),
    ),
  );
  return h('table', {}, h('thead', {}, head), h('tbody', {}, body));
}

export function facts(all: Record<string, Child>): Child {
  const known = Object.entries(all).filter(([, value]) => value);
  return h(
    'dl',
    {},
    known.map(([name, value]) => h('div', {}, h('dt', {}, name), h('dd', {}, value))),
  );
}
