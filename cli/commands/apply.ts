import type { Command } from 'commander';
import { withInputOptions } from '../input/documents';
import { change, type ChangeOptions, withChangeOptions, withReplaceOption } from '../operations/change';

export function define(command: Command): void {
  command.description('create clusters and apps, or change them to match their documents');
  withInputOptions(command, { required: true });
  withReplaceOption(withChangeOptions(command)).action((options: ChangeOptions & { replace?: string }) =>
    change({ action: 'apply', method: 'PUT', query: { replace: options.replace } }, options),
  );
}
