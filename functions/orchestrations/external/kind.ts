// A cluster that is only a home for workloads. Garboard keeps a record of it, and never changes the cluster itself.
import type { Change } from '../../../shared/api';
import type { ExternalDocument } from '../../../shared/external/kind';
import type { KubeconfigAccess } from '../../../shared/kubernetes/access';
import { differences } from '../../../shared/plan';
import type { KindWorkflows, Proposal, Task } from '../kind';
import { done, type Flow, type Run } from '../run';

interface ExternalState {
  server: string;
  kubeconfig: string;
  uid?: string;
}

function accessOf({ provider }: ExternalDocument): KubeconfigAccess {
  return { via: 'kubeconfig', kubeconfig: provider?.kubeconfig ?? '' };
}

function* proposeApply(run: Run, { document, state }: Task<ExternalDocument, ExternalState>): Flow<Proposal> {
  const access = accessOf(document);
  const { server, version, uid } = yield* run.activity.identifyExternal({ access }, { attempts: 3 });
  const wanted = { server, kubeconfig: access.kubeconfig };
  const fields = differences({ server: state.server, kubeconfig: state.kubeconfig }, wanted);
  const isAnother = uid && state.uid ? uid !== state.uid : (state.server ?? server) !== server;
  const effects = [
    'the kubeconfig leads to another cluster: all workloads go there, and those on the old one stay unmanaged',
  ];
  const change: Change = {
    action: state.server ? 'update' : 'create',
    resource: 'record of',
    name: document.name,
    fields,
    ...(isAnother && { action: 'replace', effects, needsApproval: true }),
  };
  return {
    changes: fields.length > 0 || isAnother ? [change] : [],
    notes: [],
    status: { version },
    carryOut: () =>
      run.save<ExternalState>({
        state: { ...wanted, uid: uid ?? null },
        status: { version },
        outputs: { api_endpoint: server },
      }),
  };
}

function proposeDestroy(name: string): Proposal {
  const effects = ['the cluster is not touched, and all that Garboard put on it keeps running'];
  const change: Change = { action: 'delete', resource: 'record of', name, effects, needsApproval: true };
  return { changes: [change], notes: [], *carryOut() {} };
}

export const external: KindWorkflows<ExternalDocument, ExternalState> = {
  actions: { apply: proposeApply, destroy: (run) => done(proposeDestroy(run.identity.cluster)) },
  access: accessOf,
  borrowed: true,
  children: [],
};
