import type { Command } from 'commander';
import { describeFailure, GarboardError } from '../../shared/errors';
import { type InputOptions, withInputOptions } from '../input/documents';
import { loadDocuments } from '../input/load';
import { type OutputOptions, printData, printResult, wantsData } from '../output/result';
import { warn } from '../output/terminal';

export function define(command: Command): void {
  withInputOptions(command, { required: true }).description('check documents, offline').action(validate);
}

async function validate(options: InputOptions & OutputOptions): Promise<void> {
  const loaded = await loadDocuments(options, { offline: true }).catch(async (error: unknown) => {
    if (wantsData(options) && error instanceof GarboardError) {
      const errors = (error.failure.parts ?? [error.failure]).map((part) => ({
        code: part.code,
        path: part.path,
        detail: describeFailure(part),
      }));
      await printData({ valid: false, errors }, options);
    }
    throw error;
  });
  const documents = loaded.map(({ document: { kind, name }, warnings }) => ({ kind, name, warnings }));
  documents.flatMap(({ warnings }) => warnings).forEach(warn);
  await printResult({ valid: true, documents }, options, () =>
    documents.map(({ kind, name }) => `${kind} ${name} is valid.`),
  );
}
