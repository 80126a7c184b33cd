// Credentials go from the secret store straight to the caller, so that they never enter a workflow's history.
import type { HttpResponseInit } from '@azure/functions';
import { parseDuration } from '../../shared/duration';
import { appOutputsOf } from '../../shared/workloads/record';
import { cluster } from '../entities/cluster';
import { readEntity } from '../entities/entity';
import { requireRecord } from './clusters';
import { badRequest } from './request';
import type { Exchange } from './route';

export async function getKubeconfig({ client, params, query, services }: Exchange): Promise<HttpResponseInit> {
  const ttlMs = query.ttl === undefined ? undefined : parseDuration(query.ttl);
  if (query.ttl !== undefined && !ttlMs) throw badRequest('?ttl', 'it must be a duration, such as 30m or 12h');
  const record = requireRecord(await readEntity(client, cluster, params.name), params.name);
  const body = await services.outputsOf(record).kubeconfig(record, { ttlMs }, services.scopeOf(params.name));
  return { headers: { 'Content-Type': 'application/yaml' }, body };
}

export async function getOutputs({ client, params, services }: Exchange): Promise<HttpResponseInit> {
  const record = requireRecord(await readEntity(client, cluster, params.name), params.name);
  const secret = await services.outputsOf(record).secretOutputs(record, services.scopeOf(params.name));
  const derived = services.outputsOf(record).derive?.(record).outputs;
  return { jsonBody: { ...record.outputs, ...derived, ...appOutputsOf(record.inventory), ...secret } };
}
