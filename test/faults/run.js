// Runs the fault suites: the portable ones, and then the lab's. Arguments but --long go to jest.
import { spawnSync } from 'node:child_process';

const args = process.argv.slice(2);
const env = { ...process.env, ...(args.includes('--long') && { GARBOARD_FAULTS: 'long' }) };
const forJest = args.filter((arg) => arg !== '--long');

for (const [script, path] of Object.entries({ 'test:portable': 'test/faults/', 'test:lab': 'test/lab/faults' })) {
  const command = ['run', '-s', script, '--', `--testPathPatterns=${path}`, ...forJest];
  if (spawnSync('npm', command, { env, stdio: 'inherit' }).status !== 0) process.exit(1);
}
