import type { HttpResponseInit } from '@azure/functions';
import type { Cluster, ClusterList } from '../../shared/api';
import { etagOf, type ClusterRecord } from '../../shared/cluster-record';
import { GarboardError, noSuchCluster } from '../../shared/errors';
import { appOutputsOf, statusOfApp } from '../../shared/workloads/record';
import type { ClusterState } from '../entities/admission';
import { cluster } from '../entities/cluster';
import { clusterIndex, INDEX_KEY } from '../entities/cluster-index';
import { readEntity } from '../entities/entity';
import { readInstance } from '../instances';
import { accept } from './operations';
import { choiceOf, optionalDocument, requiredDocument } from './request';
import type { Exchange } from './route';
import { replacing, restoring } from './upkeep';

export async function putCluster(exchange: Exchange): Promise<HttpResponseInit> {
  return accept(exchange, { action: 'apply', options: replacing(exchange), ...(await requiredDocument(exchange)) });
}

export async function planCluster(exchange: Exchange): Promise<HttpResponseInit> {
  const action = choiceOf(exchange, 'action', ['apply', 'destroy', 'restore'], 'apply');
  const options = { apply: replacing, restore: restoring, destroy: () => ({}) }[action](exchange);
  return accept(exchange, { action, planOnly: true, options, ...(await optionalDocument(exchange)) });
}

export async function deleteCluster(exchange: Exchange): Promise<HttpResponseInit> {
  return accept(exchange, { action: 'destroy', ...(await optionalDocument(exchange)) });
}

export function forgetCluster(exchange: Exchange): Promise<HttpResponseInit> {
  const { node } = exchange.query;
  if (node === '') throw new GarboardError({ code: 'bad-request', subject: '?node', cause: 'it is empty' });
  return accept(exchange, { action: 'forget', options: { node } });
}

export async function getCluster(exchange: Exchange): Promise<HttpResponseInit> {
  const state = await readEntity(exchange.client, cluster, exchange.params.name);
  const view = await viewOf(exchange, state, requireRecord(state, exchange.params.name));
  return { headers: { ETag: `"${view.etag}"` }, jsonBody: view };
}

export async function listClusters(exchange: Exchange): Promise<HttpResponseInit> {
  const { names } = await readEntity(exchange.client, clusterIndex, INDEX_KEY);
  const states = await Promise.all(names.map((name) => readEntity(exchange.client, cluster, name)));
  const views = await Promise.all(states.flatMap((it) => (it.record ? [viewOf(exchange, it, it.record)] : [])));
  return { jsonBody: { clusters: views.map(({ document, outputs, ...brief }) => brief) } satisfies ClusterList };
}

export function requireRecord({ record }: ClusterState, name: string): ClusterRecord {
  if (!record) throw new GarboardError(noSuchCluster(name));
  return record;
}

async function viewOf(
  { client, services }: Exchange,
  { leases }: ClusterState,
  record: ClusterRecord,
): Promise<Cluster> {
  const holders = Object.values(leases).map(({ operation }) => operation);
  const instances = await Promise.all(holders.map((id) => readInstance(client, id)));
  const { document, status, outputs } = record;
  const derived = services.outputsOf(record).derive?.(record);
  return {
    name: document.name,
    kind: document.kind,
    etag: etagOf(record),
    document: { ...document },
    status: { ...status, ...derived?.status, apps: record.inventory?.apps.map(statusOfApp) },
    outputs: { ...outputs, ...derived?.outputs, ...appOutputsOf(record.inventory) },
    runningOperations: holders.filter((_id, index) => instances[index]?.running),
  };
}
