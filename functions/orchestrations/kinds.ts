import { GarboardError } from '../../shared/errors';
import type { OperationRequest } from '../../shared/operation';
import type { Grant } from './admit';
import { childGroup } from './fan-out';
import { k3s } from './k3s/kind';
import type { KindWorkflows, Proposal, Task } from './kind';
import { proxmox } from './proxmox/kind';
import type { Flow, Run } from './run';
import { singleActivity, type Workflow } from './workflow';
import { yandex } from './yandex/kind';

const kinds: Record<string, KindWorkflows> = { k3s, proxmox, yandex };

export const childWorkflows: Workflow[] = [
  ...new Set([singleActivity, childGroup, ...Object.values(kinds).flatMap(({ children }) => children)]),
];

/** Observes and plans, in the way of the cluster's kind. */
export function* propose(run: Run, request: OperationRequest, { record, remains }: Grant): Flow<Proposal> {
  const { header, options } = request;
  const document = request.document ?? record?.document;
  if (!document || (header.action === 'forget' && !options.node)) return forgetting(header.cluster);

  const action = kinds[document.kind]?.actions[header.action];
  if (!action) {
    const cause = `a cluster of kind ${document.kind} has no "${header.action}"${options.node ? ' for one node' : ''}`;
    throw new GarboardError({ code: 'unsupported', subject: header.cluster, cause });
  }
  const task = { document, state: record?.state ?? {}, remains, options, planOnly: header.planOnly };
  return yield* action(run, task as Task<never, never>);
}

function forgetting(name: string): Proposal {
  const effects = ['its record and its secrets go', 'the cluster itself is not touched'];
  return { changes: [{ action: 'delete', resource: 'record of', name, effects }], notes: [], *carryOut() {} };
}
