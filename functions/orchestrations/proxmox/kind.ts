import { recordedAccess } from '../../../shared/k3s/state';
import type { ProxmoxDocument } from '../../../shared/proxmox/schema';
import type { ProxmoxState } from '../../../shared/proxmox/state';
import { proposeRotation } from '../k3s/rotate';
import { proposeListing, proposeSnapshot } from '../k3s/snapshots';
import type { KindWorkflows } from '../kind';
import { done } from '../run';
import { resizeVm, touchVm } from './alter';
import { proposeVmRestore, proposeVms } from './apply';
import { proposeVmDestroy, proposeVmForgetting } from './destroy';
import { surveyVms } from './survey';
import { adoptVm, deleteVm, makeVm, startVm } from './vm';
import { waits } from './waits';

export const proxmox: KindWorkflows<ProxmoxDocument, ProxmoxState> = {
  actions: {
    apply: proposeVms,
    destroy: proposeVmDestroy,
    forget: (run, task) => done(proposeVmForgetting(run, task)),
    snapshot: (run, { state, options }) => done(proposeSnapshot(run, state, options.snapshot)),
    'list-snapshots': (run, { state }) => proposeListing(run, state),
    restore: proposeVmRestore,
    *rotate(run, task) {
      return yield* proposeRotation(run, (yield* surveyVms(run, task)).request, task.options.rotate);
    },
  },
  access: (_document, state) => recordedAccess(state),
  replacesNodes: true,
  children: [makeVm, adoptVm, startVm, touchVm, resizeVm, deleteVm, ...waits],
};
