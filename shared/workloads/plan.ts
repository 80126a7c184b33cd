// The changes to workloads, from what is wanted, what is recorded and, where the API could be asked, what it said.
import type { Change, FieldChange } from '../api';
import { containersOf } from '../app/containers';
import { sameJson } from '../json';
import { someOf } from '../lists';
import type { Finding, Survey } from './finding';
import { CRD, describeObject, isCore, keyOf, type ObjectRef } from './objects';
import type { AppRecord } from './record';
import { refOfPrerequisite, type WantedApp, type Wish } from './wish';

const NOT_COMPARED = 'could not be compared with the cluster, so it may need no change';

/** Without the API, what is on record is taken to exist. */
export function presumedSurvey({ prerequisites, apps, recordedObjects = [] }: Wish): Survey {
  const presume = (refs: ObjectRef[], recorded: ObjectRef[]): Finding[] => {
    const keys = new Set(recorded.map(keyOf));
    return refs.map((ref) => ({ state: keys.has(keyOf(ref)) ? 'unknown' : 'missing' }));
  };
  return {
    prerequisites: presume(prerequisites.map(refOfPrerequisite), recordedObjects),
    apps: apps.map(({ goal, recorded }) => presume(goal.objects, recorded?.objects ?? [])),
    volumes: {},
    warnings: [],
  };
}

export function workloadChanges(wish: Wish, survey: Survey): Change[] {
  return [
    ...wish.prerequisites.flatMap((it, index) => objectChange(refOfPrerequisite(it), survey.prerequisites[index])),
    ...wish.apps.flatMap((app, index) => appChange(app, survey.apps[index] ?? [])),
    ...wish.leavingApps.map(appRemoval),
    ...wish.leavingObjects.map((ref) => objectRemoval(ref, survey.volumes)),
  ];
}

export function workloadNotes({ keptNamespaces }: Wish, { warnings }: Survey): string[] {
  return [
    ...keptNamespaces.map(({ name }) => `the namespace ${name} left manifests, and stays because it is still in use`),
    ...warnings.map((warning) => `Kubernetes warns: ${warning}`),
  ];
}

/** One whose last rollout failed is waited for again, so that a second apply does not pass for a success. */
export function isDue({ recorded, leaving }: WantedApp, findings: Finding[]): boolean {
  return recorded?.phase !== 'ready' || leaving.length > 0 || findings.some(({ state }) => state !== 'same');
}

function subjectOf(ref: ObjectRef): Pick<Change, 'resource' | 'name'> {
  return isCore(ref, 'Secret')
    ? { resource: 'secret', name: `${ref.namespace ?? 'default'}/${ref.name}` }
    : { resource: 'manifest', name: describeObject(ref) };
}

function objectChange(ref: ObjectRef, { state, fields, restarts }: Finding = { state: 'unknown' }): Change[] {
  if (state === 'same') return [];
  if (state === 'missing') return [{ action: 'create', ...subjectOf(ref) }];
  const effects = [
    state === 'unknown' && NOT_COMPARED,
    restarts && 'its pods restart',
    fields && isCore(ref, 'Secret') && 'pods that read it into variables keep the old values until they restart',
  ].filter((effect) => typeof effect === 'string');
  const action =
    state === 'foreign' ? ({ action: 'adopt', needsApproval: true } as const) : ({ action: 'update' } as const);
  return [{ ...action, ...subjectOf(ref), fields, effects }];
}

function objectRemoval(ref: ObjectRef, volumes: Survey['volumes']): Change {
  const claims = Object.entries(volumes).find(([namespace]) => namespace === ref.name)?.[1] ?? [];
  const effects = [
    isCore(ref, 'Namespace') && 'everything in it goes',
    isCore(ref, 'Namespace') && claims.length > 0 && `its volumes go: ${someOf(claims, 20)}`,
    isCore(ref, 'PersistentVolumeClaim') && 'its volume goes, unless its class retains it',
    ref.kind === 'HelmChart' && 'k3s uninstalls its release, which may delete volumes',
    ref.kind === CRD && 'every object of its kind goes',
  ].filter((effect) => typeof effect === 'string');
  return { action: 'delete', ...subjectOf(ref), effects, needsApproval: true };
}

const pathOf = ({ kind, name }: ObjectRef): string => `${kind}/${name}`;
const leavingField = (ref: ObjectRef): FieldChange => ({ path: pathOf(ref), from: `in ${ref.namespace}` });

function appChange(app: WantedApp, findings: Finding[]): Change[] {
  if (!isDue(app, findings)) return [];
  const { goal, recorded, leaving } = app;
  const has = (state: Finding['state']): boolean => findings.some((finding) => finding.state === state);
  const fields = [
    ...goal.objects.flatMap((ref, index) => {
      const { state, fields: changed = [] } = findings[index] ?? {};
      if (state === 'missing') return [{ path: pathOf(ref), to: summaryOf(ref, app) }];
      return changed.map((field) => ({ ...field, path: `${pathOf(ref)} ${field.path}` }));
    }),
    ...leaving.map(leavingField),
  ];
  const moves = leaving.some(({ kind }) => kind === 'Deployment');
  const action = moves ? 'replace' : has('foreign') ? 'adopt' : recorded || !has('missing') ? 'update' : 'create';
  const deployment = findings[goal.objects.findIndex(({ kind }) => kind === 'Deployment')];
  const effects = [
    moves && 'its old objects go once the new pods are ready',
    has('unknown') && NOT_COMPARED,
    deployment?.restarts &&
      (app.spec.strategy === 'Recreate' ? 'its pods restart, all at once' : 'its pods restart, in a rolling update'),
    deployment?.state === 'foreign' && !deployment.restarts && 'its pods keep running',
    recorded &&
      recorded.phase !== 'ready' &&
      sameJson(fields, []) &&
      'its last rollout did not finish, and is waited for',
  ].filter((effect) => typeof effect === 'string');
  const needsApproval = moves || has('foreign') || undefined;
  return [{ action, resource: 'app', name: goal.name, fields, effects, needsApproval }];
}

function summaryOf({ kind, namespace }: ObjectRef, { spec, goal: { addresses } }: WantedApp): string {
  const details = {
    Deployment: containersOf(spec).map(({ image }) => image),
    Service: addresses.ports.map(({ port, protocol }) => `${port}/${protocol}`),
    Ingress: addresses.urls,
  }[kind];
  return `in ${namespace}${details ? `: ${someOf(details)}` : ''}`;
}

function appRemoval({ name, objects }: AppRecord): Change {
  const effects = ['its namespace, volumes, ConfigMaps and Secrets stay'];
  return { action: 'delete', resource: 'app', name, fields: objects.map(leavingField), effects, needsApproval: true };
}

export function goneWithCluster({ name }: AppRecord): Change {
  return { action: 'delete', resource: 'app', name, effects: ['it goes with the cluster'], needsApproval: true };
}
