import { Command, CommanderError, Option } from 'commander';
import { version } from '../package.json';
import { messageOf } from '../shared/errors';
import { exit, exitOnSignals } from './exit';
import { inform, linesOf } from './output/terminal';

type CommandModule = { define(command: Command): void };

const commands: Record<string, () => Promise<CommandModule>> = {
  init: () => import('./commands/init'),
  validate: () => import('./commands/validate'),
  render: () => import('./commands/render'),
  import: () => import('./commands/import'),
  schema: () => import('./commands/schema'),
  plan: () => import('./commands/plan'),
  apply: () => import('./commands/apply'),
  get: () => import('./commands/get'),
  watch: () => import('./commands/watch'),
  cancel: () => import('./commands/cancel'),
  kubeconfig: () => import('./commands/kubeconfig'),
  outputs: () => import('./commands/outputs'),
  destroy: () => import('./commands/destroy'),
  forget: () => import('./commands/forget'),
  snapshot: () => import('./commands/snapshot'),
  restore: () => import('./commands/restore'),
  rotate: () => import('./commands/rotate'),
  state: () => import('./commands/state'),
  serve: () => import('./commands/serve'),
};

/** Loads only the command that was named, which keeps start-up short. Help and misspellings need them all. */
async function loadProgram(named: string | undefined): Promise<Command> {
  const program = new Command('garboard')
    .description('Creates, changes and destroys Kubernetes clusters and their apps.')
    .version(version)
    .addOption(new Option('-o, --output <format>', 'how to print the result').choices(['text', 'json', 'yaml']))
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({ outputError: (text) => inform(linesOf(text.trimEnd(), 'red')) })
    .hook('preAction', (root, command) => void command.setOptionValue('output', root.opts().output))
    .exitOverride();
  const all = Object.entries(commands);
  const wanted = all.filter(([name]) => name === named);
  for (const [name, load] of wanted.length > 0 ? wanted : all) (await load()).define(program.command(name));
  return program;
}

async function main(): Promise<void> {
  try {
    const program = await loadProgram(process.argv[2]);
    await program.parseAsync();
  } catch (error) {
    process.exitCode = error instanceof CommanderError ? error.exitCode : 1;
    if (!(error instanceof CommanderError)) inform(linesOf(`error: ${messageOf(error)}`, 'red'));
  }
}

exitOnSignals();
void main().then(() => exit());
