import type { HttpResponseInit } from '@azure/functions';
import type { AppView } from '../../shared/api';
import { etagOf } from '../../shared/cluster-record';
import { GarboardError } from '../../shared/errors';
import { noSuchApp, outputsOfApp, statusOfApp } from '../../shared/workloads/record';
import { cluster } from '../entities/cluster';
import { readEntity } from '../entities/entity';
import { requireRecord } from './clusters';
import { accept } from './operations';
import { choiceOf, optionalDocument, requiredDocument } from './request';
import type { Exchange } from './route';

export async function putApp(exchange: Exchange): Promise<HttpResponseInit> {
  return accept(exchange, { action: 'apply', ...(await requiredDocument(exchange)) });
}

export function deleteApp(exchange: Exchange): Promise<HttpResponseInit> {
  return accept(exchange, { action: 'destroy' });
}

export async function planApp(exchange: Exchange): Promise<HttpResponseInit> {
  const action = choiceOf(exchange, 'action', ['apply', 'destroy'], 'apply');
  return accept(exchange, { action, planOnly: true, ...(await optionalDocument(exchange)) });
}

export async function getApp({ client, params }: Exchange): Promise<HttpResponseInit> {
  const record = requireRecord(await readEntity(client, cluster, params.name), params.name);
  const app = record.inventory?.apps.find(({ name }) => name === params.app);
  if (!app) throw new GarboardError(noSuchApp(params.name, params.app));
  const spec = record.document.apps?.find(({ name }) => name === app.name);
  const document = app.document ?? { kind: 'app', name: app.name, cluster: params.name, spec };
  const view: AppView = {
    name: app.name,
    cluster: params.name,
    etag: etagOf({ document }),
    document: { ...document },
    status: statusOfApp(app),
    outputs: outputsOfApp(app),
  };
  return { headers: { ETag: `"${view.etag}"` }, jsonBody: view };
}
