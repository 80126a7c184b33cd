// What any cluster's document may put on the cluster.
import type * as z from 'zod';
import { appSpecSchema } from '../app/schema';
import type { App } from '../app/spec';
import { list, optional } from '../document/structures';
import { converting, Refusal, REQUIRED } from '../document/values';
import { manifestsSchema, type SealedManifest } from './manifests';
import { type SecretEntry, secretEntrySchema } from './secrets';

export interface Workloads {
  secrets?: SecretEntry[];
  manifests?: SealedManifest[];
  apps?: App[];
}

export function workloadsShape(): { [Key in keyof Workloads]-?: z.ZodOptional<z.ZodType<Required<Workloads>[Key]>> } {
  const app = appSpecSchema().transform(
    converting((spec) => (spec.name ? (spec as App) : new Refusal(REQUIRED, undefined, ['name']))),
  );
  return {
    secrets: optional(list(secretEntrySchema()), 'Kubernetes Secrets, kept in the secret store.', []),
    manifests: optional(
      list(manifestsSchema()).transform((entries) => entries.flat()),
      'Any Kubernetes objects. Each entry is an object, YAML text, or `{ file: PATH }`.',
      [],
    ),
    apps: optional(list(app), 'Apps, each with the inputs of an `app` document’s `spec`.', []),
  };
}
