// Export and import. Secrets go straight between the store and the file, so that they never enter a history.
import { randomUUID } from 'node:crypto';
import type { HttpRequest, HttpResponseInit } from '@azure/functions';
import * as z from 'zod';
import { decryptExport, encryptExport } from '../../activities/secrets/export-cipher';
import { RECORD_FORMAT } from '../../shared/cluster-record';
import { GarboardError, noSuchCluster, requireFormat } from '../../shared/errors';
import { MAX_REQUEST_BYTES } from '../../shared/limits';
import { referencesIn, replaceReferences, type SecretRef } from '../../shared/secrets';
import {
  exportRequestSchema,
  importRequestSchema,
  parseExport,
  requireStrong,
  stateExportSchema,
} from '../../shared/state-export';
import type { ClusterState } from '../entities/admission';
import { cluster } from '../entities/cluster';
import { clusterIndex, INDEX_KEY } from '../entities/cluster-index';
import { readEntity, signalEntity } from '../entities/entity';
import { hasState, importIdOf, portablePart, type PortableState } from '../entities/transfer';
import { readInstance } from '../instances';
import { pack } from '../payload';
import { poll } from './poll';
import { badRequest, readJson } from './request';
import type { Exchange, Route } from './route';

const ENTITY_WAIT_MS = 60_000;
const ROOM_FOR_PASSPHRASE = 4096;

interface Content {
  recordFormat: number;
  state: PortableState;
  secrets: [SecretRef, string][];
}

export const stateRoutes: Route[] = [
  {
    id: 'exportState',
    method: 'POST',
    path: 'clusters/{name}/export',
    access: 'admin',
    summary: "Get a cluster's record and secrets, encrypted under a passphrase.",
    body: { of: exportRequestSchema, required: true },
    answer: { status: 200, schema: stateExportSchema },
    handle: exportState,
  },
  {
    id: 'importState',
    method: 'POST',
    path: 'clusters/{name}/import',
    access: 'admin',
    summary: 'Take a cluster over from an export, and touch nothing. The name must be free.',
    body: { of: importRequestSchema, required: true },
    answer: { status: 200, schema: stateExportSchema.pick({ cluster: true, exportedAt: true }) },
    handle: importState,
  },
];

async function exportState(exchange: Exchange): Promise<HttpResponseInit> {
  const { name } = exchange.params;
  const { passphrase } = await readBody(exchange.request, exportRequestSchema);
  requireStrong(passphrase);
  const state = portablePart(await stateAtRest(exchange));
  if (!hasState(state)) throw new GarboardError(noSuchCluster(name));
  const references = referencesIn(state);
  const values = await exchange.services.scopeOf(name).secrets.inPassing.reveal(references);
  const secrets = references.map((reference, index) => [reference, values[index]] as [SecretRef, string]);
  const file = await encryptExport(name, { recordFormat: RECORD_FORMAT, state, secrets } satisfies Content, passphrase);
  if (file.data.length <= MAX_REQUEST_BYTES - ROOM_FOR_PASSPHRASE) return { jsonBody: file };
  throw new GarboardError({
    code: 'too-large',
    subject: name,
    cause: 'its export would be over the limit of 8 MB for an import',
    remedy: 'Take the largest secrets out of its documents.',
  });
}

async function importState(exchange: Exchange): Promise<HttpResponseInit> {
  const { client, params, request } = exchange;
  const { name } = params;
  const body = await readBody(request, importRequestSchema.extend({ export: z.unknown() }));
  const file = parseExport(body.export, 'the export');
  if (file.cluster !== name) throw badRequest('the export', `it is of ${file.cluster}, and the URL names ${name}`);
  const content = (await decryptExport(file, body.passphrase)) as Content;
  requireFormat('the exported record', content.recordFormat, RECORD_FORMAT);
  const before = await stateAtRest(exchange);
  if (hasState(before)) throw nameInUse(name);

  await signalEntity(client, [clusterIndex, INDEX_KEY], 'add', name);
  const state = { ...(await resealed(content, exchange)), epoch: epochAfter(content.state) };
  const [importId, ended] = [randomUUID(), holdersOf(before)];
  // Nobody hears of a signal that fails, so the size is tried here.
  pack({ ...before, ...state }, name);
  await signalEntity(client, [cluster, name], 'importState', { importId, state, ended });
  const after = await poll(() => readEntity(client, cluster, name), hasState, ENTITY_WAIT_MS);
  if (importIdOf(after) === importId) return { jsonBody: { cluster: name, exportedAt: file.exportedAt } };
  if (hasState(after)) throw nameInUse(name);
  const remedy = `See with \`garboard get ${name}\` whether it has arrived since, and else import it again.`;
  throw new GarboardError({ code: 'timeout', subject: name, cause: 'the import was not confirmed in time', remedy });
}

/** A reference is named by its store's own key, so each gets a new name here. */
async function resealed({ state, secrets }: Content, { services, params }: Exchange): Promise<PortableState> {
  const store = services.scopeOf(params.name).secrets.inPassing;
  const names = new Map(
    await Promise.all(secrets.map(async ([old, value]) => [old, await store.keep(value)] as const)),
  );
  return replaceReferences(state, (old) => names.get(old) ?? old);
}

/**
 * Hosts refuse an epoch below the last that they saw, which may be later than the export. Operations raise it by
 * less than one a second, so the time is above any. It also makes the hosts refuse the service that the cluster left.
 */
function epochAfter({ epoch }: PortableState): number {
  return Math.max(epoch + 1, Math.ceil(Date.now() / 1000));
}

/** The state between two operations. One that completed gave its lease back, so a read that shows it is stale. */
async function stateAtRest({ client, params: { name } }: Exchange): Promise<ClusterState> {
  const look = async (): Promise<{ state: ClusterState; stale: boolean }> => {
    const state = await readEntity(client, cluster, name);
    const holders = await Promise.all(holdersOf(state).map((id) => readInstance(client, id)));
    if (!holders.some((it) => it?.running)) return { state, stale: holders.some((it) => it?.completed) };
    const remedy = `Let it end with \`garboard watch ${name}\`, or stop it with \`garboard cancel ${name}\`.`;
    throw new GarboardError({ code: 'conflict', subject: name, cause: 'an operation is changing it', remedy });
  };
  return (await poll(look, ({ stale }) => !stale, ENTITY_WAIT_MS / 12)).state;
}

function holdersOf({ leases }: ClusterState): string[] {
  return Object.values(leases).map(({ operation }) => operation);
}

function nameInUse(name: string): GarboardError {
  return new GarboardError({
    code: 'conflict',
    subject: name,
    cause: 'this service already has a record under that name',
    remedy: `To replace it, export it as a backup, run \`garboard forget ${name}\`, and import again.`,
  });
}

async function readBody<Schema extends z.ZodObject>(request: HttpRequest, schema: Schema): Promise<z.infer<Schema>> {
  const { data } = schema.safeParse(await readJson(request));
  if (data) return data;
  throw badRequest('the request', `its body must be an object with only ${Object.keys(schema.shape).join(' and ')}`);
}
