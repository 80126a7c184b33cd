import { randomBytes } from 'node:crypto';
import { EventEmitter } from 'node:events';
import { chmodSync, rmSync, symlinkSync } from 'node:fs';
import { prepareNode, startNode } from '../agent/agent';
import { labelsOf } from '../agent/labels';
import { loadConfig } from '../config';
import { serverFlags } from '../flags';
import type { Client } from '../http';
import { kubeconfigOf } from '../kubeconfig';
import { light, log, notifyReady, readIfThere, retry, version, write } from '../system';
import { checkCaHash, connect, hashOfCa, parseToken, type Token } from '../token';
import { admit, checkNodePassword } from './admission';
import { bootstrapOnDisk, loadBootstrap, restoreFiles, saveBootstrap } from './bootstrap';
import { issueCertificates, startControlPlane } from './control-plane';
import { labelServer, promoteLearners, startControllers } from './controllers';
import { Etcd } from './etcd';
import { listen, type Listener } from './listener';
import { defineResources, watchManifests } from './manifests';
import { Pki } from './pki';
import { resetCluster, resetFlagOf } from './reset';
import { routesOf } from './routes';
import { criticalValues, type Settings, settingsOf } from './settings';
import { Snapshots } from './snapshots';

export class Server implements Listener {
  readonly routes;
  readonly events = new EventEmitter().setMaxListeners(0);
  password: string;
  api?: Client;

  constructor(
    readonly settings: Settings,
    readonly pki: Pki,
    readonly etcd: Etcd,
    private readonly token?: Token,
  ) {
    this.password = token?.password ?? randomBytes(16).toString('hex');
    this.routes = routesOf(this);
  }

  passwords(): { server: string; node: string } {
    return { server: this.password, node: this.settings.agentPassword ?? this.password };
  }

  async run(): Promise<void> {
    const { settings, pki, etcd } = this;
    const { config, node } = settings;
    await this.startDatastore();
    promoteLearners(etcd);
    await issueCertificates(settings, pki);
    await listen(settings, pki, this);
    this.writeTokens();
    const kubeconfig = this.writeKubeconfig();

    const api = await startControlPlane(settings, pki, etcd.url);
    await defineResources(api);
    this.api = api;
    this.events.emit('ready');
    startControllers(api, etcd);
    watchManifests(settings, kubeconfig);
    if (etcd.embedded) new Snapshots(settings, config, etcd, api, () => this.password).start();

    if (!config.on('disable-agent')) {
      // A server's own password is checked only after it is up, and does not stop it.
      void retry(5000, () => checkNodePassword(api, node), 'Deferred node password secret validation failed');
      await startNode(prepareNode(config, node, await admit(settings, pki, node, light), this.url));
      await labelServer(api, settings, etcd);
    }
    log('info', 'k3s is up and running');
    await notifyReady();
  }

  writeTokens(): void {
    const { folder, agentPassword } = this.settings;
    const prefix = `K10${hashOfCa(this.pki.read('server-ca.crt'))}`;
    write(`${folder}/token`, `${prefix}::server:${this.password}\n`);
    for (const name of ['node-token', 'agent-token']) {
      rmSync(`${folder}/${name}`, { force: true });
      symlinkSync(`${folder}/token`, `${folder}/${name}`);
    }
    if (agentPassword) write(`${folder}/agent-token`, `${prefix}::node:${agentPassword}\n`);
  }

  private get url(): string {
    return `https://127.0.0.1:${this.settings.port}`;
  }

  /** Once there is data on disk, `server` and `cluster-init` mean nothing. */
  private async startDatastore(): Promise<void> {
    const { etcd, pki, password } = this;
    await etcd.prepare();
    const joinUrl = this.settings.config.text('server');
    if (joinUrl && !etcd.hasData) return etcd.start(await etcd.join(await this.fetchBootstrap(joinUrl)));

    if (!etcd.hasData) {
      await pki.ensureAuthorities();
      if (this.token) checkCaHash(this.token, pki.read('server-ca.crt'));
      this.writeTokens();
    }
    await etcd.start();
    const stored = await loadBootstrap(etcd, password);
    if (stored) restoreFiles(pki, stored);
    else await saveBootstrap(etcd, bootstrapOnDisk(pki), password);
  }

  private async fetchBootstrap(url: string): Promise<Client> {
    if (!this.token) throw new Error('token is required to join a cluster');
    if (!url.startsWith('https://')) throw new Error(`only https:// URLs are supported, invalid scheme: ${url}`);
    const supervisor = await connect(url, this.token, 'server');
    const theirs = (await supervisor.get('/v1-k3s/config')).CriticalControlArgs;
    const differing = Object.entries(criticalValues(this.settings)).filter(([name, value]) => theirs[name] !== value);
    for (const [name] of differing) log('warning', `critical configuration mismatched: ${name}`);
    if (differing.length > 0) throw new Error('critical configuration value mismatch between servers');
    restoreFiles(this.pki, await supervisor.get('/v1-k3s/server-bootstrap'));
    return supervisor;
  }

  private writeKubeconfig(): string {
    const { config, folder } = this.settings;
    const text = kubeconfigOf(this.url, this.pki.read('server-ca.crt'), this.pki.pair('client-admin'));
    const file = write(config.text('write-kubeconfig') ?? '/etc/rancher/k3s/k3s.yaml', text);
    chmodSync(file, parseInt(config.text('write-kubeconfig-mode') ?? '600', 8));
    return write(`${folder}/cred/admin.kubeconfig`, text);
  }
}

export async function runServer(args: string[]): Promise<void> {
  const config = loadConfig(args, serverFlags, 'warn');
  log('info', `Starting k3s ${version} (stand-in)`);
  const settings = settingsOf(config);
  labelsOf(config);
  const secret = config.secret('token') ?? readIfThere(`${settings.folder}/token`)?.trim();
  const token = secret ? parseToken(secret) : undefined;
  const [pki, etcd] = [new Pki(`${settings.folder}/tls`), new Etcd(settings)];

  if (config.on('cluster-reset')) {
    await resetCluster(settings, etcd, pki, token?.password);
    process.exit(0);
  }
  if (config.text('cluster-reset-restore-path')) {
    throw new Error('invalid flag use; --cluster-reset required with --cluster-reset-restore-path');
  }
  rmSync(resetFlagOf(settings), { force: true });
  await new Server(settings, pki, etcd, token).run();
}
