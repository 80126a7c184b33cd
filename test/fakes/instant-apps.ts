// A cluster on which every app rolls out at once, for tests of what is shown about apps. The lab tests the deploys.
import type { WorkloadActivities } from '../../activities/workloads/activities';
import { objectsOf } from '../../shared/app/objects';

export function instantApps(): Partial<WorkloadActivities> {
  const deployed = new Set<string>();
  return {
    surveyWorkloads: async ({ apps }) => ({
      prerequisites: [],
      apps: apps.map(({ spec }) =>
        objectsOf(spec).map(() => ({ state: deployed.has(spec.name) ? 'same' : 'missing' })),
      ),
      volumes: {},
      warnings: [],
    }),
    deployApps: async ({ apps }) => apps.map(({ spec }) => (deployed.add(spec.name), null)),
    watchRollouts: async ({ targets }) => targets.map(() => ({ ready: 1, replicas: 1, revision: 1 })),
    removeObjects: async ({ objects }) => objects.forEach(({ name }) => deployed.delete(name)),
  };
}
