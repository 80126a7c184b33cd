import { mkdirSync, readdirSync, statSync } from 'node:fs';
import { basename } from 'node:path';
import { type Client, tolerate } from '../http';
import { every, execute, log, retry } from '../system';
import type { Settings } from './settings';

const resources = [
  { group: 'k3s.cattle.io', kind: 'ETCDSnapshotFile', scope: 'Cluster' },
  { group: 'helm.cattle.io', kind: 'HelmChart', scope: 'Namespaced' },
  { group: 'helm.cattle.io', kind: 'HelmChartConfig', scope: 'Namespaced' },
];

export async function defineResources(api: Client): Promise<void> {
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  for (const { group, kind, scope } of resources) {
    const plural = `${kind.toLowerCase()}s`;
    const spec = {
      group,
      scope,
      names: { kind, plural },
      versions: [{ name: 'v1', served: true, storage: true, schema }],
    };
    const definition = { metadata: { name: `${plural}.${group}` }, spec };
    await retry(500, () =>
      api.post('/apis/apiextensions.k8s.io/v1/customresourcedefinitions', definition).catch(tolerate(409)),
    );
  }
}

/** Applies each file of the manifests folder at the start and when it changes. Deleting one removes nothing. */
export function watchManifests({ folder, config }: Settings, kubeconfig: string): void {
  const root = `${folder}/manifests`;
  mkdirSync(root, { recursive: true });
  const nextTry = new Map<string, number>();
  every(500, async () => {
    const files = readdirSync(root, { recursive: true, encoding: 'utf8' }).sort();
    for (const file of files.filter((file) => /\.(ya?ml|json)$/.test(file) && !files.includes(`${file}.skip`))) {
      const name = basename(file).split('.')[0]!;
      const revision = `${file} ${statSync(`${root}/${file}`).mtimeMs}`;
      if (name === '' || Date.now() < (nextTry.get(revision) ?? 0)) continue;
      try {
        if (!/^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/.test(name))
          throw new Error(`Addon.k3s.cattle.io "${name}" is invalid: metadata.name`);
        const verb = config.items('disable').includes(name)
          ? ['delete', '--ignore-not-found', '--wait=false']
          : ['apply', '--server-side', '--force-conflicts', '--validate=false'];
        await execute('kubectl', [
          '--kubeconfig',
          kubeconfig,
          '--cache-dir=/run/k3s/cache',
          ...verb,
          '--filename',
          `${root}/${file}`,
        ]);
        nextTry.set(revision, Infinity);
      } catch (error) {
        log('error', `Failed to process config: failed to process ${root}/${file}: ${(error as Error).message}`);
        nextTry.set(revision, Date.now() + 5000);
      }
    }
  });
}
