import { GarboardError } from '../../shared/errors';
import type { OperationRequest } from '../../shared/operation';
import { NO_WORKLOADS } from '../../shared/workloads/record';
import type { Grant } from './admit';
import { aks } from './aks/kind';
import { external } from './external/kind';
import { childGroup } from './fan-out';
import { k3s } from './k3s/kind';
import type { KindWorkflows, Proposal, Task } from './kind';
import { proxmox } from './proxmox/kind';
import type { Flow, Run } from './run';
import { singleActivity, type Workflow } from './workflow';
import { proposeForApp, withAppsListed, withWorkloads } from './workloads/propose';
import { workloadWaits } from './workloads/waits';
import { yandex } from './yandex/kind';

const kinds: Record<string, KindWorkflows> = { k3s, proxmox, aks, yandex, external };

export const childWorkflows: Workflow[] = [
  ...new Set([
    singleActivity,
    childGroup,
    ...workloadWaits,
    ...Object.values(kinds).flatMap(({ children }) => children),
  ]),
];

/** Observes and plans, in the way of the cluster's kind. */
export function* propose(run: Run, request: OperationRequest, { record, remains }: Grant): Flow<Proposal> {
  const { header, options } = request;
  if (header.app && record) return yield* proposeForApp(run, request, record, workflowsOf(record.document));
  const document = request.document ?? record?.document;
  if (!document || (header.action === 'forget' && !options.node)) return forgetting(header.cluster);

  const kind = workflowsOf(document);
  const action = kind.actions[header.action];
  if (!action) {
    const cause = `a cluster of kind ${document.kind} has no "${header.action}"${options.node ? ' for one node' : ''}`;
    throw new GarboardError({ code: 'unsupported', subject: header.cluster, cause });
  }
  if (options.replace?.length && !kind.replacesNodes) {
    const cause = `Garboard cannot replace a single node of a cluster of kind ${document.kind}`;
    const remedy = kind.borrowed
      ? 'Do that with whatever made the cluster.'
      : 'Give its pool or group another name, and the pods move to new nodes.';
    throw new GarboardError({ code: 'unsupported', subject: header.cluster, cause, remedy });
  }
  const task = { document, state: record?.state ?? {}, remains, options, planOnly: header.planOnly } as Task<
    never,
    never
  >;
  const proposal = yield* action(run, task);
  const inventory = record?.inventory ?? NO_WORKLOADS;
  if (header.action === 'apply')
    return yield* withWorkloads(run, proposal, { kind, task, inventory, approve: request.approve });
  return header.action === 'destroy' ? withAppsListed(proposal, kind, inventory) : proposal;
}

export function workflowsOf({ kind }: { kind: string }): KindWorkflows {
  const workflows = kinds[kind];
  if (!workflows) throw new Error(`there are no workflows for the kind ${kind}`);
  return workflows;
}

function forgetting(name: string): Proposal {
  const effects = ['its record and its secrets go', 'the cluster itself is not touched'];
  return { changes: [{ action: 'delete', resource: 'record of', name, effects }], notes: [], *carryOut() {} };
}
