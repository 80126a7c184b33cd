// Lets a command work on a fresh clone. It imports no package, as none may be there yet.
import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';

if (!existsSync('node_modules/.package-lock.json')) {
  // No package needs its install script, and ssh2's compiles for a minute.
  // Standard output is left to the command: some print JSON.
  process.exitCode = spawnSync('npm', ['ci', '--ignore-scripts'], { stdio: ['ignore', 2, 2] }).status ?? 1;
}
