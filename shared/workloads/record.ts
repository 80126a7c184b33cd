// The inventory: which objects Garboard put on a cluster, and for whom. No two owners share one.
import type { AppOutputs, AppStatus } from '../api';
import type { Addresses } from '../app/objects';
import type { AppDocument } from '../app/spec';
import { type Failure, GarboardError, refuseAll } from '../errors';
import { byName } from '../lists';
import { describeObject, keyOf, type ObjectRef } from './objects';

export interface AppRecord {
  name: string;
  /** Unset for an app of the cluster's `apps`. */
  document?: AppDocument;
  /** Its Deployment. */
  target: { name: string; namespace: string };
  objects: ObjectRef[];
  addresses: Addresses;
  phase: AppStatus['phase'];
  readiness?: Readiness;
}

export type Readiness = Required<Pick<AppStatus, 'ready' | 'replicas' | 'checkedAt'>> & Pick<AppStatus, 'revision'>;

export interface Inventory {
  /** From the cluster's `secrets` and `manifests`. */
  objects: ObjectRef[];
  apps: AppRecord[];
}

export interface InventoryUpdate {
  objects?: ObjectRef[];
  apps: AppRecord[];
  removed?: string[];
}

export const NO_WORKLOADS: Inventory = { objects: [], apps: [] };

/** It shares an entity of 1 MB with the cluster's document and state. */
const MAX_INVENTORY_BYTES = 320 * 1024;

/** Throws if the update takes a name or an object from another document. */
export function updatedInventory(inventory: Inventory, update: InventoryUpdate, subject: string): Inventory {
  const conflicts = conflictsOf(inventory, update);
  if (conflicts[0] && conflicts.length === 1) throw new GarboardError(conflicts[0]);
  refuseAll(conflicts, { code: 'conflict', subject, cause: 'another document owns what this one names' });

  const apps = [...byName([...inventory.apps, ...update.apps]).values()]
    .filter(({ name }) => !update.removed?.includes(name))
    .sort((a, b) => (a.name < b.name ? -1 : 1));
  const updated = { objects: update.objects ?? inventory.objects, apps };
  const size = JSON.stringify(updated).length;
  const names = new Set(inventory.apps.map(({ name }) => name));
  // Only a claim is refused: the outcome of a deploy must be recorded whatever its size.
  const isClaim =
    update.apps.some(({ name, phase }) => phase === 'deploying' || !names.has(name)) || update.apps.length === 0;
  if (size <= MAX_INVENTORY_BYTES || !isClaim || size <= JSON.stringify(inventory).length) return updated;
  const cause = `the record of its apps and manifests would pass the limit of ${MAX_INVENTORY_BYTES / 1024} KiB`;
  throw new GarboardError({ code: 'too-large', subject, cause, remedy: 'Remove some, or use a second cluster.' });
}

interface Holding {
  owner: string;
  app?: string;
  objects: ObjectRef[];
}

const CLUSTER_DOCUMENT = "the cluster's document";

function holdingsOf({ objects = [], apps }: InventoryUpdate): Holding[] {
  const ofApps = apps.map(({ name, document, objects: held }) => ({
    owner: document ? `the document of the app ${name}` : CLUSTER_DOCUMENT,
    app: name,
    objects: held,
  }));
  return [{ owner: CLUSTER_DOCUMENT, objects }, ...ofApps];
}

function conflictsOf(inventory: Inventory, update: InventoryUpdate): Failure[] {
  const claimsOf = ({ app, objects }: Holding): [key: string, what: string][] => [
    ...(app ? [[app, `app ${app}`] as [string, string]] : []),
    ...objects.map((ref): [string, string] => [keyOf(ref), describeObject(ref)]),
  ];
  const owners = new Map(holdingsOf(inventory).flatMap((it) => claimsOf(it).map(([key]) => [key, it.owner])));
  return holdingsOf(update).flatMap((holding) => {
    const taken = claimsOf(holding).find(([key]) => (owners.get(key) ?? holding.owner) !== holding.owner);
    if (!taken) return [];
    const remedy = 'Change or remove it there, or use another name.';
    return [{ code: 'conflict', subject: taken[1], cause: `it belongs to ${owners.get(taken[0])}`, remedy }];
  });
}

export function statusOfApp({ name, target, phase, readiness, addresses, document }: AppRecord): AppStatus {
  return {
    name,
    namespace: target.namespace,
    phase,
    ...readiness,
    urls: addresses.urls,
    standalone: Boolean(document),
  };
}

export function outputsOfApp({ addresses, readiness }: AppRecord): AppOutputs {
  return { ...addresses, revision: readiness?.revision, ready_replicas: readiness?.ready };
}

export function appOutputsOf({ apps }: Inventory = NO_WORKLOADS): { apps?: Record<string, AppOutputs> } {
  return apps.length > 0 ? { apps: Object.fromEntries(apps.map((app) => [app.name, outputsOfApp(app)])) } : {};
}

export function noSuchApp(cluster: string, app: string): Failure {
  const remedy = `\`garboard get ${cluster}\` lists its apps.`;
  return { code: 'not-found', subject: `${cluster}/${app}`, cause: 'there is no such app', remedy };
}
