import { resolveCluster } from '../../../shared/k3s/resolve';
import type { K3sDocument } from '../../../shared/k3s/schema';
import { recordedAccess, type K3sState } from '../../../shared/k3s/state';
import type { KindWorkflows, Task } from '../kind';
import { done } from '../run';
import { proposeApply, type K3sRequest } from './apply';
import { proposeDestroy, proposeForgetting, uninstallK3s } from './destroy';
import { installK3s } from './install';
import { joinAgents, joinServers } from './join';
import { inspectNode } from './observe';
import { removeNode } from './remove';
import { restartNode } from './restart';
import { proposeRestore } from './restore';
import { proposeRotation } from './rotate';
import { proposeListing, proposeSnapshot } from './snapshots';
import { waits } from './waits';

function requestOf({ document, state, planOnly, options }: Task<K3sDocument, K3sState>): K3sRequest {
  return { cluster: resolveCluster(document.spec), state, planOnly, adopt: document.adopt, replace: options.replace };
}

export const k3s: KindWorkflows<K3sDocument, K3sState> = {
  actions: {
    apply: (run, task) => proposeApply(run, requestOf(task)),
    destroy: (run, task) => proposeDestroy(run, { ...requestOf(task), remains: task.remains }),
    forget: (run, { state, options }) => done(proposeForgetting(run, state, options.node ?? '')),
    snapshot: (run, { state, options }) => done(proposeSnapshot(run, state, options.snapshot)),
    'list-snapshots': (run, { state }) => proposeListing(run, state),
    restore: (run, task) =>
      proposeRestore(run, requestOf(task), { snapshot: task.options.snapshot ?? '', remains: task.remains }),
    rotate: (run, task) => proposeRotation(run, requestOf(task), task.options.rotate),
  },
  access: (_document, state) => recordedAccess(state),
  replacesNodes: true,
  children: [inspectNode, installK3s, joinServers, joinAgents, restartNode, removeNode, uninstallK3s, ...waits],
};
