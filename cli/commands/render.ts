import type { Command } from 'commander';
import { kindOf } from '../../shared/kinds';
import { type InputOptions, withInputOptions } from '../input/documents';
import { loadDocuments } from '../input/load';
import { oneOrList, type OutputOptions, printData } from '../output/result';
import { warn } from '../output/terminal';

export function define(command: Command): void {
  withInputOptions(command, { required: true })
    .description('print what would be sent to the hosts or the cloud, offline and with secrets masked')
    .action(async (options: InputOptions & OutputOptions) => {
      const loaded = await loadDocuments(options, { offline: true });
      loaded.flatMap(({ warnings }) => warnings).forEach(warn);
      const rendered = loaded.map(({ document }) => kindOf(document).render(document));
      await printData(oneOrList(rendered, loaded.length), options);
    });
}
