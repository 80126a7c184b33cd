import type { Command } from 'commander';
import { withInputOptions } from '../input/documents';
import { change, type ChangeOptions, withChangeOptions, withReplaceOption } from '../operations/change';

export function define(command: Command): void {
  command
    .description('take a cluster back to a snapshot; -f names other hosts or credentials')
    .argument('<name>', 'the cluster')
    .argument('<snapshot>', 'a name from `garboard snapshot NAME --list`');
  withInputOptions(command, { required: false });
  withReplaceOption(withChangeOptions(command)).action(
    (name: string, snapshot: string, options: ChangeOptions & { replace?: string }) =>
      change(
        { action: 'restore', method: 'POST', below: 'restore', query: { snapshot, replace: options.replace }, name },
        options,
      ),
  );
}
