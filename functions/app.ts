import type { Services } from '../activities/services';
import { cluster } from './entities/cluster';
import { clusterIndex } from './entities/cluster-index';
import { registerEntity } from './entities/entity';
import { eventLog } from './entities/event-log';
import { registerRoutes } from './http/register';
import { childWorkflows } from './orchestrations/kinds';
import { registerOperation } from './orchestrations/operation';
import { registerWorkflow } from './orchestrations/workflow';
import { registerActivities } from './register-activities';
import { registerUpkeep } from './timers/upkeep';

export function registerApp(services: Services): void {
  registerRoutes(services);
  registerUpkeep(services);
  registerOperation();
  childWorkflows.forEach(registerWorkflow);
  registerEntity(cluster);
  registerEntity(clusterIndex);
  registerEntity(eventLog);
  registerActivities(services);
}
