import type { Role } from './cluster';
import { nodeEntries } from './resolve';
import type { K3sSpec } from './schema';

/** The `summary` output. Like the Terraform module's, it repeats the document, whatever `managed_fields` says. */
export function summaryOf(spec: K3sSpec, version: string | undefined): object {
  const withRole = (wanted: Role): object[] =>
    nodeEntries(spec)
      .filter(({ role }) => role === wanted)
      .map(({ key, node: { name = key, annotations = {}, labels = {}, taints = {} } }) => ({
        name,
        annotations,
        labels,
        taints,
      }));
  return { version, servers: withRole('server'), agents: withRole('agent') };
}
