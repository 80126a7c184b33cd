import type { Operation, OperationList } from '../../shared/api';
import { changesCluster, clusterOfOperation } from '../../shared/operation';
import type { Service } from '../service/service';

/** The operation with this id, or those that change the cluster with this name, newest first. */
export async function findOperations(service: Service, nameOrId: string): Promise<Operation[]> {
  if (clusterOfOperation(nameOrId) !== nameOrId)
    return [await service.json<Operation>({ path: ['operations', nameOrId] })];
  const { operations } = await service.json<OperationList>({ path: ['clusters', nameOrId, 'operations'] });
  return operations.filter(changesCluster);
}

export function isRunning({ status }: Operation): boolean {
  return status === 'running';
}
