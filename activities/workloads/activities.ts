// The activities on a cluster's secrets, manifests and apps. Each is safe to run twice, also at the same time.
import pLimit from 'p-limit';
import type { Rollout } from '../../shared/app/rollout';
import { type Failure, GarboardError } from '../../shared/errors';
import type { ClusterAccess } from '../../shared/kubernetes/access';
import type { Progress } from '../../shared/progress';
import type { Survey } from '../../shared/workloads/finding';
import { holdsOthers, keyOf, type Manifest, type ObjectRef } from '../../shared/workloads/objects';
import type { AppRecord } from '../../shared/workloads/record';
import type { Prerequisite } from '../../shared/workloads/wish';
import type { Connect } from '../kubernetes/connect';
import type { Scope } from '../scope';
import { type AppWork, deployApp } from './apps';
import { blaming, Objects } from './objects';
import { applyPrerequisites, openPrerequisite } from './prerequisites';
import { watchRollouts } from './rollouts';
import { type Inspection, REQUESTS_AT_ONCE, survey } from './survey';

/** A cluster, and on whose behalf its objects are touched. */
export interface Home {
  access: ClusterAccess;
  clusterId: string;
  adopt: boolean;
}

type Activity<Input, Result> = (input: { home: Home } & Input, scope: Scope) => Promise<Result>;

export interface WorkloadActivities {
  surveyWorkloads: Activity<Omit<Inspection, 'prerequisites'> & { prerequisites: Prerequisite[] }, Survey>;
  /** `namespaces` are created if they are missing, and are nobody's to delete. */
  applyPrerequisites: Activity<{ prerequisites: Prerequisite[]; namespaces: string[] }, Progress>;
  /** Side by side. For each app, why it was refused, if it was. */
  deployApps: Activity<{ apps: AppWork[] }, (Failure | null)[]>;
  watchRollouts: Activity<{ targets: AppRecord['target'][]; waitMs: number }, Partial<Rollout>[]>;
  /** `staying` guards an object that has no namespace, and is still wanted under another. */
  removeObjects: Activity<{ objects: ObjectRef[]; staying: ObjectRef[] }, void>;
}

/** What the API or a pod says may quote any app's secret. */
function redacted<T>(said: T, input: unknown, { secrets }: Scope): T {
  return secrets.inPassing.redactResult(said, input);
}

export function workloadActivities(connect: Connect): WorkloadActivities {
  const open = async ({ access, clusterId, adopt }: Home, scope: Scope): Promise<Objects> =>
    new Objects(await connect(access, scope), clusterId, adopt);
  const openAll = (prerequisites: Prerequisite[], scope: Scope): Promise<Manifest[]> =>
    Promise.all(prerequisites.map((it) => openPrerequisite(it, scope)));

  return {
    async surveyWorkloads({ home, prerequisites, apps, ...rest }, scope) {
      const revealed = {
        prerequisites: await openAll(prerequisites, scope),
        apps: await scope.secrets.inPassing.reveal(apps),
      };
      const found = await survey(await open(home, scope), { ...revealed, ...rest }, scope.cluster);
      return redacted(found, [prerequisites, apps], scope);
    },

    async applyPrerequisites({ home, prerequisites, namespaces }, scope) {
      const manifests = await openAll(prerequisites, scope);
      return redacted(await applyPrerequisites(await open(home, scope), manifests, namespaces), prerequisites, scope);
    },

    async deployApps({ home, apps }, scope) {
      const objects = await open(home, scope);
      const refusalOf = (error: unknown): Failure => {
        if (!(error instanceof GarboardError) || error.transient) throw error;
        return { ...error.failure, cause: scope.secrets.redact(error.failure.cause) };
      };
      const revealed = await scope.secrets.inPassing.reveal(apps);
      return pLimit(REQUESTS_AT_ONCE).map(revealed, (app) => deployApp(objects, app).then(() => null, refusalOf));
    },

    async watchRollouts({ home, targets, waitMs }, scope) {
      return redacted(await watchRollouts(await connect(home.access, scope), targets, waitMs), targets, scope);
    },

    async removeObjects({ home, objects: refs, staying }, scope) {
      const objects = await open(home, scope);
      const anywhere = (ref: ObjectRef): string => keyOf({ ...ref, namespace: undefined });
      const namesakes = new Set(staying.map(anywhere));
      const remove = async (ref: ObjectRef): Promise<void> => {
        if (!namesakes.has(anywhere(ref)) || (await objects.isNamespaced(ref)))
          await objects.remove(ref).catch(blaming(ref));
      };
      await pLimit(REQUESTS_AT_ONCE).map(
        refs.filter((ref) => !holdsOthers(ref)),
        remove,
      );
      await pLimit(REQUESTS_AT_ONCE).map(refs.filter(holdsOthers), remove);
    },
  };
}
