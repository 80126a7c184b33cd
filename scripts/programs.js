import { spawnSync } from 'node:child_process';

export function fail(message) {
  console.error(`error: ${message}`);
  process.exit(1);
}

/** `sources` says, for each program, how to get it. */
export function requirePrograms(sources) {
  const missing = Object.entries(sources).filter(([name]) => spawnSync('sh', ['-c', `command -v ${name}`]).status);
  if (missing.length > 0) fail(missing.map(([name, source]) => `${name} is not installed. ${source}`).join('\n'));
}
