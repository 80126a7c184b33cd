import { randomBytes } from 'node:crypto';

const PATH = '/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/opt/bin:/run/current-system/sw/bin';

export interface RootCommand {
  /** For the login shell. It holds nothing of any script. */
  line: string;
  /** The host reports each step as `<mark>:<step>:`. */
  mark: string;
}

/**
 * A root shell that runs one script after another. Its steps are `sudo`, `password` for each prompt, and then `ready`,
 * `begin` and `end<status>` for each script. After a script, a line break makes it `ready` again.
 * The line has no backslash, `!`, newline or nested single quote, so sh, fish and tcsh all read it alike.
 */
export function rootCommand(login: { user: string; hasPassword: boolean }): RootCommand {
  const mark = randomBytes(8).toString('hex');
  // Put together on the host, so that a shell which echoes the line reports no step.
  const report = (step: string): string => `printf %s:%s: ${mark} ${step}`;

  const forEachScript = [
    report('ready'),
    'read -r script_bytes script_is_last || exit',
    // A parameter cannot reach the environment. Nothing follows the script until `begin`, so head may read ahead.
    'set -- "$(head -c "$script_bytes")"',
    // A script that was cut short lacks its last word.
    `case $1 in *"#${mark}") ;; *) exit 1;; esac`,
    `${report('begin')}; ${report('begin')} >&2`,
    '(eval "$1")',
    `set -- $?; ${report('end$1')}; ${report('end$1')} >&2`,
    '[ "$script_is_last" = false ] && read -r script_bytes || exit',
  ].join('; ');
  const asRoot = `umask 077; cd /; export PATH=${PATH} LC_ALL=C; while :; do ${forEachScript}; done`;
  if (login.user === 'root') return { line: `exec /bin/sh -c '${asRoot}'`, mark };

  const elevate = [
    `export PATH="$PATH:${PATH}" LC_ALL=C`,
    '[ "$(id -u)" = 0 ] && exec /bin/sh -c "$1"',
    `${report('sudo')} >&2`,
    `exec sudo ${login.hasPassword ? `-S -p ${mark}":"password:` : '-n'} /bin/sh -c "$1"`,
  ].join('; ');
  return { line: `exec /bin/sh -c '${elevate}' sh '${asRoot}'`, mark };
}

/** What to send once the host says `ready`. A script with input gets the rest of the stream, and so is the last. */
export function payloadOf(script: string, mark: string, hasInput: boolean): Buffer {
  if (script.includes('\0')) throw new RangeError('a script cannot contain a NUL character');
  // The braces make the shell parse all of it before it runs any.
  const text = `{ set --; ${script}\n\n} ${hasInput ? '' : '</dev/null'} #${mark}`;
  return Buffer.from(`${Buffer.byteLength(text)} ${hasInput}\n${text}`);
}
