import { digestOf } from '../../shared/json';
import type { OperationRequest, Verdict } from '../../shared/operation';
import type { Admission } from '../entities/admission';
import { cluster } from '../entities/cluster';
import { clusterIndex, INDEX_KEY } from '../entities/cluster-index';
import type { Flow, Run } from './run';

export type Grant = Extract<Admission, { answer: 'granted' }>;

/** Asks the cluster's entity for leave to run, taking over from a holder that ended without releasing its lease. */
export function* askAdmission(run: Run, request: OperationRequest): Flow<{ verdict: Verdict; grant?: Grant }> {
  const { header, document, options, approve, ifMatch, createOnly } = request;
  const fingerprint = digestOf([header.action, header.app, document, options, approve]);
  const application = { header, fingerprint, kind: document?.kind, ifMatch, createOnly, ended: [] as string[] };
  run.tell([clusterIndex, INDEX_KEY], 'add', header.cluster);

  for (;;) {
    const admission = yield* run.ask([cluster, header.cluster], 'admit', application);
    if (admission.answer === 'granted') return { verdict: { verdict: 'admitted' }, grant: admission };
    if (admission.answer === 'refused') return { verdict: { verdict: 'refused', failure: admission.failure } };

    const { operation } = admission.holder;
    if (yield* run.activity.hasEnded({ operation })) {
      application.ended.push(operation);
    } else if (admission.holder.fingerprint === fingerprint) {
      return { verdict: { verdict: 'joined', operation } };
    } else {
      const cause = `operation ${operation} is still running`;
      const remedy = `Follow it with \`garboard watch ${header.cluster}\`, or stop it with \`garboard cancel ${header.cluster}\`.`;
      const failure = { code: 'conflict', subject: header.cluster, cause, remedy };
      return { verdict: { verdict: 'refused', failure, operation } };
    }
  }
}
