// What the k3s workflows wait for.
import { GarboardError } from '../../../shared/errors';
import type { Role } from '../../../shared/k3s/cluster';
import type { ClusterAccess } from '../../../shared/kubernetes/access';
import type { NodeGoal } from '../../../shared/kubernetes/readiness';
import type { Progress } from '../../../shared/progress';
import type { SshTarget } from '../../../shared/ssh/target';
import type { ActivityInput, Flow, Run } from '../run';
import { defineWait } from '../wait';

export interface Service {
  name: string;
  role: Role;
  ssh: SshTarget;
}

/** `started`: it is known to have got through its start. */
export type Expected = Service & NodeGoal & { started?: boolean };

/** Of the nodes that are late, so many have their log read at each look. */
const MAX_DIAGNOSES = 3;

export const serviceActive = defineWait('serviceActive', lookAtService);

export interface ApiGoal {
  access: ClusterAccess;
  /** It is enough that servers can join. */
  forServers?: boolean;
  /** Its log says why the API is late. */
  server?: Service;
  /** Servers that are joining. One that fails can take etcd's quorum with it. */
  joiners?: Service[];
}

export const apiReady = defineWait(
  'apiReady',
  function* (run, { server, joiners = [], ...goal }: ApiGoal, waitMs, earlier) {
    const seen = yield* run.activity.awaitApi({ ...goal, waitMs });
    if (seen.done || !server) return seen;
    const what = Object.values(seen.waitingFor).join(', ');
    const waitingFor = { [server.name]: what };
    for (const late of isTimeToDiagnose(waitMs, earlier) ? [server, ...joiners] : []) {
      waitingFor[late.name] = `${what}${yield* diagnose(run, late)}`;
    }
    return { ...seen, waitingFor };
  },
);

/** Asks the API. Only a node that is late has its host asked, as that is where a failure to start or join shows. */
export const nodesUp = defineWait(
  'nodesUp',
  function* (run, { access, nodes }: { access: ClusterAccess; nodes: Expected[] }, waitMs, earlier): Flow<Progress> {
    const conditions = nodes.map(({ ssh, role, started, ...condition }) => condition);
    const { done, waitingFor, pending } = yield* run.activity.awaitNodes({ access, nodes: conditions, waitMs });
    const suspects = nodes.filter(({ name, started }) => pending.includes(name) && !(started && earlier === 0));
    for (const node of isTimeToDiagnose(waitMs, earlier) ? suspects.slice(0, MAX_DIAGNOSES) : []) {
      waitingFor[node.name] = `${waitingFor[node.name] ?? 'the API'}${yield* diagnose(run, node)}`;
    }
    return { done, waitingFor };
  },
);

export const drained = defineWait('drained', (run, input: Omit<ActivityInput<'drainNode'>, 'waitMs'>, waitMs) =>
  run.activity.drainNode({ ...input, waitMs }),
);

export const outOfEtcd = defineWait('outOfEtcd', (run, input: { access: ClusterAccess; node: string }, waitMs) =>
  run.activity.awaitEtcdRemoval({ ...input, waitMs }),
);

export const podsEnded = defineWait('podsEnded', (run, input: Omit<ActivityInput<'endPods'>, 'waitMs'>, waitMs) =>
  run.activity.endPods({ ...input, waitMs }),
);

export const waits = [serviceActive, apiReady, nodesUp, drained, outOfEtcd, podsEnded].map((wait) => wait.workflow);

function* lookAtService(run: Run, { name, role, ssh }: Service, waitMs: number): Flow<Progress> {
  const seen = yield* run.attempt(run.activity.serviceState({ node: name, ssh, role, waitMs }, { attempts: 1 }));
  // A host that is rebooting may yet come up by itself.
  if (!seen.ok) return { done: false, waitingFor: { [name]: `SSH (${seen.failure.cause})` }, retryAfterMs: 2000 };
  const { state, log } = seen.value;
  if (state === 'active') return { done: true, waitingFor: {} };
  if (state === 'starting')
    return { done: false, waitingFor: { [name]: `k3s to start (${log.at(-1) ?? 'no log yet'})` } };
  throw new GarboardError({
    code: 'start-failed',
    subject: name,
    cause: 'k3s failed to start or to join',
    remedy: `Mend what its log names, and apply again. The whole log: journalctl -u ${role === 'server' ? 'k3s' : 'k3s-agent'}`,
    log,
  });
}

/** After the first look, then once a minute, and at the deadline. */
function isTimeToDiagnose(waitMs: number, earlier: number): boolean {
  return earlier % 3 === 0 || waitMs === 0;
}

function* diagnose(run: Run, service: Service): Flow<string> {
  const { done, waitingFor } = yield* lookAtService(run, service, 0);
  return done ? '' : `, and for ${waitingFor[service.name]}`;
}
