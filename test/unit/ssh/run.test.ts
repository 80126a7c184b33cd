import { spawnSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import fc from 'fast-check';
import { MarkedOutput } from '../../../activities/ssh/marked-output';
import { payloadOf, rootCommand } from '../../../activities/ssh/root-command';
import { quote } from '../../../shared/shell';
import { client, failureOf, folder, host, scope, until } from '../../support/ssh-fixture';

describe('a script', () => {
  it('gives its exit code and exact output, without the noise of the login shell, in one command', async () => {
    const server = await host({ profile: 'echo welcome; printf motd >&2; set -x' });
    const result = await client().run(server.target, `printf 'é\\n\\nout'; printf err >&2; exit 3`);
    expect(result).toEqual({ exitCode: 3, stdout: 'é\n\nout', stderr: 'err', hostKey: server.pin });
    expect(server.seen.commands).toHaveLength(1);
  });

  it("runs in the last one's shell, and inherits nothing from it", async () => {
    const [server, { run }] = [await host(), client()];
    await run(server.target, 'left=over; cd /tmp; umask 0; trap "echo bye" EXIT; cat; echo err >&2; exit 3');
    const next = await run(server.target, 'echo "${left:-unset} $PWD $(umask)"');
    expect(next).toMatchObject({ exitCode: 0, stdout: 'unset / 0077\n', stderr: '' });
    expect(server.seen.commands).toHaveLength(1);
  });

  it('gets a new shell when the last one has been killed', async () => {
    const [server, { run }] = [await host(), client()];
    process.kill(Number((await run(server.target, 'echo $$')).stdout), 'SIGKILL');
    expect(await run(server.target, 'echo ran')).toMatchObject({ stdout: 'ran\n' });
    expect(server.seen).toMatchObject({ connections: 1, commands: { length: 2 } });
  });

  it('has a private umask, the C locale, a known PATH and no arguments', async () => {
    const { target } = await host({ profile: 'umask 0; export LC_ALL=C.UTF-8 PATH=/nowhere' });
    const { stdout } = await client().run(target, 'umask; echo $LC_ALL $# $PATH');
    expect(stdout).toMatch(/^0077\nC 0 \/usr\/local\/sbin:\/usr\/local\/bin:/);
  });

  it('is on no command line and in no environment', async () => {
    const server = await host();
    const { stdout } = await client().run(server.target, 'token=planted-value; env');
    expect(stdout).toContain('LC_ALL=C');
    expect(stdout + server.seen.commands.join()).not.toContain('planted-value');
  });

  it('reads binary input, or nothing, from its own standard input', async () => {
    const [{ target }, { run }, file] = [await host(), client(), `${folder()}/input`];
    const input = new Uint8Array(randomBytes(9_000_000));
    expect(await run(target, `cat > ${quote(file)}; echo done`, { input })).toMatchObject({ stdout: 'done\n' });
    expect(readFileSync(file).equals(input)).toBe(true);
    expect(await run(target, 'cat; echo empty')).toMatchObject({ stdout: 'empty\n' });
    expect(await run(target, 'exit 4', { input })).toMatchObject({ exitCode: 4 });
  });

  it('returns although a daemon that it started holds its output open', async () => {
    const { target } = await host();
    expect(await client().run(target, 'sleep 600 & echo started')).toMatchObject({ stdout: 'started\n' });
  });

  it('does not run in part when it is cut short at any byte', () => {
    const { line, mark } = rootCommand({ user: 'root', hasPassword: false });
    const payload = payloadOf('echo ran', mark, false);
    const ran = (length: number) =>
      spawnSync('/bin/sh', ['-c', line], { input: payload.subarray(0, length) }).stdout.includes('ran');
    expect([...payload.keys()].filter(ran)).toEqual([]);
    expect(ran(payload.length)).toBe(true);
  });

  it('does not run in part when it has a syntax error', async () => {
    const result = await client().run((await host()).target, 'echo ran\nif');
    expect(result).toMatchObject({ stdout: '', stderr: expect.stringMatching(/syntax/i) });
  });

  it('fails for good on a host that prints without end', async () => {
    const { target } = await host({ profile: 'yes' });
    expect(await failureOf(client().run(target))).toMatchObject({ code: 'ssh-output', transient: false });
  });

  it('fails at its deadline, and the next one runs', async () => {
    const [{ target }, { run }] = [await host({ maxSessions: 1 }), client()];
    const failure = await failureOf(run(target, 'sleep 600', { timeoutMs: 200 }));
    expect(failure).toMatchObject({ code: 'ssh-timeout', transient: true });
    expect(await run(target)).toMatchObject({ exitCode: 0 });
  });

  it.each(['disconnect', 'freeze'] as const)('fails, and is not run again, after a %s', async (fault) => {
    const [server, started] = [await host(), `${folder()}/started`];
    const running = client({ keepaliveMs: 400 }).run(server.target, `echo >> ${quote(started)}; sleep 600`);
    await until(() => existsSync(started));
    server[fault]();
    expect(await failureOf(running)).toMatchObject({ code: 'ssh-unreachable', transient: true });
    expect(readFileSync(started, 'utf8')).toBe('\n');
  });

  it('outlasts the keepalives while it is quiet', async () => {
    const { target } = await host();
    expect(await client({ keepaliveMs: 300 }).run(target, 'sleep 2.5')).toMatchObject({ exitCode: 0 });
  });

  it('shows what a login shell says when it runs no commands', async () => {
    const { target } = await host({ profile: 'echo "Please login as the user ubuntu"; exit 142' });
    const failure = await failureOf(client().run(target));
    expect(failure).toMatchObject({ code: 'ssh-refused', log: ['Please login as the user ubuntu'] });
  });
});

describe('sudo', () => {
  /** A user who is not root, and a sudo that reads its password as the real one does. The lab has the real one. */
  async function sudoHost(password?: string) {
    const bin = folder();
    const sudo = `
      if [ "$1" = -n ]; then shift; prompt=; else prompt=$3; shift 3; fi
      until [ "$given" = ${quote(password ?? '')} ]; do
        [ "$prompt" ] || { echo 'sudo: a password is required' >&2; exit 1; }
        printf %s "$prompt" >&2; IFS= read -r given || exit 1; echo >> ${quote(bin)}/tries
      done
      exec "$@"`;
    writeFileSync(`${bin}/id`, '#!/bin/sh\necho 1000', { mode: 0o755 });
    writeFileSync(`${bin}/sudo`, `#!/bin/sh\n${sudo}`, { mode: 0o755 });
    const server = await host({ profile: `PATH=${quote(bin)}` });
    const as = async (given?: string) => ({
      ...server.target,
      user: 'ubuntu',
      sudoPassword: given && (await scope.secrets.keep(given)),
    });
    return { as, seen: server.seen, tries: () => readFileSync(`${bin}/tries`, 'utf8').length };
  }

  it.each([
    ['asks for it', `it's "$a" \\ secret `],
    ['does not', undefined],
  ])('keeps the password from the script and the command line when sudo %s', async (_case, wanted) => {
    const { as, seen } = await sudoHost(wanted);
    const result = await client().run(await as(`it's "$a" \\ secret \n`), 'cat', { input: Buffer.from('input') });
    expect(result).toMatchObject({ stdout: 'input', stderr: '' });
    expect(seen.commands.join()).not.toContain('secret');
  });

  it('tries a wrong password once', async () => {
    const { as, tries } = await sudoHost('right');
    const failure = await failureOf(client().run(await as('wrong')));
    expect(failure).toMatchObject({ code: 'sudo', cause: 'sudo refused the password', transient: false });
    expect(tries()).toBe(1);
  });

  it('does not let a wrong password use the shell that a right one opened', async () => {
    const [{ as }, { run }] = [await sudoHost('right'), client()];
    await run(await as('right'));
    expect(await failureOf(run(await as('wrong')))).toMatchObject({ cause: 'sudo refused the password' });
  });

  it('says that a password is needed', async () => {
    const { as } = await sudoHost('right');
    expect(await failureOf(client().run(await as()))).toMatchObject({ code: 'sudo', cause: 'sudo needs a password' });
  });
});

it('finds the markers however the output is split', () => {
  const text = fc.string({ unit: 'binary', maxLength: 120 });
  const property = fc.property(text, text, fc.integer({ min: 1, max: 90 }), (noise, body, size) => {
    const steps: string[][] = [];
    const output = new MarkedOutput('0123456789abcdef', (...step) => steps.push(step));
    const all = `${noise}0123456789abcdef:begin:${body}0123456789abcdef:end127:${noise}`;
    for (let at = 0; at < all.length; at += size) output.add(all.slice(at, at + size));
    expect(steps).toEqual([
      ['begin', noise],
      ['end127', body],
    ]);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});
