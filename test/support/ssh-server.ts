import { type ChildProcess, spawn } from 'node:child_process';
import { createHash, generateKeyPairSync } from 'node:crypto';
import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import ssh2, { type AuthContext, type Connection, type ParsedKey, type ServerChannel } from 'ssh2';

export interface SshServerOptions {
  host?: string;
  port?: number;
  hostKeys?: string[];
  /** Private keys whose owners may log in. Tests may add to it later. */
  authorized?: string[];
  password?: string;
  /** Asks for the password by keyboard-interactive instead. */
  interactive?: boolean;
  /** Shell text that runs before each command, as a start-up file does. */
  profile?: string;
  maxSessions?: number;
  forwarding?: boolean;
  /** Hangs up on this many connections first, as a busy sshd does. */
  drop?: number;
}

/** ssh2's generator drops the leading zero of one Ed25519 key in 256, and cannot read that key back. */
export function newKey(type: 'ed25519' | 'ecdsa' | 'rsa' = 'ed25519', comment = ''): string {
  if (type !== 'ed25519') {
    const { privateKey } =
      type === 'rsa'
        ? generateKeyPairSync('rsa', { modulusLength: 2048 })
        : generateKeyPairSync('ec', { namedCurve: 'P-256' });
    return privateKey.export({ type: type === 'rsa' ? 'pkcs1' : 'sec1', format: 'pem' }).toString();
  }
  const key = ssh2.utils.generateKeyPairSync('ed25519', { comment }).private;
  return ssh2.utils.parseKey(key) instanceof Error ? newKey(type, comment) : key;
}

const parse = (key: string) => ssh2.utils.parseKey(key) as ParsedKey;

export function pinOfKey(key: string): string {
  const hash = createHash('sha256').update(parse(key).getPublicSSH()).digest('base64');
  return `${parse(key).type} SHA256:${hash.replace('=', '')}`;
}

/** An SSH server on loopback that runs commands in a real `sh`, as the current user, and forwards only to loopback. */
export async function startSshServer(options: SshServerOptions = {}) {
  const { host = '127.0.0.1', hostKeys = [newKey()], authorized = [], password, profile = '' } = options;
  const seen = { connections: 0, logins: [] as string[], commands: [] as string[] };
  const sockets = new Set<Socket>();
  const children = new Set<ChildProcess>();

  function authenticate(context: AuthContext) {
    const passwordMethod = options.interactive ? 'keyboard-interactive' : 'password';
    const decide = (right: boolean) =>
      right ? context.accept() : context.reject(password ? ['publickey', passwordMethod] : ['publickey']);
    if (context.method === 'none') return decide(false);
    seen.logins.push(context.method);
    if (context.method === 'publickey') {
      const key = authorized.map(parse).find((one) => one.getPublicSSH().equals(context.key.data));
      const { signature, blob, hashAlgo } = context;
      return decide(Boolean(key && (!signature || key.verify(blob!, signature, hashAlgo) === true)));
    }
    if (context.method !== passwordMethod) return decide(false);
    if (context.method === 'password') return decide(context.password === password);
    context.prompt([{ prompt: 'Password: ', echo: false }], ([answer]) => decide(answer === password));
  }

  function run(command: string, channel: ServerChannel, ended: () => void) {
    seen.commands.push(command);
    const child = spawn('/bin/sh', ['-c', `${profile}\n${command}`], { detached: true });
    children.add(child);
    channel.pipe(child.stdin).on('error', () => channel.resume());
    child.stdout.pipe(channel, { end: false });
    child.stderr.pipe(channel.stderr, { end: false });
    channel.on('error', () => undefined).on('close', () => child.stdin.end());
    child.on('close', (status) => {
      children.delete(child);
      ended();
      channel.exit(status ?? 255);
      channel.end();
    });
  }

  function serve(client: Connection) {
    let sessions = 0;
    client.on('error', () => undefined).on('authentication', authenticate);
    client.on('session', (accept, reject) => {
      if (sessions >= (options.maxSessions ?? 10)) return reject();
      sessions++;
      accept().on('exec', (start, _reject, { command }) => run(command, start(), () => sessions--));
    });
    // Without a listener, ssh2 answers that forwarding is prohibited.
    if (options.forwarding === false) return;
    client.on('tcpip', (accept, reject, { destIP, destPort }) => {
      if (destIP !== '127.0.0.1') return reject();
      const onward = track(connect({ host: destIP, port: destPort, noDelay: true })).once('error', reject);
      onward.on('connect', () => {
        const channel = accept();
        onward.off('error', reject).on('close', () => channel.end());
        channel.on('error', () => undefined).on('close', () => onward.destroy());
        onward.pipe(channel).pipe(onward);
      });
    });
  }

  function track(socket: Socket) {
    sockets.add(socket);
    return socket.on('error', () => undefined).on('close', () => sockets.delete(socket));
  }

  const ssh = new ssh2.Server({ hostKeys }, serve);
  const server = createServer({ noDelay: true }, (socket) => {
    if (++seen.connections <= (options.drop ?? 0)) socket.destroy();
    else ssh.injectSocket(track(socket));
  });
  await once(server.listen(options.port ?? 0, host), 'listening');

  const disconnect = () => sockets.forEach((socket) => socket.resetAndDestroy());
  return {
    host,
    port: (server.address() as AddressInfo).port,
    pin: pinOfKey(hostKeys[0]!),
    seen,
    openSockets: () => sockets.size,
    runningCommands: () => children.size,
    disconnect,
    /** The connections that are open now stay so, and never answer again. */
    freeze: () => sockets.forEach((socket) => Object.assign(socket.removeAllListeners('data'), { write: () => true })),
    async stop() {
      disconnect();
      for (const child of children) {
        try {
          process.kill(-child.pid!, 'SIGKILL');
        } catch {
          // It has just ended.
        }
      }
      await new Promise((resolve) => server.close(resolve));
    },
  };
}
