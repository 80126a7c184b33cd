import { type ChildProcess, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { closeSync, existsSync, mkdirSync, openSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { isIPv6 } from 'node:net';
import { quote } from 'shlex';
import { type Addresses, addressesOf, type Addressing, hostSide, labSide, mirrorAddress } from './addresses';
import { childOf, type Result, run, until } from './process';

export interface HostOptions extends Addressing {
  /** Default: its name in the lab. */
  hostname?: string;
  sshPort?: number;
  /** One more user, whose sudo needs no password, and who accepts only `authorizedKeys`. */
  user?: string;
  authorizedKeys?: string[];
  /** Shell commands that run as root at the first boot, before systemd. */
  setup?: string;
  /** The stand-in on this host runs no pods. */
  light?: boolean;
}

const path = '/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin';

function claimSlot(): number {
  for (let slot = 11; slot < 255; slot++) {
    if (mkdirSync(`/run/lab/hosts/${slot}`, { recursive: true })) return slot;
  }
  throw new Error('The lab holds at most 244 hosts.');
}

/** A machine with its own disk, network and processes, running systemd and sshd. */
export class Host {
  readonly ip: string;
  readonly ipv6: string;
  readonly privateIp?: string;
  readonly sshPort: number;
  private readonly slot = claimSlot();
  private readonly folder = `/run/lab/hosts/${this.slot}`;
  private readonly addresses: Addresses;
  private power?: { process: ChildProcess; link: string; ended: Promise<unknown> };

  constructor(
    readonly name: string,
    private readonly options: HostOptions = {},
  ) {
    this.addresses = addressesOf(this.slot, options);
    this.ip = this.addresses.ip;
    this.ipv6 = this.addresses.ipv6;
    this.privateIp = this.addresses.privateIp;
    this.sshPort = options.sshPort ?? 22;
  }

  get isOn(): boolean {
    return this.power !== undefined;
  }

  /** Its public host key, as `TYPE BASE64`. */
  hostKey(type: 'ed25519' | 'ecdsa' = 'ed25519'): string {
    const line = readFileSync(`${this.folder}/disk/upper/etc/ssh/ssh_host_${type}_key.pub`, 'utf8');
    return line.trim().split(' ').slice(0, 2).join(' ');
  }

  /** Runs a shell script as root, without SSH, whatever its exit code. */
  run(script: string, input?: string | Buffer): Promise<Result> {
    const namespaces = ['--target', String(this.init()), '--mount', '--net', '--uts', '--ipc', '--pid'];
    return run('nsenter', [...namespaces, '/usr/bin/env', '-i', `PATH=${path}`, 'HOME=/root', 'sh', '-c', script], {
      input,
    });
  }

  /** Runs a shell script as root, without SSH, and gives what it printed. Throws if it fails. */
  async exec(script: string, input?: string | Buffer): Promise<string> {
    const { code, stdout, stderr } = await this.run(script, input);
    if (code !== 0) throw new Error(`${this.name}: \`${script}\` exited with ${code}: ${stderr || stdout}`);
    return stdout;
  }

  async writeFile(file: string, content: string | Buffer, mode = '600'): Promise<void> {
    await this.exec(`cat | install -D -m ${mode} /proc/self/fd/0 ${quote(file)}`, content);
  }

  /** What a unit has logged since the host was powered on. */
  journal(unit: string): Promise<string> {
    return this.exec(`journalctl --quiet --output cat --unit ${quote(unit)}`);
  }

  /** Logins and commands that sshd has logged since the host was powered on. */
  async sshUse(): Promise<{ connections: number; sessions: number }> {
    const log = await this.exec('journalctl --sync && journalctl --quiet --output cat --identifier sshd');
    const count = (pattern: RegExp): number => log.match(pattern)?.length ?? 0;
    return { connections: count(/^Accepted \S+ for /gm), sessions: count(/^Starting session: /gm) };
  }

  /** The command line of each process. */
  async processes(): Promise<string[]> {
    return (await this.exec('exec ps -e -ww -o args=')).trim().split('\n');
  }

  /** Whether one of its processes listens on a TCP port. */
  listensOn(port: number): boolean {
    const listening = new RegExp(`:${port.toString(16).padStart(4, '0')} 0+:0000 0A `, 'i');
    return ['tcp', 'tcp6'].some((table) => listening.test(readFileSync(`/proc/${this.init()}/net/${table}`, 'utf8')));
  }

  /** Boots it, and returns once sshd listens. */
  async powerOn(): Promise<void> {
    if (this.power) return;
    const link = `h${this.slot}-${randomBytes(3).toString('hex')}`;
    writeFileSync(`${this.folder}/host.ip`, `${hostSide(link, this.addresses).join('\n')}\n`);
    writeFileSync(`${this.folder}/lab.ip`, `${labSide(link, this.addresses, 'add').join('\n')}\n`);
    writeFileSync(`${this.folder}/setup.sh`, this.setupScript());

    const log = openSync(`${this.folder}/boot.log`, 'w');
    const child = spawn('bash', ['/run/lab/boot.sh', this.folder], { stdio: ['ignore', log, log], detached: true });
    closeSync(log);
    this.power = { process: child, link, ended: once(child, 'exit') };

    const failed = (): boolean => child.exitCode !== null;
    await until(`${this.name} to boot`, () => failed() || this.acceptsLogins(), { seconds: 300, everyMs: 50 });
    if (failed()) throw new Error(`${this.name} did not boot: ${readFileSync(`${this.folder}/boot.log`, 'utf8')}`);
  }

  /** Pulls the plug: peers get no goodbye, and the disk stays. */
  async powerOff(): Promise<void> {
    if (!this.power) return;
    const { process: child, link, ended } = this.power;
    this.power = undefined;
    await run('ip', ['-force', '-batch', '-'], { input: `${labSide(link, this.addresses, 'delete').join('\n')}\n` });
    if (child.exitCode === null) process.kill(childOf(child.pid!) || child.pid!, 'SIGKILL');
    await ended;
    const cgroups = process.env.LAB_CGROUPS!.split('\n').map((parent) => `${parent}/${this.slot}`);
    await run('find', [...cgroups, '-depth', '-type', 'd', '-delete']);
  }

  /** Reinstalls it: the same addresses, but an empty disk, new host keys and a new machine id. */
  async wipe(): Promise<void> {
    await this.powerOff();
    rmSync(`${this.folder}/disk`, { recursive: true });
    await this.powerOn();
  }

  async remove(): Promise<void> {
    await this.powerOff();
    rmSync(this.folder, { recursive: true, force: true });
  }

  /** Its connections to the mirror are refused, until `reconnect` or a power cut. */
  cutOffFromMirror(): Promise<void> {
    return this.filter([`output ip daddr ${mirrorAddress} reject`]);
  }

  /** Drops all packets between it and the given hosts, or everyone, until `reconnect` or a power cut. */
  partition(from?: Host[]): Promise<void> {
    if (!from) return this.filter(['input iifname eth0 drop', 'output oifname eth0 drop']);
    const peers = from.flatMap((host) => host.addresses.all);
    return this.filter(
      peers.flatMap(({ address }) => {
        const family = isIPv6(address) ? 'ip6' : 'ip';
        return [`input ${family} saddr ${address} drop`, `output ${family} daddr ${address} drop`];
      }),
    );
  }

  async reconnect(): Promise<void> {
    await this.exec('nft "add table inet lab; delete table inet lab"');
  }

  /** Gives it a pod network in /etc/cni/net.d, as a CNI's installer would, now or as soon as k3s runs. */
  installCni(): Promise<void> {
    return this.writeFile('/etc/cni/net.d/lab.install', '');
  }

  private async filter(rules: string[]): Promise<void> {
    const chains = ['input', 'output'].map(
      (hook) => `add chain inet lab ${hook} { type filter hook ${hook} priority 0; }`,
    );
    const lines = ['add table inet lab', ...chains, ...rules.map((rule) => `add rule inet lab ${rule}`)];
    await this.exec('nft -f -', `${lines.join('\n')}\n`);
  }

  private init(): number {
    if (!this.power) throw new Error(`${this.name} is powered off.`);
    return childOf(this.power.process.pid!);
  }

  private acceptsLogins(): boolean {
    const root = `/proc/${this.init()}/root`;
    return readFileSync(`${root}/run/sshd.pid`).length > 0 && !existsSync(`${root}/run/nologin`);
  }

  private setupScript(): string {
    const { hostname = this.name, user, authorizedKeys = [], setup = '', light } = this.options;
    const hosts = `${readFileSync('/etc/hosts', 'utf8')}127.0.1.1 ${hostname}\n`;
    const addUser = (name: string): string => `
      id ${name} >/dev/null 2>&1 || useradd --create-home --no-user-group --shell /bin/bash --password '*' ${name}
      printf '%s\\n' ${authorizedKeys.map(quote).join(' ')} >"$(getent passwd ${name} | cut -d: -f6)/.ssh/authorized_keys"
      echo ${name} 'ALL=(ALL) NOPASSWD:ALL' >/etc/sudoers.d/given`;
    return `
      ${light ? ': >/run/lab-light' : ''}
      if [ ! -e /etc/ssh/ssh_host_ed25519_key ]; then
        for type in ed25519 ecdsa; do ssh-keygen -q -t $type -N '' -f /etc/ssh/ssh_host_"$type"_key; done
        echo ${randomBytes(16).toString('hex')} >/etc/machine-id
        echo ${quote(hostname)} >/etc/hostname
        printf %s ${quote(hosts)} >/etc/hosts
        echo 'Port ${this.sshPort}' >/etc/ssh/sshd_config.d/port.conf
        ${process.env.LAB_K3S_BINARY ? 'install -D -t /var/lib/rancher/k3s/agent/images /opt/lab/images.tar' : ''}
        ${user ? addUser(quote(user)) : ''}
        ${setup}
      fi`;
  }
}
