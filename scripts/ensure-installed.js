// Lets a command work on a fresh clone. It imports no package, as none may be there yet.
import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';

if (!existsSync('node_modules/.package-lock.json')) {
  // Standard output is left to the command: some print JSON.
  process.exitCode = spawnSync('npm', ['ci'], { stdio: ['ignore', 2, 2] }).status ?? 1;
}
