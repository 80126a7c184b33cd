import { randomBytes } from 'node:crypto';

const PATH = '/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/opt/bin:/run/current-system/sw/bin';

export interface RootCommand {
  /** For the login shell. It holds nothing of the script but its length. */
  line: string;
  /** The script, to be sent once the host says `ready`. */
  payload: Buffer;
  /** The host reports each step as `<mark>:<step>:`. */
  mark: string;
}

/**
 * The steps are `sudo`, `password` for each prompt, `ready`, `begin` and `end<status>`.
 * The line has no backslash, `!`, newline or nested single quote, so sh, fish and tcsh all read it alike.
 */
export function rootCommand(script: string, login: { user: string; hasPassword: boolean }): RootCommand {
  if (script.includes('\0')) throw new RangeError('a script cannot contain a NUL character');
  const mark = randomBytes(8).toString('hex');
  // The braces make the shell parse all of it before it runs any.
  const payload = Buffer.from(`{ set --; ${script}\n\n} #${mark}`);
  // Put together on the host, so that a shell which echoes the line reports no step.
  const report = (step: string): string => `printf %s:%s: ${mark} ${step}`;

  const asRoot = [
    `umask 077; cd /; export PATH=${PATH} LC_ALL=C`,
    report('ready'),
    // A parameter cannot reach the environment. Nothing follows the script until `begin`, so head may read ahead.
    `set -- "$(head -c ${payload.length})"`,
    // A script that was cut short lacks its last word.
    `case $1 in *"#${mark}") ;; *) exit 1;; esac`,
    `${report('begin')}; ${report('begin')} >&2`,
    '(eval "$1")',
    `set -- $?; ${report('end$1')}; ${report('end$1')} >&2`,
  ].join('; ');
  if (login.user === 'root') return { line: `exec /bin/sh -c '${asRoot}'`, payload, mark };

  const elevate = [
    `export PATH="$PATH:${PATH}" LC_ALL=C`,
    '[ "$(id -u)" = 0 ] && exec /bin/sh -c "$1"',
    `${report('sudo')} >&2`,
    `exec sudo ${login.hasPassword ? `-S -p ${mark}":"password:` : '-n'} /bin/sh -c "$1"`,
  ].join('; ');
  return { line: `exec /bin/sh -c '${elevate}' sh '${asRoot}'`, payload, mark };
}
