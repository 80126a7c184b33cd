// The lab's command line. docs/lab.md describes it.
import { type ChildProcess, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { Command, InvalidArgumentError } from 'commander';
import { enclose, obstacle } from './network/enclosure';
import { childOf, until } from './process';

const pidFile = '/run/garboard-lab.pid';
const program = new Command('lab').enablePositionalOptions();

function requireSupport(): void {
  const reason = obstacle();
  if (reason) program.error(`The lab cannot run here: ${reason}.`);
}

async function exitWith(child: ChildProcess): Promise<void> {
  const [code] = await once(child, 'exit');
  process.exitCode = code ?? 1;
}

/** The process that holds the lab which `up` made, while there is one. */
function holder(): number | undefined {
  try {
    const pid = Number(readFileSync(pidFile, 'utf8'));
    return readFileSync(`/proc/${pid}/cmdline`, 'utf8').includes('stay-up.ts') ? pid : undefined;
  } catch {
    return undefined;
  }
}

function enter(command: string[]): Promise<void> {
  const pid = holder() ?? program.error('No lab is up. Start one with: npm run -s lab -- up');
  const environment = [
    `PATH=/run/lab/bin:${process.env.PATH}`,
    ...['NODE_EXTRA_CA_CERTS', 'SSL_CERT_FILE', 'CURL_CA_BUNDLE'].map((name) => `${name}=/run/lab/ca.crt`),
  ];
  const namespaces = ['--target', String(childOf(childOf(pid))), '--net', '--mount', '--uts', '--ipc', '--pid'];
  const folder = process.env.INIT_CWD ?? process.cwd();
  return exitWith(
    spawn('nsenter', [...namespaces, 'env', '-C', folder, ...environment, ...command], { stdio: 'inherit' }),
  );
}

function count(text: string): number {
  if (!/^\d+$/.test(text)) throw new InvalidArgumentError('Give a whole number.');
  return Number(text);
}

program
  .command('up')
  .description('boot hosts, and print a k3s document for them')
  .option('--servers <count>', 'hosts for servers', count, 1)
  .option('--agents <count>', 'hosts for agents', count, 0)
  .option('--light', 'nodes only register and heartbeat')
  .action(async (options) => {
    requireSupport();
    if (holder()) program.error('A lab is up already. End it with: npm run -s lab -- down');
    const script = join(import.meta.dirname, 'stay-up.ts');
    const child = enclose([process.execPath, '--import', 'tsx', script, JSON.stringify(options)], 'pipe', true);
    const abandon = (): boolean => child.kill();
    process.once('SIGINT', abandon).once('SIGTERM', abandon);
    child.stderr!.pipe(process.stderr);
    for await (const document of createInterface(child.stdout!)) {
      writeFileSync(pidFile, String(child.pid));
      process.stdout.write(`${JSON.stringify(JSON.parse(document), null, 2)}\n`, () => process.exit());
      return;
    }
    program.error('The lab did not start.');
  });

program
  .command('exec')
  .description("run a command in the lab's network, with kubectl on the path")
  .argument('<command...>')
  .passThroughOptions()
  .action(enter);

program
  .command('down')
  .description('end the lab that `up` made')
  .action(async () => {
    const pid = holder();
    if (pid) process.kill(pid);
    await until('the lab to end', () => !holder());
    if (existsSync(pidFile)) rmSync(pidFile);
  });

program
  .command('run')
  .description('run a command in a new lab network without hosts, which ends with it')
  .argument('<command...>')
  .passThroughOptions()
  .action((command: string[]) => {
    requireSupport();
    return exitWith(enclose(command, 'inherit'));
  });

program
  .command('test')
  .description('build the product and run the lab suites')
  .argument('[jest arguments...]')
  .allowUnknownOption()
  .helpOption(false)
  .action((args: string[]) => {
    const reason = obstacle();
    if (reason) {
      console.error(`The lab suites did not run: ${reason}.`);
      process.exit(process.env.CI ? 1 : 0);
    }
    if (spawnSync('npm', ['run', '--silent', 'build'], { stdio: 'inherit' }).status !== 0) process.exit(1);
    const jest = ['node_modules/.bin/jest', '--selectProjects=lab', '--runInBand', '--forceExit'];
    return exitWith(enclose([...jest, ...args], 'inherit'));
  });

await program.parseAsync();
