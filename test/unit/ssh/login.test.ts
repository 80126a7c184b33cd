import { execFileSync, spawn } from 'node:child_process';
import { createPrivateKey } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { newKey, pinOfKey } from '../../support/ssh-server';
import { afterTest, client, failureOf, folder, host, scope, userKey } from '../../support/ssh-fixture';

const keep = (value: string) => scope.secrets.keep(value);
const PASSPHRASE = 'correct hörse';

/** The same key in the clear, and locked as ssh-keygen locks it. */
function lockedKey(...options: string[]) {
  const file = `${folder()}/key`;
  execFileSync('ssh-keygen', ['-q', '-N', '', '-f', file, ...options]);
  const clear = readFileSync(file, 'utf8');
  execFileSync('ssh-keygen', ['-p', '-a', '2', '-P', '', '-N', PASSPHRASE, '-f', file, ...options]);
  return { clear, locked: readFileSync(file, 'utf8'), publicKey: readFileSync(`${file}.pub`, 'utf8') };
}

async function agentHolding(keys: string[]) {
  const agentSocket = `${folder()}/agent`;
  const agent = spawn('ssh-agent', ['-D', '-a', agentSocket]);
  afterTest(() => agent.kill());
  await once(agent.stdout, 'data');
  const env = { PATH: process.env.PATH, SSH_AUTH_SOCK: agentSocket };
  for (const input of keys) execFileSync('ssh-add', ['-q', '-'], { input, env });
  return { agentSocket };
}

describe('a private key', () => {
  const pkcs8 = (key: string) => createPrivateKey(key).export({ type: 'pkcs8', format: 'pem' }).toString();

  it.each([
    ['RSA', 'rsa', (key: string) => key],
    ['ECDSA', 'ecdsa', (key: string) => key],
    ['RSA in PKCS#8', 'rsa', pkcs8],
    ['ECDSA in PKCS#8', 'ecdsa', pkcs8],
    ['Ed25519 as Notepad saves it', 'ed25519', (key: string) => `\uFEFF${key.trim().replaceAll('\n', '\r\n')}`],
  ] as const)('logs in: %s', async (_name, type, save) => {
    const key = newKey(type);
    const { target } = await host({ authorized: [key] });
    expect(await client().run({ ...target, privateKey: await keep(save(key)) })).toMatchObject({ exitCode: 0 });
  });

  it.each([['-t ed25519'], ['-t ecdsa -m PEM']])('tells a wrong passphrase from a refusal: %s', async (options) => {
    const { clear, locked } = lockedKey(...options.split(' '));
    const [server, other, { run }] = [await host({ authorized: [clear] }), await host(), client()];
    const [privateKey, passphrase] = [await keep(locked), await keep(`${PASSPHRASE}\n`)];

    const missing = await failureOf(run({ ...server.target, privateKey }));
    expect(missing).toMatchObject({ code: 'ssh-credential', cause: 'the private key is encrypted' });
    const wrong = await failureOf(
      run({ ...server.target, privateKey, passphrase: await keep('wrong'), timeoutMs: 600_000 }),
    );
    expect(wrong).toMatchObject({ code: 'ssh-credential', cause: 'the passphrase does not unlock the private key' });
    expect(server.seen.connections).toBe(0);
    const refused = await failureOf(run({ ...other.target, privateKey, passphrase }));
    expect(refused).toMatchObject({
      code: 'ssh-refused',
      cause: 'the server refused the private key',
      transient: false,
    });
    expect(other.seen.connections).toBe(1);
    expect(await run({ ...server.target, privateKey, passphrase })).toMatchObject({ exitCode: 0 });
  });

  it('is refused, with the cause, if it is a public key, a path or cut short', async () => {
    const [{ target }, { run }] = [await host(), client()];
    const causeOf = async (key: string) => (await failureOf(run({ ...target, privateKey: await keep(key) }))).cause;
    expect(await causeOf(lockedKey('-t', 'ed25519').publicKey)).toBe('the private key is a public key');
    expect(await causeOf('~/.ssh/id_ed25519')).toContain('cannot be read');
    expect(await causeOf(userKey.split('\n').toSpliced(2, 3).join('\n'))).toContain('cannot be read');
  });
});

describe('a password', () => {
  it.each([false, true])('logs in, and is refused if wrong (keyboard-interactive: %s)', async (interactive) => {
    const [{ target }, { run }] = [await host({ password: 'pass wörd', interactive }), client()];
    const given = async (password: string) => ({ ...target, privateKey: undefined, password: await keep(password) });
    expect(await run(await given('pass wörd'))).toMatchObject({ exitCode: 0 });
    expect(await run(await given('pass wörd\r\n'))).toMatchObject({ exitCode: 0 });
    expect(await failureOf(run(await given('wrong')))).toMatchObject({ cause: 'the server refused the password' });
  });

  it('is not sent to a server that takes only keys', async () => {
    const { target, seen } = await host();
    const failure = await failureOf(client().run({ ...target, privateKey: undefined, password: await keep('unsent') }));
    expect(failure).toMatchObject({ code: 'ssh-refused', remedy: expect.stringContaining('takes: publickey') });
    expect(seen.logins).toEqual([]);
  });
});

describe('the agent', () => {
  it('is enough alone, and offers the named identity first', async () => {
    const wanted = newKey('ed25519', 'deploy key');
    const agent = await agentHolding([newKey(), newKey(), wanted]);
    for (const agentIdentity of [undefined, 'deploy key', pinOfKey(wanted)]) {
      const { target, seen } = await host({ authorized: [wanted] });
      await client(agent).run({ ...target, privateKey: undefined, agentIdentity });
      // The key that fits is first offered and then proven.
      expect(seen.logins).toHaveLength(agentIdentity ? 2 : 4);
    }
  });

  it('is named as the cause when it is all there is', async () => {
    const target = { ...(await host()).target, privateKey: undefined };
    const causeOf = async (options: object, more = {}) =>
      (await failureOf(client(options).run({ ...target, ...more }))).cause;
    expect(await causeOf({})).toContain('there is no SSH agent');
    expect(await causeOf({ agentSocket: `${folder()}/gone` })).toContain('does not answer');
    expect(await causeOf(await agentHolding([]))).toContain('holds no');
    expect(await causeOf(await agentHolding([userKey]), { agent: false })).toContain('turned off');
  });

  it('is no obstacle to a key when it is gone', async () => {
    const result = await client({ agentSocket: `${folder()}/gone` }).run((await host()).target);
    expect(result.exitCode).toBe(0);
  });
});

describe('a host key', () => {
  it('of any type can be the pinned one', async () => {
    const hostKeys = [newKey('ed25519'), newKey('ecdsa'), newKey('rsa')];
    const [{ target }, { run }] = [await host({ hostKeys }), client()];
    for (const hostKey of hostKeys.map(pinOfKey)) expect(await run({ ...target, hostKey })).toMatchObject({ hostKey });
  });

  it('is found by a bare fingerprint, or reported as changed once every type is tried', async () => {
    const hostKeys = [newKey('ed25519'), newKey('rsa')];
    const [{ target, pin, seen }, { run }] = [await host({ hostKeys }), client()];
    const bare = (key: string) => ({ ...target, hostKey: pinOfKey(key).split(' ')[1] });
    expect(await failureOf(run(bare(newKey())))).toMatchObject({ code: 'host-key-changed', facts: { presented: pin } });
    expect(seen.logins).toEqual([]);
    expect(await run(bare(hostKeys[1]))).toMatchObject({ hostKey: pinOfKey(hostKeys[1]) });
  });

  it.each(['ed25519', 'ecdsa'] as const)('that is not the pinned %s key gets no credential', async (type) => {
    const [server, hostKey] = [await host({ password: 'unsent' }), pinOfKey(newKey(type))];
    const target = { ...server.target, password: await keep('unsent'), hostKey, timeoutMs: 600_000 };
    const failure = await failureOf(client().run(target));
    expect(failure).toMatchObject({ code: 'host-key-changed', transient: false });
    expect(failure.facts).toEqual({ presented: server.pin, hop: 'host' });
    expect(failure.cause).toContain(`expected ${hostKey}, but it presented ${server.pin}`);
    expect(server.seen.logins).toEqual([]);
  });
});
