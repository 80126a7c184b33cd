// The activities that act on a k3s host. Each can run twice, also at the same time, and takes one SSH command; an
// upload of the binary after a failed download takes a second.
import type { Ssh } from '../ssh/ssh';
import { credentialActivities, type CredentialActivities } from './credentials';
import { scriptRunner } from './host-script';
import { inspectActivities, type InspectActivities } from './inspect';
import { installActivities, type InstallActivities } from './install';
import { latestOf, resolveRelease } from './releases';
import { serviceActivities, type ServiceActivities } from './service';
import { upkeepActivities, type UpkeepActivities } from './upkeep';

export type { Host } from './host-script';

export interface K3sHostActivities
  extends InspectActivities, InstallActivities, ServiceActivities, CredentialActivities, UpkeepActivities {
  resolveRelease: typeof resolveRelease;
  latestOf: typeof latestOf;
}

export function k3sHostActivities(ssh: Ssh): K3sHostActivities {
  const run = scriptRunner(ssh);
  return {
    resolveRelease,
    latestOf,
    ...inspectActivities(run),
    ...installActivities(run),
    ...serviceActivities(run),
    ...credentialActivities(run),
    ...upkeepActivities(run),
  };
}
