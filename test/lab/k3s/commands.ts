// `k3s etcd-snapshot`, `k3s certificate` and `k3s token`.
import { X509Certificate } from 'node:crypto';
import { cpSync, existsSync, readdirSync, rmSync } from 'node:fs';
import { type Config, loadConfig } from './config';
import { certificateFlags, snapshotFlags, tokenFlags } from './flags';
import type { Client } from './http';
import { log, read, unixTime } from './system';
import { connect, parseToken } from './token';

const noSuchCommand = (verb?: string): Error => new Error(`No help topic for '${verb}'`);

function runningServer(config: Config, url = 'https://127.0.0.1:6443', token?: string): Promise<Client> {
  return connect(url, parseToken(token ?? read(`${config.dataDir}/server/token`).trim()), 'server');
}

export async function etcdSnapshot([verb, ...args]: string[]): Promise<void> {
  const operation = verb === 'ls' || verb === 'l' ? 'list' : verb;
  if (!['save', 'list', 'delete', 'prune'].includes(operation!)) throw noSuchCommand(verb);
  const config = loadConfig(args, snapshotFlags, 'warn');
  if (operation === 'delete' && config.operands.length === 0) throw new Error('no snapshots given for removal');
  if (operation === 'save' && config.operands.length > 0) throw new Error('command does not take any arguments');

  const server = await runningServer(config, config.text('etcd-server'), config.text('etcd-token'));
  const names = operation === 'delete' ? config.operands : [config.text('name') ?? 'on-demand'];
  const result = await server.post('/db/snapshot', { operation, names, values: config.values });
  if (operation !== 'list') {
    for (const name of result) log('info', `Snapshot ${name} ${operation === 'save' ? 'saved' : 'deleted'}.`);
    for (const name of config.operands) if (!result.includes(name)) log('warning', `Snapshot ${name} not found.`);
  } else if (config.text('output') === 'json') {
    console.log(JSON.stringify({ kind: 'List', apiVersion: 'v1', metadata: {}, items: result }, null, 2));
  } else {
    const rows = result.map(
      ({ spec, status }: any) => `${spec.snapshotName} ${spec.location} ${status.size} ${status.creationTime}`,
    );
    console.log(['Name Location Size Created', ...rows].join('\n'));
  }
}

export async function certificate([verb, ...args]: string[]): Promise<void> {
  const { dataDir } = loadConfig(args, certificateFlags, 'ignore');
  const tls = `${dataDir}/server/tls`;
  const leaves = [tls, `${dataDir}/agent`].filter(existsSync).flatMap((folder) =>
    readdirSync(folder)
      .filter((name) => /^(client|serving)-(?!ca\.)/.test(name))
      .map((name) => `${folder}/${name}`),
  );

  if (verb === 'check') {
    for (const file of leaves.filter((file) => file.endsWith('.crt'))) {
      const { subject, validTo } = new X509Certificate(read(file));
      log(
        'info',
        `${file}: certificate ${subject.replace('\n', ',')} is ok, expires at ${new Date(validTo).toISOString()}`,
      );
    }
    return;
  }
  if (verb !== 'rotate') throw noSuchCommand(verb);
  const backup = `${existsSync(tls) ? tls : `${dataDir}/agent/tls`}-${unixTime()}`;
  for (const file of leaves) {
    cpSync(file, `${backup}/${file.split('/').at(-1)}`);
    rmSync(file);
  }
  log(
    'info',
    `Successfully backed up certificates to ${backup}, please restart k3s server or agent to rotate certificates`,
  );
}

export async function token([verb, ...args]: string[]): Promise<void> {
  if (verb !== 'rotate') throw noSuchCommand(verb);
  const config = loadConfig(args, tokenFlags, 'skip the file');
  const server = await runningServer(config, config.text('server'), config.text('token'));
  await server.call('PUT', '/v1-k3s/token', { newToken: config.text('new-token') });
  console.log('Token rotated, restart k3s nodes with new token');
}
