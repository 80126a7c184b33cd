// What one document wants on a cluster, beside what it has there. A cluster's and an app's take the same course.
import { addressesOf, objectsOf } from '../app/objects';
import { type App, type AppDocument, appOf } from '../app/spec';
import { byName } from '../lists';
import type { SealedManifest } from './manifests';
import { isCore, type ObjectRef, refOf, without } from './objects';
import type { AppRecord, Inventory, InventoryUpdate } from './record';
import type { Workloads } from './schema';
import { refOfSecret, type SecretEntry } from './secrets';

/** What apps need first: an entry of `secrets` or of `manifests`. */
export type Prerequisite = SecretEntry | SealedManifest;

export interface WantedApp {
  spec: App;
  recorded?: AppRecord;
  /** Its record once it is deployed, but for how that went. */
  goal: AppRecord;
  /** Its objects that nothing in the document names any more. */
  leaving: ObjectRef[];
}

export interface Wish {
  adopt: boolean;
  /** Unset for an app's own document. */
  recordedObjects?: ObjectRef[];
  prerequisites: Prerequisite[];
  apps: WantedApp[];
  leavingObjects: ObjectRef[];
  /** Namespaces that left `manifests`, but still hold something of Garboard's. They are let go, not deleted. */
  keptNamespaces: ObjectRef[];
  leavingApps: AppRecord[];
}

export function refOfPrerequisite(prerequisite: Prerequisite): ObjectRef {
  return 'sealed' in prerequisite ? refOf(prerequisite) : refOfSecret(prerequisite);
}

export function wishOfCluster(document: Workloads & { adopt?: boolean }, inventory: Inventory): Wish {
  const { secrets = [], manifests = [], apps = [], adopt = false } = document;
  const prerequisites = [...secrets, ...manifests];
  const goals = apps.map((spec) => ({ spec, goal: goalOf(spec.name, spec) }));
  const wanted = [...prerequisites.map(refOfPrerequisite), ...goals.flatMap(({ goal }) => goal.objects)];
  const recorded = byName(inventory.apps.filter((app) => !app.document));
  const names = new Set(apps.map(({ name }) => name));

  const staying = [...wanted, ...inventory.apps.flatMap((app) => (app.document ? app.objects : []))];
  const unwanted = without(inventory.objects, wanted);
  const keptNamespaces = unwanted.filter(
    (ref) => isCore(ref, 'Namespace') && staying.some(({ namespace }) => namespace === ref.name),
  );
  const leaving = new Set(
    without(
      [...recorded.values()].flatMap(({ objects }) => objects),
      wanted,
    ),
  );
  const leavingOf = (app?: AppRecord): ObjectRef[] => app?.objects.filter((ref) => leaving.has(ref)) ?? [];
  return {
    adopt,
    recordedObjects: inventory.objects,
    prerequisites,
    apps: goals.map((it) => ({
      ...it,
      recorded: recorded.get(it.goal.name),
      leaving: leavingOf(recorded.get(it.goal.name)),
    })),
    leavingObjects: without(unwanted, keptNamespaces),
    keptNamespaces,
    leavingApps: [...recorded.values()]
      .filter(({ name }) => !names.has(name))
      .map((app) => ({ ...app, objects: leavingOf(app) })),
  };
}

const NOTHING: Wish = {
  adopt: false,
  prerequisites: [],
  apps: [],
  leavingObjects: [],
  keptNamespaces: [],
  leavingApps: [],
};

export function wishOfApp(document: AppDocument, recorded?: AppRecord): Wish {
  const spec = appOf(document);
  const goal = { ...goalOf(document.name, spec), document };
  const leaving = without(recorded?.objects ?? [], goal.objects);
  return { ...NOTHING, adopt: document.adopt ?? false, apps: [{ spec, goal, recorded, leaving }] };
}

export function wishToRemove(recorded: AppRecord): Wish {
  return { ...NOTHING, leavingApps: [recorded] };
}

export function isEmpty({ prerequisites, apps, recordedObjects = [], leavingApps }: Wish): boolean {
  return prerequisites.length + apps.length + recordedObjects.length + leavingApps.length === 0;
}

function goalOf(name: string, spec: App): AppRecord {
  const target = { name: spec.name, namespace: spec.namespace };
  return { name, target, objects: objectsOf(spec).map(refOf), addresses: addressesOf(spec), phase: 'deploying' };
}

/** Recorded before any object is written, so that a crash leaks none: what is wanted, and what has yet to leave. */
export function claimOf({ prerequisites, recordedObjects, leavingObjects }: Wish, apps: WantedApp[]): InventoryUpdate {
  return {
    objects: recordedObjects && [...prerequisites.map(refOfPrerequisite), ...leavingObjects],
    apps: apps.map(({ goal, recorded, leaving }) => ({
      ...goal,
      objects: [...goal.objects, ...leaving],
      readiness: recorded?.readiness,
    })),
  };
}
