// The real app, with hosts and clusters that live in memory and answer at once.
import { createServices } from '../../../activities/services';
import { registerApp } from '../../../functions/app';
import { fleetApi } from '../../fakes/fleet-api';
import { fleetHosts } from '../../fakes/fleet-hosts';
import { guestActivities } from '../../proxmox/vm-fleet';
import { fleet } from './world';

const real = createServices(process.env);
registerApp({
  ...real,
  activities: { ...real.activities, ...fleetHosts(fleet), ...fleetApi(fleet), ...guestActivities(fleet) },
});
