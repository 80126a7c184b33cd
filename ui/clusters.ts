import type { Cluster, ClusterList, ClusterStatus, OperationList } from '../shared/api';
import { driftOf, titleOf } from '../shared/words';
import { read, serviceTime } from './api';
import { type Child, h } from './dom';
import * as ui from './parts';
import { elapsed } from './timeline';

const PAUSE_MS = 3000;
const CERTIFICATE_WARNING_MS = 30 * 86_400_000;

/** How the `summary` output of a kind that has one describes a node. */
type NodeFields = { name: string } & Partial<Record<'labels' | 'annotations' | 'taints', Record<string, string>>>;

export function clusterList(): ui.View {
  return {
    trail: [],
    async load(signal) {
      const { clusters } = await read<ClusterList>('clusters', signal);
      const rows = clusters.map(({ name, kind, status, runningOperations }) => ({
        Name: ui.link(name, ui.clusterHref(name)),
        Kind: kind,
        Status: ui.badge(status.phase),
        Version: status.version,
        Nodes: status.nodes && String(status.nodes.length),
        Drift: drift(status),
        'Certificates expire': certificates(status),
        Operation:
          runningOperations.length > 0 && runningOperations.map((id) => ui.link('Watch', ui.operationHref(id))),
      }));
      const none = h('p', {}, 'There are no clusters yet. Start with ', h('code', {}, 'garboard init -f cluster.yaml'));
      const list = h('div', { class: 'card' }, rows.length > 0 ? ui.table(rows) : none);
      return { content: [h('h1', {}, 'Clusters'), list], pauseMs: PAUSE_MS };
    },
  };
}

export function clusterView(name: string): ui.View {
  return {
    trail: [[name, ui.clusterHref(name)]],
    async load(signal) {
      const [cluster, { operations }] = await Promise.all([
        read<Cluster>(`clusters/${name}`, signal),
        read<OperationList>(`clusters/${name}/operations`, signal),
      ]);
      const { kind, status } = cluster;
      const failure = status.phase === 'failed' && operations.find(({ planOnly, problem }) => problem && !planOnly);
      const content = [
        h('h1', {}, name, ui.badge(status.phase)),
        ui.facts({
          Kind: kind,
          Version: status.version,
          Drift: drift(status),
          'Certificates expire': certificates(status),
        }),
        h(
          'div',
          {},
          ui.notice('bad', 'Why it failed', failure && failure.problem ? [failure.problem.detail] : []),
          ui.notice('warn', 'An apply would make these changes', status.drift?.changes ?? []),
          ui.notice('bad', 'The drift check failed', status.drift?.error?.split('\n') ?? []),
        ),
        h('div', {}, nodes(cluster), apps(cluster)),
        ui.section('Operations', ui.table(operations.map(operationRow))),
      ];
      return { content, pauseMs: PAUSE_MS };
    },
  };
}

function drift(status: ClusterStatus): Child {
  const text = driftOf(status, serviceTime());
  if (!status.drift) return ui.muted(text);
  if (status.drift.error !== undefined) return ui.badge(text, 'bad');
  return status.drift.changes.length > 0 ? ui.badge(text, 'warn') : text;
}

function certificates({ certificatesExpireAt: expiry }: ClusterStatus): Child {
  if (!expiry) return undefined;
  const left = Date.parse(expiry) - serviceTime();
  const date = expiry.slice(0, 10);
  const shown = left > CERTIFICATE_WARNING_MS ? date : ui.badge(date, left > 0 ? 'warn' : 'bad');
  return [shown, ' ', ui.muted(ui.when(expiry))];
}

function nodes({ status, outputs }: Cluster): Child {
  const { servers = [], agents = [] } = (outputs.summary ?? {}) as Partial<Record<string, NodeFields[]>>;
  const declared = new Map([...servers, ...agents].map((node) => [node.name, node]));
  const rows = (status.nodes ?? []).map(({ name, role, address }) => ({
    Name: name,
    Role: role,
    Address: address && h('code', {}, address),
    Labels: chips(declared.get(name)?.labels),
    Taints: chips(declared.get(name)?.taints),
    Annotations: chips(declared.get(name)?.annotations),
  }));
  return rows.length > 0 && ui.section('Nodes', ui.table(rows));
}

function apps({ status }: Cluster): Child {
  const rows = (status.apps ?? []).map(({ name, namespace, phase, ready, replicas, checkedAt, revision, urls }) => {
    const pods = `${ready ?? 0} of ${replicas}`;
    const shown = (ready ?? 0) < (replicas ?? 0) ? ui.badge(pods, 'warn') : pods;
    return {
      Name: name,
      Namespace: namespace,
      Status: ui.badge(phase),
      'Pods ready': replicas !== undefined && [shown, ' ', checkedAt && ui.muted(ui.when(checkedAt))],
      Revision: revision?.toString(),
      URLs: urls.length > 0 && urls.map((url) => h('code', { class: 'chip' }, url)),
    };
  });
  return rows.length > 0 && ui.section('Apps', ui.table(rows));
}

function chips(fields: Record<string, string> = {}): Child {
  const entries = Object.entries(fields);
  return entries.length > 0 && entries.map(([key, value]) => h('code', { class: 'chip' }, `${key}=${value}`));
}

function operationRow(operation: OperationList['operations'][number]): Record<string, Child> {
  const { id, status, startedAt, endedAt, key } = operation;
  return {
    Operation: ui.link(titleOf(operation), ui.operationHref(id)),
    Status: ui.badge(status),
    Started: ui.when(startedAt),
    Took: endedAt && elapsed(Date.parse(endedAt) - Date.parse(startedAt)),
    Key: key,
  };
}
