// The CLI with the real app on its embedded host. The node is a port that accepts connections and says nothing, which
// keeps an operation running until the test lets it fail.
import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { createServer as createHttpServer } from 'node:http';
import { createServer, type Socket } from 'node:net';
import { join } from 'node:path';
import { Cli, type RunningCli } from '../support/cli';
import { k3sDocument, save } from './documents';

class SilentNode {
  connections = 0;
  private readonly sockets = new Set<Socket>();
  private readonly server = createServer((socket) => {
    this.connections++;
    this.sockets.add(socket.on('error', () => {}));
  });

  async start(): Promise<number> {
    await once(this.server.listen(0, '127.0.0.1'), 'listening');
    return (this.server.address() as any).port;
  }

  contacted() {
    return once(this.server, 'connection');
  }

  vanish() {
    this.server.close();
    for (const socket of this.sockets) socket.destroy();
  }
}

let cli: Cli;
let node: SilentNode;
let port: number;

beforeEach(async () => {
  cli = new Cli();
  node = new SilentNode();
  port = await node.start();
  save(cli, 'prod.yaml', k3sDocument('prod', port));
});
afterEach(async () => {
  await cli.dispose();
  node.vanish();
});

async function startApply(): Promise<RunningCli & { id: string }> {
  const running = cli.start(['apply', '-f', 'prod.yaml']);
  const [[, id]] = await Promise.all([running.waitFor(/operation (\S+)\n/), node.contacted()]);
  return { ...running, id };
}

async function pausedApply(): Promise<string> {
  const { process, ended, id } = await startApply();
  process.kill('SIGINT');
  expect(await ended).toMatchObject({ code: 130, stderr: expect.stringMatching(/is paused[^]*garboard watch prod/) });
  return id;
}

async function endOf({ ended }: RunningCli) {
  const { code, stdout, stderr } = await ended;
  return { code, stderr, ...JSON.parse(stdout || '{}') };
}

describe("a command's own host", () => {
  it('starts in a private home, and leaves no key behind', async () => {
    expect(await cli.json(['get'])).toEqual({ clusters: [] });
    expect(statSync(cli.home).mode & 0o777).toBe(0o700);
    expect(existsSync(join(cli.home, 'host.json'))).toBe(false);
  });

  it('shows the log line that an unexpected failure points to', async () => {
    await cli.ok(['get']);
    mkdirSync(join(cli.home, 'secrets', 'key'), { recursive: true });
    const { code, stderr } = await cli.run(['plan', '-f', 'prod.yaml']);
    const [, invocation] = /log has the cause, under (invocation [\w-]+)/.exec(stderr) ?? [];
    expect(code).toBe(1);
    expect(stderr).toMatch(new RegExp(`service log: .*${invocation}: EISDIR`));
  });

  it('serves commands that start at the same moment', async () => {
    const lists = await Promise.all([1, 2, 3, 4].map(() => cli.json(['get'])));
    expect(lists).toEqual(Array(4).fill({ clusters: [] }));
  });

  it('keeps an operation paused after Ctrl-C, until the same apply goes on with it', async () => {
    const id = await pausedApply();
    const other = new SilentNode();
    save(cli, 'other.yaml', k3sDocument('other', await other.start()));
    cli.start(['apply', '-f', 'other.yaml']);
    await other.contacted();
    await cli.ok(['get']);
    expect((await cli.run(['snapshot', 'prod'])).stderr).toContain(id);
    expect(node.connections).toBe(1);

    // The host is now the other cluster's command.
    expect((await startApply()).id).toBe(id);
    other.vanish();
  });

  it('finishes a paused apply before a different one', async () => {
    const id = await pausedApply();
    node.vanish();
    save(cli, 'prod.yaml', k3sDocument('prod', port).replace('ubuntu', 'debian'));
    const end = await endOf(cli.start(['apply', '-f', 'prod.yaml', '-o', 'json']));
    expect(end.stderr).toMatch(new RegExp(`First finishing the paused apply prod[^]*${id}[^]*${end.id}`));
    expect(end.id).not.toBe(id);
  });

  it('is taken over by a watcher when its command is killed', async () => {
    const apply = await startApply();
    const watch = cli.start(['watch', 'prod', '-o', 'json']);
    await watch.waitFor(/operation/);
    apply.process.kill('SIGKILL');
    await node.contacted();
    node.vanish();
    expect(await endOf(watch)).toMatchObject({ code: 1, id: apply.id, status: 'failed' });
  });

  it('takes a paused operation to its end on cancel', async () => {
    const id = await pausedApply();
    node.vanish();
    expect(await cli.json(['cancel', 'prod'])).toMatchObject({ id, endedAt: expect.any(String) });
    expect((await cli.run(['cancel', 'prod'])).stderr).toContain('no running operation');
  });

  it('refuses --no-wait, which would pause at once', async () => {
    expect((await cli.run(['apply', '-f', 'prod.yaml', '--no-wait'])).stderr).toMatch(/--no-wait.*garboard serve/);
  });
});

describe('serve', () => {
  it('answers by URL and through its home, refuses a rival, and ends well when told to', async () => {
    const { url, key, process, ended } = await cli.serve();
    expect(statSync(join(cli.home, 'host.json')).mode & 0o777).toBe(0o600);
    const env = { GARBOARD_URL: `${url}/api/`, GARBOARD_API_KEY: key, GARBOARD_HOME: undefined };
    expect(await cli.json(['get'], { env })).toEqual({ clusters: [] });
    expect(await cli.json(['apply', '-f', 'prod.yaml', '--no-wait'])).toMatchObject({ status: 'running' });
    expect((await cli.run(['serve', '--port', '0'])).stderr).toContain(`already has a host, at ${url}`);
    process.kill('SIGTERM');
    expect((await ended).code).toBe(0);
  });

  it('names a port that is taken', async () => {
    expect((await cli.run(['serve', '--port', `${port}`])).stderr).toMatch(/address already in use.*--port/);
  });

  it('resumes what was paused, and does not print a key that it was given', async () => {
    await pausedApply();
    const [{ process, ended }] = await Promise.all([
      cli.serve({ env: { GARBOARD_API_KEY: 'given-key' } }),
      node.contacted(),
    ]);
    process.kill('SIGINT');
    expect(JSON.stringify(await ended)).not.toContain('given-key');
  });

  it('is not mistaken for another program that has its ports after it was killed', async () => {
    const { process, ended } = await cli.serve();
    process.kill('SIGKILL');
    await ended;
    const requests: any[] = [];
    const stranger = createHttpServer((request, response) => {
      requests.push(request.headers.authorization);
      response.end('{}');
    });
    await once(stranger.listen(0, '127.0.0.1'), 'listening');
    const file = join(cli.home, 'host.json');
    writeFileSync(
      file,
      readFileSync(file, 'utf8').replace(/127.0.0.1:\d+/g, `127.0.0.1:${(stranger.address() as any).port}`),
    );
    expect(await cli.json(['get']).finally(() => stranger.close())).toEqual({ clusters: [] });
    expect(requests).toEqual([undefined]);
  });
});
