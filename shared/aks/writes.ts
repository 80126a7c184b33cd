// A write to Azure, as a workflow asks for it, and the request that it comes to once the resource has been read.
import { sameJson } from '../json';
import { edited, valueAt, type Edit } from './fields';
import { hasFailed, typeOf, type Resource } from './resources';
import { compareVersions } from './versions';

export type Write =
  | { action: 'create'; id: string; body: object }
  /** With no edits, it only has Azure mend a resource that failed. `takesOver`: an adoption was approved. */
  | { action: 'update'; id: string; edits: Edit[]; takesOver?: boolean }
  | { action: 'upgrade'; id: string; version: string }
  | { action: 'delete'; id: string };

export interface Request {
  method: 'PUT' | 'PATCH' | 'DELETE';
  body?: object;
}

/** Unset if nothing is left to do. An update sends back all that it read, so settings made elsewhere stay. */
export function requestFor(write: Write, live: Resource): Request | undefined {
  if (write.action === 'delete') return { method: 'DELETE' };
  if (write.action === 'create') return hasFailed(live) ? { method: 'PUT', body: write.body } : undefined;
  const body = edited(live, write.action === 'update' ? write.edits : upgradeOf(live, write.version));
  if (sameJson(body, live)) return hasFailed(live) ? { method: 'PUT', body } : undefined;
  const onlyTags = sameJson({ ...body, tags: null }, { ...live, tags: null });
  return onlyTags ? { method: 'PATCH', body: { tags: body.tags } } : { method: 'PUT', body };
}

/** An automatic upgrade may have overtaken the plan. */
function upgradeOf(live: Resource, version: string): Edit[] {
  const [key, running] =
    typeOf(live.id) === 'pool'
      ? ['orchestratorVersion', 'currentOrchestratorVersion']
      : ['kubernetesVersion', 'currentKubernetesVersion'];
  const isBehind = compareVersions(String(valueAt(live.properties, [running])), version) < 0;
  return isBehind ? [{ path: ['properties', key], value: version }] : [];
}
