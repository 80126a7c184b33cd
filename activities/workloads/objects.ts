// Reads and writes objects of any kind, as one cluster of Garboard's.
import type { V1APIGroup, V1APIResource, V1APIResourceList } from '@kubernetes/client-node';
import { GarboardError } from '../../shared/errors';
import type { StoredMetadata } from '../../shared/kubernetes/objects';
import { OWNER_LABEL } from '../../shared/workloads/finding';
import { describeObject, groupOf, type Manifest, type ObjectRef, refOf } from '../../shared/workloads/objects';
import { apiPath, FIELD_MANAGER, type KubernetesClient } from '../kubernetes/client';
import { ignoring } from '../kubernetes/errors';

export type Live = Manifest & { metadata: StoredMetadata };

/** The cluster has no such kind, or not yet. */
export class UnknownKind extends GarboardError {
  constructor(ref: ObjectRef) {
    const remedy = 'Check apiVersion and kind, or add what defines it to manifests.';
    const cause = `the cluster has no kind ${ref.kind} in ${ref.apiVersion}`;
    super({ code: 'unknown-kind', subject: describeObject(ref), cause, remedy });
  }
}

export class Objects {
  private readonly resources = new Map<string, Promise<V1APIResource[]>>();

  constructor(
    readonly client: KubernetesClient,
    private readonly clusterId: string,
    private readonly mayAdopt = false,
  ) {}

  isOurs({ metadata }: Live): boolean {
    return metadata.labels?.[OWNER_LABEL] === this.clusterId;
  }

  async pathOf(ref: ObjectRef): Promise<string> {
    return (await this.collectionOf(ref)) + apiPath`/${ref.name}`;
  }

  /** Throws if it exists and may not be touched. */
  async find(wanted: Manifest): Promise<Live | undefined> {
    const live = await this.client.get<Live>(await this.pathOf(refOf(wanted)));
    if (!live || this.isOurs(live) || this.mayAdopt) return live;
    throw new GarboardError({
      code: 'not-ours',
      subject: describeObject(refOf(wanted)),
      cause: `it exists, and ${live.metadata.labels?.[OWNER_LABEL] ? 'another record of a cluster claims it' : 'Garboard did not make it'}`,
      remedy: 'Set `adopt: true` to take it over, or use another name.',
    });
  }

  async apply(wanted: Manifest, { dryRun = false } = {}): Promise<Live> {
    return this.client.apply(await this.pathOf(refOf(wanted)), this.claimed(wanted), { force: true, dryRun });
  }

  async replace(replacement: Manifest, { dryRun = false } = {}): Promise<Live> {
    return this.client.replace(await this.pathOf(refOf(replacement)), replacement, { dryRun });
  }

  /** Only has the server check it, for an object whose own namespace is yet to be made. */
  async tryElsewhere(wanted: Manifest): Promise<void> {
    const moved = { ...wanted, metadata: { ...wanted.metadata, namespace: 'default' } };
    await this.client
      .create(await this.collectionOf(refOf(moved)), moved, { dryRun: true })
      .catch(ignoring(403, 404, 409));
  }

  /**
   * Makes Garboard the only manager of the fields that it states: one that another still shared could never be
   * removed. The object stays unclaimed, so an adoption that is cut short starts over.
   */
  async takeFields(wanted: Manifest): Promise<void> {
    const path = await this.pathOf(refOf(wanted));
    const { metadata } = await this.client.apply<Live>(path, wanted, { force: true });
    const managedFields = metadata.managedFields?.filter(
      ({ manager, operation, subresource }) => subresource || (manager === FIELD_MANAGER && operation === 'Apply'),
    );
    if (managedFields?.length) await this.client.patch(path, { metadata: { uid: metadata.uid, managedFields } });
  }

  async createNamespace(name: string): Promise<void> {
    // Credentials for one namespace may not read it.
    const exists = await this.client
      .get(apiPath`/api/v1/namespaces/${name}`)
      .catch((error) => ignoring(403)(error) ?? true);
    const namespace = this.claimed({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } });
    if (!exists) await this.client.create('/api/v1/namespaces', namespace).catch(ignoring(409));
  }

  /** Leaves alone an object of that name that is no longer Garboard's. */
  async remove(recorded: ObjectRef): Promise<void> {
    const ref = await this.inServedVersion(recorded);
    const path = ref && (await this.pathOf(ref));
    const live = path && (await this.client.get<Live>(path));
    if (!path || !live || !this.isOurs(live)) return;
    const options = { preconditions: { uid: live.metadata.uid }, propagationPolicy: 'Background' };
    await this.client.delete(path, options).catch(ignoring(409));
  }

  async isNamespaced(ref: ObjectRef): Promise<boolean> {
    return (await this.resourceOf(ref))?.namespaced ?? true;
  }

  private claimed(manifest: Manifest): Manifest {
    const labels = { ...manifest.metadata.labels, [OWNER_LABEL]: this.clusterId };
    return { ...manifest, metadata: { ...manifest.metadata, labels } };
  }

  private async inServedVersion(ref: ObjectRef): Promise<ObjectRef | undefined> {
    if (await this.resourceOf(ref)) return ref;
    const group = groupOf(ref) ? await this.client.get<V1APIGroup>(apiPath`/apis/${groupOf(ref)}`) : undefined;
    for (const { groupVersion: apiVersion } of group?.versions ?? []) {
      if (await this.resourceOf({ ...ref, apiVersion })) return { ...ref, apiVersion };
    }
    return undefined;
  }

  private async collectionOf(ref: ObjectRef): Promise<string> {
    const resource = await this.resourceOf(ref);
    if (!resource) throw new UnknownKind(ref);
    const scope = resource.namespaced ? apiPath`/namespaces/${ref.namespace ?? 'default'}` : '';
    return rootOf(ref) + scope + apiPath`/${resource.name}`;
  }

  private async resourceOf(ref: ObjectRef): Promise<V1APIResource | undefined> {
    const served =
      this.resources.get(ref.apiVersion) ??
      this.client.get<V1APIResourceList>(rootOf(ref)).then((list) => list?.resources ?? []);
    this.resources.set(ref.apiVersion, served);
    return (await served).find(({ kind, name }) => kind === ref.kind && !name.includes('/'));
  }
}

function rootOf(ref: ObjectRef): string {
  return `${groupOf(ref) ? '/apis' : '/api'}/${ref.apiVersion}`;
}

/** The same error, about this object rather than about the API. */
export function blaming(ref: ObjectRef): (error: unknown) => never {
  return (error) => {
    if (!(error instanceof GarboardError) || error.failure.code !== 'kubernetes-refused') throw error;
    throw new GarboardError({ ...error.failure, subject: describeObject(ref) });
  };
}
