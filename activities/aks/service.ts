// All that the aks kind does outside.
import type { Owner } from '../../shared/aks/resources';
import type { Observation } from '../../shared/aks/state';
import type { Write } from '../../shared/aks/writes';
import type { Begun, Busy, Polled } from '../../shared/cloud/operation';
import { azureIdentity } from '../azure/credential';
import type { CloudLogins } from '../kubernetes/cloud-route';
import type { KindOutputs } from '../outputs';
import { Arm } from './arm';
import { busyIfPassing } from './errors';
import { aksLogin } from './kubeconfigs';
import { observe, type Question } from './observe';
import { aksOutputs } from './outputs';
import { beginWrite, pollWrite } from './write';

export interface AksActivities {
  aksObserve(question: Question): Promise<Observation | Busy>;
  aksBegin(input: { write: Write; owner: Owner; waitedMs: number }): Promise<Begun>;
  aksPoll(input: Pick<Write, 'id' | 'action'> & { handle: string }): Promise<Polled>;
}

export interface AksService {
  activities: AksActivities;
  outputs: KindOutputs<never>;
  login: CloudLogins['aks'];
}

export function aksService(settings: NodeJS.ProcessEnv): AksService {
  const identity = azureIdentity(settings);
  const arm = new Arm(settings, identity);
  return {
    activities: {
      aksObserve: (question) => observe(arm, question).catch(busyIfPassing),
      aksBegin: ({ write, owner, waitedMs }) => beginWrite(arm, write, owner, waitedMs).catch(busyIfPassing),
      aksPoll: ({ handle, ...write }) => pollWrite(arm, write, handle),
    },
    outputs: aksOutputs(arm),
    login: aksLogin(arm, identity),
  };
}
