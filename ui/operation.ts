import type { EventPage, Operation, OperationEvent, Plan } from '../shared/api';
import { someOf } from '../shared/lists';
import { count, titleOf } from '../shared/words';
import { read, serviceTime } from './api';
import { type Child, h } from './dom';
import * as ui from './parts';
import { type Span, spansOf } from './spans';
import { elapsed, timeline } from './timeline';

const PAUSE_MS = 250;
const NAMES_IN_A_LINE = 4;

export function operationView(id: string): ui.View {
  const [cluster = ''] = id.split('.');
  const events: OperationEvent[] = [];
  let operation: Operation | undefined;
  return {
    trail: [
      [cluster, ui.clusterHref(cluster)],
      [id, ui.operationHref(id)],
    ],
    async load(signal) {
      const query = `after=${events.at(-1)?.seq ?? 0}&wait=${operation ? 1 : 0}`;
      const page = await read<EventPage>(`operations/${id}/events?${query}`, signal);
      events.push(...page.events);
      if (operation?.status !== page.status) operation = await read<Operation>(`operations/${id}`, signal);
      const ended = page.status !== 'running';
      return { content: render(operation, events), pauseMs: ended ? undefined : PAUSE_MS };
    },
  };
}

function render(operation: Operation, events: OperationEvent[]): Child {
  const { status, startedAt, endedAt, key, problem, plan } = operation;
  const times = [Date.parse(startedAt), ...events.map(({ time }) => Date.parse(time))];
  const start = times.reduce((a, b) => Math.min(a, b));
  const end = times.reduce((a, b) => Math.max(a, b), endedAt ? Date.parse(endedAt) : serviceTime());
  const running = status === 'running';
  const subjects = spansOf(events);
  const warnings = events.filter(({ state }) => state === 'warning');
  const isPartial = (events[0]?.seq ?? 1) > 1;
  return [
    h('h1', {}, titleOf(operation), h('span', { role: 'status' }, ui.badge(status))),
    ui.facts({ Started: ui.when(startedAt), [running ? 'Running for' : 'Took']: elapsed(end - start), Key: key }),
    h(
      'div',
      {},
      ui.notice('bad', status === 'failed' ? 'Why it failed' : 'Why it stopped', problem ? [problem.detail] : []),
      running && ui.notice('bad', 'Failed', messagesOf(subjects, 'failed')),
      running && ui.notice('warn', 'Waiting for', messagesOf(subjects, 'waiting')),
      ui.notice(
        'warn',
        'Warnings',
        warnings.map(({ subject, step, message }) => `${subject}: ${message ?? step}`),
      ),
      isPartial && h('p', {}, ui.muted('The service no longer has the earliest steps of this operation.')),
    ),
    subjects.size > 0 && timeline(operation.cluster, subjects, { start, end, status }),
    plan && changes(plan),
  ];
}

/** One line for all subjects that have the same to say. */
function messagesOf(subjects: Map<string, Span[]>, wanted: Span['state']): string[] {
  const groups = new Map<string, string[]>();
  for (const [subject, spans] of subjects) {
    const span = spans.findLast(({ state }) => state === wanted);
    const message = span?.message?.replace(`${subject}: `, '') ?? span?.step;
    if (message) groups.set(message, [...(groups.get(message) ?? []), subject]);
  }
  return [...groups].map(([message, names]) => `${someOf(names, NAMES_IN_A_LINE)}: ${message}`);
}

function changes({ changes: all, notes }: Plan): Child {
  const json = (value: unknown): string => JSON.stringify(value) ?? 'unset';
  const rows = all.map(({ action, resource, name, fields = [], effects = [] }) => {
    const lines = [...fields.map(({ path, from, to }) => `${path}: ${json(from)} → ${json(to)}`), ...effects];
    return { Action: action, What: `${resource} ${name}`, Details: lines.length > 0 && h('pre', {}, lines.join('\n')) };
  });
  const content = [ui.table(rows), notes.map((note) => h('p', {}, note))];
  return h('details', { class: 'card plan' }, h('summary', {}, `Plan: ${count(all.length, 'change')}`), content);
}
