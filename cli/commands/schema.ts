import type { Command } from 'commander';
import { jsonSchemaOf } from '../../shared/document/json-schema';
import { type KindName, kinds } from '../../shared/kinds';
import { type OutputOptions, printData } from '../output/result';

export function define(command: Command): void {
  command
    .description("print the JSON Schema of a kind's documents")
    .addArgument(command.createArgument('[kind]').choices(Object.keys(kinds)).default('k3s'))
    .action((kind: KindName, { output }: OutputOptions) =>
      printData(jsonSchemaOf(kind), { output: output === 'yaml' ? output : 'json' }),
    );
}
