// npm run bench. docs/benchmarks.md describes it.
import { once } from 'node:events';
import { resolve } from 'node:path';
import { text } from 'node:stream/consumers';
import { Command, InvalidArgumentError, Option } from 'commander';
import { enclose, obstacle } from '../lab/network/enclosure';
import { benchmarks } from './benchmarks';
import type { Options, Row } from './figures';

function runCount(value: string): number {
  if (!/^[1-9]\d*$/.test(value)) throw new InvalidArgumentError('Give a whole number above 0.');
  return Number(value);
}

const program = new Command('npm run bench --')
  .addOption(new Option('--only <name...>', 'run only these').choices(Object.keys(benchmarks)))
  .option('--runs <count>', 'runs for each median', runCount, 3)
  .option('--json', 'print the rows as JSON')
  .addOption(new Option('--enclosed').hideHelp())
  .parse();

async function measure({ names, runs }: Options): Promise<Row[]> {
  const rows: Row[] = [];
  for (const name of names) {
    console.error(name);
    const { measure, targets = {} } = benchmarks[name];
    const row = { name, garboard_s: null, peer_s: null, floor_s: null, ...(await measure({ names, runs })) };
    const judged = Object.entries(targets).filter(([target]) => row.peer_s !== null || !target.includes('module'));
    rows.push({ ...row, targets: Object.fromEntries(judged.map(([target, holds]) => [target, holds(row)])) });
  }
  return rows;
}

/** Runs this program again, inside a new lab. */
async function measureInLab({ names, runs }: Options): Promise<Row[]> {
  if (names.length === 0) return [];
  const reason = obstacle();
  if (reason) program.error(`${names.join(', ')}: the lab cannot run here, as ${reason}. Choose others with --only.`);
  for (const name of ['BENCH_PEER', 'BENCH_PEER_INSTALLER', 'BENCH_PEER_PROVIDERS']) {
    if (process.env[name]) process.env[name] = resolve(process.env.INIT_CWD ?? '', process.env[name]);
  }
  const args = ['--enclosed', '--json', '--runs', `${runs}`, '--only', ...names];
  const child = enclose([process.execPath, '--import', 'tsx', import.meta.filename, ...args], ['ignore', 'pipe', 2]);
  const [printed, [code]] = await Promise.all([text(child.stdout!), once(child, 'exit')]);
  return code === 0 ? JSON.parse(printed) : program.error('A benchmark in the lab failed.');
}

function asJson(rows: Row[]): string {
  return JSON.stringify(rows, (_key, value) => (typeof value === 'number' ? Number(value.toPrecision(4)) : value), 2);
}

function asText(rows: Row[]): string {
  const blocks = JSON.parse(asJson(rows)).map(({ name, targets, ...figures }: Row) => [
    name,
    ...Object.entries(figures).flatMap(([key, value]) => (value === null ? [] : `  ${key.padEnd(24)}${value}`)),
    ...Object.entries(targets as object).map(([target, holds]) => `  ${holds ? 'met' : 'MISSED'}: ${target}`),
  ]);
  return blocks.map((lines: string[]) => lines.join('\n')).join('\n\n');
}

const { only = Object.keys(benchmarks), runs, json, enclosed } = program.opts();
const needsLab = (name: string) => benchmarks[name].inLab && !enclosed;
const rows = [
  ...(await measureInLab({ names: only.filter(needsLab), runs })),
  ...(await measure({ names: only.filter((name: string) => !needsLab(name)), runs })),
];
// A connection that is left open must not keep the lab from others.
process.stdout.write(`${json ? asJson(rows) : asText(rows)}\n`, () => process.exit());
