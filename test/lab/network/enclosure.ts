import { type ChildProcess, spawn, spawnSync, type StdioOptions } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';

const source = join(import.meta.dirname, '..');
const cache = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'garboard-lab');

/** Why this machine cannot run the lab, if it cannot. */
export function obstacle(): string | undefined {
  if (process.platform !== 'linux' || process.arch !== 'x64') return 'it needs Linux on x86-64';
  if (process.getuid?.() !== 0) return 'it needs root';
  const missing = ['bash', 'ip', 'unshare', 'nsenter', 'setpriv', 'flock', 'openssl'].filter(
    (program) => spawnSync('sh', ['-c', `command -v ${program}`]).status !== 0,
  );
  if (missing.length > 0) return `it needs ${missing.join(', ')}`;
  if (spawnSync('unshare', ['--net', '--mount', 'true']).status !== 0) return 'it needs the right to make namespaces';
  return undefined;
}

/** The folder that an image script builds. It is built once for each text of the script. */
function cached(name: string): string {
  const script = join(source, 'image', `${name}.sh`);
  const folder = join(cache, `${name}-${createHash('sha256').update(readFileSync(script)).digest('hex').slice(0, 12)}`);
  if (existsSync(`${folder}.done`)) return folder;

  console.error(`Installing ${name} for the lab, once, in ${folder}`);
  mkdirSync(cache, { recursive: true });
  const build = '[ -e "$2.done" ] || { rm -rf --one-file-system "$2" && sh "$1" "$2" && touch "$2.done"; }';
  const { status } = spawnSync('flock', [cache, 'sh', '-c', build, 'sh', script, folder], { stdio: ['ignore', 2, 2] });
  if (status !== 0) throw new Error(`The lab could not install ${name}.`);
  return folder;
}

/** Starts a command inside a new lab network. Unless it is `lasting`, all of it ends when this process does. */
export function enclose(command: string[], stdio: StdioOptions, lasting = false): ChildProcess {
  const env = {
    ...process.env,
    LAB_DEBIAN: cached('debian'),
    LAB_KUBERNETES: cached('kubernetes'),
    LAB_NODE: process.execPath,
  };
  const signal = lasting ? 'clear' : 'TERM';
  // A session of its own lets the script clean up even after this whole process group is killed.
  return spawn('setpriv', ['--pdeathsig', signal, 'bash', join(source, 'network/enclose.sh'), ...command], {
    env,
    stdio,
    detached: true,
  });
}
