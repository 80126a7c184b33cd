import { aks } from './aks/kind';
import { app } from './app/kind';
import type { Kind } from './document/kind';
import { external } from './external/kind';
import { k3s } from './k3s/kind';
import { proxmox } from './proxmox/kind';
import { withWorkloads } from './workloads/document';
import type { Workloads } from './workloads/schema';
import { yandex } from './yandex/kind';

export const kinds = { k3s, proxmox, aks, yandex, external, app };

export type KindName = keyof typeof kinds;
export type Document = Parameters<(typeof kinds)[KindName]['render']>[0];

export function isKindName(name: unknown): name is KindName {
  return typeof name === 'string' && Object.hasOwn(kinds, name);
}

/** A document's own kind, typed so that its methods take that document. */
export function kindOf({ kind }: { kind: KindName }): Kind<Document> {
  return kind === 'app' ? kinds[kind] : withWorkloads(kinds[kind] as Kind<Document & Workloads>);
}
