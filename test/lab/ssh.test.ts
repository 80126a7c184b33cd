import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { sha256 } from '../../shared/json';
import type { SshTarget } from '../../shared/ssh/target';
import { afterTest, client, failureOf, folder, scope } from '../support/ssh-fixture';
import { type Host, type Lab, output, password, privateKeyFile, startLab, until, users } from './index';

let lab: Lab;
let [host, bastion, hidden]: Host[] = [];
let [key, secretPassword]: string[] = [];

beforeAll(async () => {
  const hardened = `printf '%s\\n' 'MaxSessions 2' 'AllowTcpForwarding no' 'PasswordAuthentication no' \\
    'KbdInteractiveAuthentication yes' >/etc/ssh/sshd_config.d/00-hardened.conf`;
  lab = await startLab({
    hosts: { host: { setup: hardened }, bastion: { network: 'both', sshPort: 2222 }, hidden: { network: 'private' } },
  });
  [host, bastion, hidden] = lab.hosts;
  [key, secretPassword] = await Promise.all([lab.privateKey, password].map((value) => scope.secrets.keep(value)));
}, 300_000);
afterAll(() => lab?.stop());

const at = ({ ip, sshPort }: Host, more: Partial<SshTarget> = {}): SshTarget => ({
  host: ip,
  port: sshPort,
  user: users.sudo,
  privateKey: key,
  ...more,
});
const asRoot = { exitCode: 0, stdout: '0\n', stderr: '' };

async function pinOf(machine: Host, type: 'ed25519' | 'ecdsa' = 'ed25519') {
  const listing = await machine.exec(`ssh-keygen -l -f /etc/ssh/ssh_host_${type}_key.pub`);
  return `${machine.hostKey(type).split(' ')[0]} ${listing.split(' ')[1]}`;
}

describe('a script', () => {
  it.each([users.root, users.sudo, users.sudoWithPassword, users.noisyShell])('runs as root for %s', async (user) => {
    expect(await client().run(at(host, { user, sudoPassword: secretPassword }), 'id -u')).toMatchObject(asRoot);
  });

  it('needs no /tmp and no SFTP, and takes 70 MB of input past a sudo password', async () => {
    await host.exec('mount -t tmpfs -o ro,noexec none /tmp');
    afterTest(() => host.exec('umount /tmp'));
    const input = randomBytes(70_000_000);
    const target = at(host, { user: users.sudoWithPassword, password: secretPassword });
    const { stdout } = await client().run(target, 'sha256sum', { input, timeoutMs: 60_000 });
    expect(stdout).toBe(`${sha256(input)}  -\n`);
  });

  it("leaves no secret in the host's processes, environments or journal", async () => {
    const target = at(host, { user: users.sudoWithPassword, sudoPassword: secretPassword });
    const { stdout } = await client().run(target, 'token=planted-value; ps -e -ww e');
    await host.exec('journalctl --sync');
    const journal = await host.exec('journalctl --all --output cat');
    expect(stdout).toMatch(/sudo -S .*SUDO_USER=guarded/s);
    expect(journal).toMatch(/guarded : .*COMMAND=/);
    for (const secret of ['planted-value', password]) expect(stdout + journal).not.toContain(secret);
  });

  it('shares one connection with others, and their shells, however few sessions sshd allows', async () => {
    const [before, { run }] = [await host.sshUse(), client()];
    const results = await Promise.all([...Array(12)].map(() => run(at(host), 'id -u')));
    expect(results).toMatchObject(Array(12).fill(asRoot));
    const { connections, sessions } = await host.sshUse();
    expect(connections).toBe(before.connections + 1);
    expect(sessions).toBeLessThan(before.sessions + 12);
  });

  it('ends in a transient error when its host falls silent, and the next one connects anew', async () => {
    const { run } = client({ keepaliveMs: 1000 });
    const running = failureOf(run(at(host), 'touch /run/started; sleep 600', { timeoutMs: 600_000 }));
    await until('the script to start', () => host.exec('ls /run/started'));
    await host.partition();
    const failure = await running.finally(() => host.reconnect());
    expect(failure).toMatchObject({ code: 'ssh-unreachable', transient: true });
    expect(await run(at(host), 'id -u')).toMatchObject(asRoot);
  });
});

describe('sudo', () => {
  it.each([
    ['sudo needs a password', users.sudoWithPassword, undefined],
    ['sudo refused the password', users.sudoWithPassword, 'not-the-password'],
    ['sudo does not let this user run a shell as root', users.noSudo, password],
  ])('fails for good when %s', async (cause, user, given) => {
    const target = at(host, { user, sudoPassword: given && (await scope.secrets.keep(given)) });
    expect(await failureOf(client().run(target))).toMatchObject({ code: 'sudo', cause, transient: false });
  });

  it('is named when it is missing, and root does without it', async () => {
    await host.exec('mv /usr/bin/sudo /root/');
    afterTest(() => host.exec('mv /root/sudo /usr/bin/'));
    expect(await failureOf(client().run(at(host)))).toMatchObject({ code: 'sudo', cause: 'sudo is not installed' });
    expect(await client().run(at(host, { user: users.root }), 'id -u')).toMatchObject(asRoot);
  });
});

describe('a login', () => {
  it.each(['ed25519', 'ecdsa', 'rsa'])('takes a locked %s key once the host knows it', async (type) => {
    const file = `${folder()}/key`;
    await output('ssh-keygen', ['-q', '-a', '2', '-t', type, '-N', 'open sesame', '-f', file]);
    const privateKey = await scope.secrets.keep(await output('cat', [file]));
    const target = at(host, { privateKey, passphrase: await scope.secrets.keep('open sesame') });
    expect(await failureOf(client().run(target))).toMatchObject({ cause: 'the server refused the private key' });
    await host.exec(`cat >>~${users.sudo}/.ssh/authorized_keys`, await output('cat', [`${file}.pub`]));
    expect(await client().run(target, 'id -u')).toMatchObject(asRoot);
  });

  it.each([
    ['password', () => bastion],
    ['keyboard-interactive', () => host],
  ])('by %s also serves sudo', async (_method, machine) => {
    const target = at(machine(), { user: users.sudoWithPassword, privateKey: undefined, password: secretPassword });
    expect(await client().run(target, 'id -u')).toMatchObject(asRoot);
  });

  it('needs only the agent, which is named when its keys use up the tries', async () => {
    const files = folder();
    const agentSocket = `${files}/agent`;
    const agent = spawn('ssh-agent', ['-D', '-a', agentSocket]);
    afterTest(() => agent.kill());
    await once(agent.stdout, 'data');
    const add = `for n in 1 2 3 4 5 6 7; do ssh-keygen -q -t ed25519 -N '' -f "$1/$n"; done; ssh-add -q "$1"/? "$2"`;
    await output('sh', ['-c', add, 'sh', files, privateKeyFile], { env: { SSH_AUTH_SOCK: agentSocket } });
    const [{ run }, target] = [client({ agentSocket }), at(bastion, { privateKey: undefined })];
    const failure = await failureOf(run(target));
    expect(failure).toMatchObject({ code: 'ssh-refused', remedy: expect.stringContaining('agent_identity') });
    expect(await run({ ...target, agentIdentity: 'lab' }, 'id -u')).toMatchObject(asRoot);
  });

  it('works over IPv6', async () => {
    expect(await client().run(at(host, { host: host.ipv6 }), 'id -u')).toMatchObject(asRoot);
  });
});

describe('a host key', () => {
  it('is reported as ssh-keygen prints it, and can be pinned in any type or by fingerprint alone', async () => {
    expect(await client().run(at(host))).toMatchObject({ hostKey: await pinOf(host) });
    const hostKey = await pinOf(host, 'ecdsa');
    for (const given of [hostKey, hostKey.split(' ')[1]]) {
      expect(await client().run(at(host, { hostKey: given }))).toMatchObject({ hostKey });
    }
  });

  it('that has changed is told no user name', async () => {
    const other = await pinOf(bastion);
    for (const hostKey of [other, other.split(' ')[1]]) {
      const failure = await failureOf(client().run(at(host, { user: 'never-named', hostKey })));
      expect(failure).toMatchObject({ code: 'host-key-changed', facts: { presented: await pinOf(host) } });
    }
    expect(await host.exec('journalctl --sync; journalctl --identifier sshd')).not.toContain('never-named');
  });
});

describe('a bastion', () => {
  const jump = () => at(bastion, { user: users.noSudo, privateKey: undefined, password: secretPassword });

  it('has its own port, user, credential and key, and each host behind it has its own key', async () => {
    const { run } = client();
    expect(await failureOf(run(at(hidden)))).toMatchObject({ code: 'ssh-unreachable' });
    for (const machine of [hidden, host]) {
      const keys = { hostKey: await pinOf(machine), bastionHostKey: await pinOf(bastion) };
      expect(await run(at(machine, { bastion: jump() }), 'id -u')).toMatchObject({ ...asRoot, ...keys });
    }
  });

  it("carries 30 logins over one connection, under sshd's default limits", async () => {
    const addresses = [...Array(30).keys()].map((index) => `10.78.0.${200 + index}`);
    await hidden.exec('ip -batch -', addresses.map((ip) => `address add ${ip}/24 dev eth0\n`).join(''));
    const [before, { run }] = [await bastion.sshUse(), client()];
    const results = await Promise.all(addresses.map((ip) => run(at(hidden, { host: ip, bastion: jump() }), 'id -u')));
    expect(results).toMatchObject(Array(30).fill(asRoot));
    expect(await bastion.sshUse()).toEqual({ ...before, connections: before.connections + 1 });
  });

  it('that forbids forwarding says so', async () => {
    const failure = await failureOf(client().run(at(hidden, { bastion: at(host) })));
    expect(failure).toMatchObject({ code: 'ssh-forwarding', transient: false });
  });

  it("leads a tunnel to a hidden host's loopback", async () => {
    const tunnel = await client().ssh.tunnel(at(hidden, { bastion: jump() }), { host: '127.0.0.1', port: 22 }, scope);
    expect(String(await once(tunnel, 'data'))).toMatch(/^SSH-2.0-OpenSSH/);
  });
});
