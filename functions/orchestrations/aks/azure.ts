// Reading from Azure and writing to it, however long either takes.
import type { Owner } from '../../../shared/aks/resources';
import type { Observation } from '../../../shared/aks/state';
import type { Write } from '../../../shared/aks/writes';
import { defineCloudOperation, pending } from '../cloud/operation';
import type { ActivityInput, Flow, Run } from '../run';
import { defineWait } from '../wait';

const READ_TIMEOUT_MS = 10 * 60_000;

export const azureOperation = defineCloudOperation<{ write: Write; owner: Owner }>('aksOperation', {
  name: 'Azure',
  begin: (run, input, { waitedMs }) => run.activity.aksBegin({ ...input, waitedMs }),
  poll: (run, { write: { id, action } }, handle) => run.activity.aksPoll({ id, action, handle }),
});

const answered = defineWait('aksAnswered', function* (run, question: ActivityInput<'aksObserve'>, _waitMs, earlier) {
  const answer = yield* run.activity.aksObserve(question);
  if (!('why' in answer)) return { done: true, waitingFor: {}, answer };
  return { ...pending(run.identity.cluster, `Azure to answer (${answer.why})`, answer, earlier), answer };
});

export function* observe(run: Run, question: ActivityInput<'aksObserve'>): Flow<Observation> {
  const { answer } = yield* answered(run, question, { step: 'read Azure', timeoutMs: READ_TIMEOUT_MS });
  return answer as Observation;
}

export const azureWorkflows = [...azureOperation.workflows, answered.workflow];
