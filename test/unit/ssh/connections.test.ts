import { execFile } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { type AddressInfo, createServer, type Socket } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { newKey } from '../../support/ssh-server';
import { afterTest, client, failureOf, host, scope, until, userKey } from '../../support/ssh-fixture';

async function tcpServer(serve: (socket: Socket) => void) {
  const server = createServer((socket) => serve(socket.on('error', () => undefined)));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  afterTest(() => server.close());
  return { host: '127.0.0.1', port: (server.address() as AddressInfo).port };
}

/** Nothing listens there. */
async function stoppedHost() {
  const server = await host();
  await server.stop();
  return server;
}

describe('the pool', () => {
  it('reuses the first contact for calls that name its key, within the sessions that sshd allows', async () => {
    const [server, { run }] = [await host({ maxSessions: 2 }), client()];
    const [{ hostKey }] = await Promise.all([run(server.target), run(server.target)]);
    const results = await Promise.all(
      [...Array(14).keys()].map((n) => run({ ...server.target, hostKey }, `echo ${n}`)),
    );
    expect(results.map(({ stdout }) => Number(stdout))).toEqual([...Array(14).keys()]);
    expect(server.seen.connections).toBe(1);
  });

  it('lends no connection to another cluster, credential or pin', async () => {
    const [server, { ssh, run }] = [await host(), client()];
    await run(server.target);
    await ssh.run(server.target, { text: '', timeoutMs: 30_000 }, { ...scope, cluster: 'other' });
    expect(server.seen.connections).toBe(2);
    const privateKey = await scope.secrets.keep(newKey());
    expect(await failureOf(run({ ...server.target, privateKey }))).toMatchObject({ code: 'ssh-refused' });
    const hostKey = (await host()).pin;
    expect(await failureOf(run({ ...server.target, hostKey }))).toMatchObject({ code: 'host-key-changed' });
  });

  it.each(['disconnect', 'freeze'] as const)('replaces a connection after a %s', async (fault) => {
    const [server, { run }] = [await host(), client({ keepaliveMs: 500 })];
    await run(server.target);
    server[fault]();
    expect(await run(server.target)).toMatchObject({ stdout: 'hello\n' });
    expect(server.seen.connections).toBe(2);
  });

  it('closes a connection, and then its bastion, once they are idle and not before', async () => {
    const [server, bastion] = [await host(), await host()];
    const result = await client({ idleMs: 50 }).run({ ...server.target, bastion: bastion.target }, 'sleep 0.3');
    expect(result.exitCode).toBe(0);
    await until(() => server.openSockets() + bastion.openSockets() === 0);
  });

  it('lets the process end with a connection open', async () => {
    const { target } = await host();
    const program = `
      const { createSsh } = require('./activities/ssh/ssh');
      const { memoryScope } = require('./test/support/memory-secret-store');
      const target = ${JSON.stringify({ ...target, privateKey: userKey })};
      createSsh().run(target, { text: 'echo hello', timeoutMs: 600000 }, memoryScope()).then((r) => console.log(r.stdout));`;
    const { stdout } = await promisify(execFile)('node_modules/.bin/tsx', ['-e', program], { timeout: 50_000 });
    expect(stdout.trim()).toBe('hello');
  });
});

describe('connecting', () => {
  it('tries again when a busy sshd hangs up', async () => {
    expect(await client().run((await host({ drop: 3 })).target)).toMatchObject({ exitCode: 0 });
  });

  it('reports a closed port as transient', async () => {
    const failure = await failureOf(client().run((await stoppedHost()).target));
    expect(failure).toMatchObject({ code: 'ssh-unreachable', transient: true });
    expect(failure.cause).toContain('ECONNREFUSED');
  });

  it('gives up on a port that accepts and says nothing', async () => {
    const target = { ...(await host()).target, ...(await tcpServer((socket) => socket.resume())), timeoutMs: 200 };
    const failure = await failureOf(client().run(target));
    expect(failure).toMatchObject({ code: 'ssh-unreachable', cause: 'SSH did not answer within 0.2 s' });
  });

  it('waits, given a timeout, for a new machine to listen and then to get its key', async () => {
    const [{ target, port }, authorized] = [await stoppedHost(), [] as string[]];
    const { run } = client();
    const running = run({ ...target, timeoutMs: 40_000 });
    await failureOf(run(target));
    const server = await host({ port, authorized });
    await until(() => server.seen.logins.length > 0);
    authorized.push(userKey);
    expect(await running).toMatchObject({ exitCode: 0 });
  });
});

describe('a bastion', () => {
  it('has its own settings and pin, and one connection for all its hosts', async () => {
    const bastion = await host({ authorized: [], password: 'jump-password' });
    const password = await scope.secrets.keep('jump-password');
    const via = { host: bastion.host, port: bastion.port, user: 'jump', password };
    const [servers, { run }] = [await Promise.all([...Array(20)].map(() => host())), client()];
    const results = await Promise.all(servers.map(({ target }) => run({ ...target, bastion: via })));
    expect(results).toMatchObject(servers.map(({ pin }) => ({ hostKey: pin, bastionHostKey: bastion.pin })));
    await run({ ...servers[0]!.target, hostKey: servers[0]!.pin, bastion: { ...via, hostKey: bastion.pin } });
    expect([bastion, ...servers].map(({ seen }) => seen.connections)).toEqual(Array(21).fill(1));
  });

  it.each(['disconnect', 'freeze'] as const)('is replaced, with its hosts, after a %s', async (fault) => {
    const [server, bastion, { run }] = [await host(), await host(), client({ keepaliveMs: 500 })];
    const target = { ...server.target, bastion: bastion.target };
    await run(target);
    bastion[fault]();
    expect(await run(target)).toMatchObject({ exitCode: 0 });
    expect(bastion.seen.connections).toBe(2);
  });

  it('is named when its key has changed, it forbids forwarding, or it cannot reach the host', async () => {
    const [server, bastion, closed, { run }] = [
      await host(),
      await host(),
      await host({ forwarding: false }),
      client(),
    ];
    const changed = await failureOf(run({ ...server.target, bastion: { ...bastion.target, hostKey: server.pin } }));
    expect(changed).toMatchObject({ code: 'host-key-changed', facts: { hop: 'bastion', presented: bastion.pin } });
    const forbidden = await failureOf(run({ ...server.target, bastion: closed.target }));
    expect(forbidden).toMatchObject({ code: 'ssh-forwarding', subject: expect.stringMatching(/^bastion /) });
    const lost = await failureOf(run({ ...(await stoppedHost()).target, bastion: bastion.target }));
    expect(lost).toMatchObject({ code: 'ssh-unreachable', cause: expect.stringMatching(/bastion .* cannot connect/) });
  });
});

describe('a tunnel', () => {
  it('carries bytes both ways, also through a bastion', async () => {
    const target = { ...(await host()).target, bastion: (await host()).target };
    const data = randomBytes(5_000_000);
    const echo = await tcpServer((socket) => {
      let echoed = 0;
      socket.on('data', (chunk) => socket[(echoed += chunk.length) < data.length ? 'write' : 'end'](chunk));
    });
    const tunnel = await client().ssh.tunnel(target, echo, scope);
    tunnel.write(data);
    expect((await buffer(tunnel)).equals(data)).toBe(true);
  });

  it('frees its connection when it is destroyed unread', async () => {
    const [server, talker] = [await host(), await tcpServer((socket) => socket.resume().write('unread'))];
    const tunnel = await client({ idleMs: 50 }).ssh.tunnel(server.target, talker, scope);
    await once(tunnel, 'readable');
    expect(tunnel.destroy().destroyed).toBe(true);
    await until(() => server.openSockets() === 0);
  });

  it('reports a closed port as transient', async () => {
    const failure = await failureOf(client().ssh.tunnel((await host()).target, await stoppedHost(), scope));
    expect(failure).toMatchObject({ code: 'ssh-tunnel', transient: true });
  });
});
