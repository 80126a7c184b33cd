import { lstatSync, readFileSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { parse, stringify } from 'yaml';
import { Cli } from '../support/cli';
import { save } from './documents';
import { ScriptedService } from './scripted-service';

function configOf(name, server, context = {}) {
  return {
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name, cluster: { server, 'certificate-authority-data': btoa(server) } }],
    contexts: [{ name, context: { cluster: name, user: name, ...context } }],
    users: [{ name, user: { token: `token of ${server}` } }],
    'current-context': name,
  };
}

const ours = configOf('prod', 'https://192.0.2.10:6443');
const read = (file) => parse(readFileSync(file, 'utf8'));

let cli: Cli;
let service: ScriptedService;

beforeEach(async () => {
  service = await new ScriptedService().start();
  service.on('GET /clusters/prod/kubeconfig', stringify(ours));
  cli = new Cli({ env: service.env });
});
afterEach(async () => {
  await cli.dispose();
  service.stop();
});

describe('kubeconfig', () => {
  it('prints it, as JSON too, and passes the lifetime on', async () => {
    expect(await cli.ok(['kubeconfig', 'prod', '--ttl', '1h'])).toBe(stringify(ours));
    expect(service.requests[0].query).toEqual({ ttl: '1h' });
    expect(await cli.json(['kubeconfig', 'prod'])).toEqual(ours);
  });

  it('creates a private ~/.kube/config', async () => {
    await cli.ok(['kubeconfig', 'prod', '--merge']);
    const file = join(cli.folder, '.kube/config');
    expect([read(file), statSync(file).mode & 0o777]).toEqual([ours, 0o600]);
  });

  it('keeps other entries and a link in KUBECONFIG, and switches context only on request', async () => {
    const other = configOf('no', 'https://192.0.2.99');
    const file = save(cli, 'real', stringify(other));
    symlinkSync(file, `${file}-link`);
    const env = { KUBECONFIG: `absent:${file}-link` };
    await cli.ok(['kubeconfig', 'prod', '--merge'], { env });
    expect(read(file)).toMatchObject({ users: [...other.users, ...ours.users], 'current-context': 'no' });
    await cli.ok(['kubeconfig', 'prod', '--use'], { env });
    expect(read(file)).toMatchObject({ clusters: [...other.clusters, ...ours.clusters], 'current-context': 'prod' });
    expect(lstatSync(`${file}-link`).isSymbolicLink()).toBe(true);
  });

  it("renews the same cluster's entries and keeps the chosen namespace", async () => {
    const old = configOf('prod', 'https://192.0.2.10:6443', { namespace: 'shop' });
    const file = save(cli, '.kube/config', stringify({ ...old, users: [{ name: 'prod', user: { token: 'old' } }] }));
    await cli.ok(['kubeconfig', 'prod', '--merge']);
    expect(read(file)).toEqual(old);
  });

  it("replaces another cluster's entries of the same name only with --overwrite", async () => {
    const other = configOf('prod', 'https://192.0.2.99');
    const file = save(cli, '.kube/config', stringify(other));
    expect((await cli.run(['kubeconfig', 'prod', '--merge'])).stderr).toMatch(/another cluster.*--overwrite/);
    expect(read(file)).toEqual(other);
    await cli.ok(['kubeconfig', 'prod', '--overwrite']);
    expect(read(file)).toEqual(ours);
  });

  it('leaves a file that it cannot read as it is', async () => {
    const file = save(cli, '.kube/config', 'users: [broken');
    expect((await cli.run(['kubeconfig', 'prod', '--merge'])).code).toBe(1);
    expect(readFileSync(file, 'utf8')).toBe('users: [broken');
  });
});
