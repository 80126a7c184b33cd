import type { Command } from 'commander';
import { withInputOptions } from '../input/documents';
import { change, type ChangeOptions, withChangeOptions } from '../operations/change';

export function define(command: Command): void {
  command
    .description('drain and remove a cluster, or remove an app; -f brings fresh credentials')
    .argument('[name]', 'the cluster, or CLUSTER/APP');
  withInputOptions(command, { required: false });
  withChangeOptions(command).action((name: string | undefined, options: ChangeOptions) =>
    change({ action: 'destroy', method: 'DELETE', name }, options),
  );
}
