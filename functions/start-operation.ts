import { randomBytes } from 'node:crypto';
import type * as df from 'durable-functions';
import { operationId, type OperationHeader, type OperationRequest } from '../shared/operation';
import { OPERATION } from './orchestrations/operation';
import { pack } from './payload';

/** Always under a fresh id: two starts under one id can both seem to succeed. The cluster's entity decides. */
export async function startOperation(
  client: df.DurableClient,
  about: Omit<OperationHeader, 'id' | 'startedAt'>,
  request: Omit<OperationRequest, 'header'>,
): Promise<OperationHeader> {
  const id = operationId(about.cluster, randomBytes(8).toString('hex'));
  const header = { id, ...about, startedAt: new Date().toISOString() };
  const input = pack<OperationRequest>({ header, ...request }, about.cluster);
  await client.startNew(OPERATION, { instanceId: id, input });
  return header;
}
