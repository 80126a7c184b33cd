// `start:func` and `deploy`, with scripts that record their calls in place of Microsoft's programs.
import { spawnSync } from 'node:child_process';
import { existsSync, mkdtempSync, readFileSync, rmSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import manifest from '../../package.json';

let folder: string;
beforeEach(() => {
  folder = mkdtempSync(join(tmpdir(), 'garboard scripts-'));
  symlinkSync('/bin/sh', join(folder, 'sh'));
});
afterEach(() => rmSync(folder, { recursive: true }));

const program = (name: string, body: string) =>
  writeFileSync(join(folder, name), `#!/bin/sh\nPATH=/usr/bin:/bin\necho "${name} $*" >>"$HOME/calls"\n${body}\n`, {
    mode: 0o755,
  });
const read = (file: string) => readFileSync(join(folder, file), 'utf8');
const run = (script: string, args: string[] = [], env = {}) =>
  spawnSync(process.execPath, [`scripts/${script}.js`, ...args], {
    env: { PATH: folder, HOME: folder, ...env },
    encoding: 'utf8',
  });

test('the npm package depends only on what cannot be bundled', () => {
  expect(Object.keys(manifest.dependencies)).toEqual(['@cdktn/hcl2json', 'libsql']);
});

describe('start:func', () => {
  const listening = 'for it in Blob Queue Table; do echo "Azurite $it service is successfully listening"; done';

  test('says how to get what is missing', () => {
    const { status, stderr } = run('start-func');
    expect([status, stderr]).toEqual([1, expect.stringMatching(/azure-functions-core-tools@4\n.*--global azurite/)]);
  });

  test("starts the host on a copy of the app, with a key that lasts and never with the CLI's home", () => {
    program('azurite', `${listening}; exec sleep 60`);
    program('func', 'test -f host.json && test -f dist/app/index.cjs && test -z "$GARBOARD_HOME"');
    const [first, second] = [1, 2].map(() => run('start-func', ['--port', '7000'], { GARBOARD_HOME: '/of/the/cli' }));
    const settings = '.local/state/garboard-func/app/local.settings.json';
    const { GARBOARD_API_KEY: key } = JSON.parse(read(settings)).Values;
    expect(key).toHaveLength(43);
    expect([first.status, first.stdout]).toEqual([0, `GARBOARD_URL=http://127.0.0.1:7000\nGARBOARD_API_KEY=${key}\n`]);
    expect(second.stdout).toBe(first.stdout);
    expect(statSync(join(folder, settings)).mode & 0o777).toBe(0o600);
    expect(read('calls')).toMatch(/^azurite --location .*\nfunc start --port 7000\n/);
  });

  test("does not start the host on another Azurite's storage", () => {
    program('azurite', 'echo "listen EADDRINUSE" >&2');
    program('func', '');
    expect(run('start-func').stderr).toMatch(/Azurite did not start/);
    expect(read('calls')).not.toMatch(/^func/m);
  });
});

describe('deploy', () => {
  const az = (groupExists: boolean, apps: object[]) =>
    program(
      'az',
      `case "$1 $2" in
        'group exists') echo ${groupExists} ;;
        'functionapp list') echo '${JSON.stringify(apps)}' ;;
        'deployment group')
          for word; do case $word in apiKey=@*) cp "\${word#*@}" "$HOME/key" ;; esac; done
          echo '{"properties":{"outputs":{"appName":{"value":"app"},"url":{"value":"https://app.example"}}}}' ;;
      esac`,
    );
  const deployed = [{ tags: { garboard: 'service' } }];

  test('makes the group, the resources and a key, which no command line shows, and then sends the code', () => {
    az(false, []);
    const { stdout } = run('deploy', ['ops', '--location', 'westeurope']);
    expect(stdout).toBe(`GARBOARD_API_KEY=${read('key')}\nGARBOARD_URL=https://app.example\n`);
    expect(read('calls')).toMatch(
      /group create --name ops --location westeurope[^]*main\.bicep[^]*config-zip.* --name app /,
    );
    expect(read('calls')).not.toContain(read('key'));
  });

  test('keeps the key of a service that exists, unless told to replace it', () => {
    az(true, deployed);
    expect(run('deploy', ['ops']).stdout).toBe('GARBOARD_URL=https://app.example\n');
    expect(existsSync(join(folder, 'key'))).toBe(false);
    expect(run('deploy', ['ops', '--new-key']).stdout).toContain(read('key'));
  });

  test('makes no group of a misspelt name', () => {
    az(false, []);
    expect(run('deploy', ['osp']).stderr).toMatch(/no resource group osp\. Give --location/);
  });
});
