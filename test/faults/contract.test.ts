import { OFFICIAL_RELEASES } from '../../shared/k3s/resolve';
import { addressOf, Fleet, fleetActivities } from '../fakes';
import { k3sContract } from '../fakes/contract';
import { memoryScope } from '../support/memory-secret-store';

const ssh = (name: string) => ({ host: addressOf(name), port: 22, user: 'root', agent: false });

describe('the fleet', () => {
  k3sContract(async () => ({
    activities: fleetActivities(new Fleet()),
    scope: memoryScope(),
    source: { ...OFFICIAL_RELEASES, version: 'stable', delivery: 'auto' },
    hosts: { server: ssh('s1'), agent: ssh('a1') },
  }));
});
