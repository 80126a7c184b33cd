import { once } from 'node:events';
import { connect, createServer, type Socket } from 'node:net';
import { type Client, HttpError } from '../http';
import { every, light, readIfThere, write } from '../system';

/** An agent's way to the API. Its `server` is only a seed: it learns of all servers, and remembers them. */
export class Balancer {
  private readonly seed: string;
  private known: string[] = [];
  private current: string;
  private readonly sockets = new Set<Socket>();

  constructor(
    private readonly serverUrl: string,
    private readonly file: string,
  ) {
    const { hostname, port } = new URL(serverUrl);
    this.seed = this.current = `${hostname}:${port || 443}`;
    const saved = JSON.parse(readIfThere(file) ?? '{}');
    if (saved.ServerURL === serverUrl) this.known = saved.ServerAddresses;
  }

  async listen(port: number): Promise<string> {
    const server = createServer({ noDelay: true }, (local) => {
      const [, host, port] = /^\[?(.*?)\]?:(\d+)$/.exec(this.current)!;
      const remote = connect({ host, port: Number(port), noDelay: true, timeout: 3000 });
      remote.once('connect', () => remote.setTimeout(0)).once('timeout', () => remote.destroy());
      this.sockets.add(local);
      for (const [from, to] of [
        [local, remote],
        [remote, local],
      ] as const) {
        from
          .on('error', () => {})
          .on('close', () => to.destroySoon())
          .pipe(to);
      }
      local.on('close', () => this.sockets.delete(local));
    });
    await once(server.listen(port, '127.0.0.1'), 'listening');
    return `https://127.0.0.1:${port}`;
  }

  /** Makes a call. Unless the server answers it or refuses it, the next server takes over. */
  async attempt<T>(call: () => Promise<T>): Promise<T> {
    try {
      return await call();
    } catch (error) {
      if (!(error instanceof HttpError) || error.status >= 500) this.failOver();
      throw error;
    }
  }

  /** Keeps asking for the list of servers, which is also the health check. A server holds its answer until it changes. */
  follow(supervisor: Client): void {
    const holdMs = light ? 8000 : 1000;
    every(1000, async () => {
      const silence = setTimeout(() => this.hangUp(), holdMs + 4000);
      const path = `/v1-k3s/apiservers?hold=${holdMs}&known=${encodeURIComponent(this.known.join())}`;
      const servers: string[] = await this.attempt(() => supervisor.get(path)).finally(() => clearTimeout(silence));
      if (servers.length === 0 || servers.join() === this.known.join()) return;
      this.known = servers;
      write(this.file, JSON.stringify({ ServerURL: this.serverUrl, ServerAddresses: servers }));
    });
  }

  private failOver(): void {
    const all = [...new Set([this.seed, ...this.known])];
    this.current = all[(all.indexOf(this.current) + 1) % all.length]!;
    this.hangUp();
  }

  private hangUp(): void {
    for (const socket of this.sockets) socket.destroy();
  }
}
