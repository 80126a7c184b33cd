// npx tsx test/host/measure.ts: what the embedded host itself costs, with activities that return at once.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { buildFixture } from './fixture/build';

const cases: [label: string, orchestration: string, input: unknown][] = [
  ['25 activities in turn', 'chain', { length: 25 }],
  ['100 children of 4 activities', 'tree', [2, 50]],
  ['1,000 children of 4 activities', 'tree', [20, 50]],
  ['10,000 children of 4 activities', 'tree', [200, 50]],
];

const folder = mkdtempSync(join(tmpdir(), 'garboard-host-'));
const script = await buildFixture(folder);
const rows = cases.map(([label, orchestration, input], index) => {
  const args = [script, join(folder, `${index}.db`), 'run', orchestration, JSON.stringify(input)];
  const { runtimeStatus, output, ...cost } = JSON.parse(execFileSync(process.execPath, args, { encoding: 'utf8' }));
  if (runtimeStatus !== 'Completed') throw new Error(`${label}: ${output}`);
  return [label, Object.fromEntries(Object.entries<number>(cost).map(([name, value]) => [name, Math.round(value)]))];
});
console.table(Object.fromEntries(rows));
rmSync(folder, { recursive: true });
