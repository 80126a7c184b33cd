import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { Cli } from '../support/cli';
import { k3sDocument, save } from './documents';

let cli: Cli;

beforeEach(() => {
  cli = new Cli();
});
afterEach(() => cli.dispose());

describe('init', () => {
  it('writes a valid document with its schema, and never over an existing file', async () => {
    await cli.ok(['init', '--name', 'shop', '-f', 'c.yaml']);
    expect(await cli.ok(['validate', '-f', 'c.yaml'])).toBe('k3s shop is valid.\n');
    const [, schemaFile] = readFileSync(join(cli.folder, 'c.yaml'), 'utf8').match(
      /^# yaml-language-server: \$schema=(.+)/,
    )!;
    expect(readFileSync(join(cli.folder, schemaFile), 'utf8')).toBe(await cli.ok(['schema', 'k3s']));
    expect(await cli.run(['init', '-f', 'c.yaml'])).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/already exists/),
    });
    expect(existsSync(cli.home)).toBe(false);
  });
});

describe('validate', () => {
  it('reports every problem of every file at once, each with its line', async () => {
    save(
      cli,
      'a.yaml',
      `${k3sDocument()}---\n${k3sDocument('next').replace('k3s_version', 'k3s_verison').replace('192.0.2.10', '1.2.3')}`,
    );
    save(cli, 'b.yaml', 'kind: k3s\nkind: k3s\n');
    const args = ['validate', '-f', 'a.yaml', '-f', 'b.yaml', '-f', 'absent.yaml', '-f', '-', '-o', 'json'];
    const { code, stdout, stderr } = await cli.run(args, { input: k3sDocument() });
    expect([code, JSON.parse(stdout).valid, JSON.parse(stdout).errors.length]).toEqual([1, false, 5]);
    expect(stderr).toMatch(/a.yaml:14: .*k3s_verison.*k3s_version/);
    expect(stderr).toMatch(/a.yaml:18: spec.servers.one.ip/);
    expect(stderr).toMatch(/b.yaml:2: .*duplicate/);
    expect(stderr).toMatch(/absent.yaml: cannot be read: no such file/);
    expect(stderr).toMatch(/stdin:2: name: prod is also at a.yaml:2/);
  });

  it('points into a file of bare inputs', async () => {
    const input = 'servers:\n  one:\n    ip: nonsense\n';
    const { stderr } = await cli.run(['validate', '--kind', 'k3s', '--name', 'prod', '-f', '-'], { input });
    expect(stderr).toMatch(/stdin:3: .*servers.one.ip/);
  });

  it('only warns of a secret that it cannot read', async () => {
    const input = k3sDocument().replace('hunter2-hunter2', '{ file: absent }');
    expect(await cli.run(['validate', '-f', '-'], { input })).toMatchObject({
      code: 0,
      stderr: expect.stringMatching(/warning: stdin:5: .*absent cannot be read/),
    });
  });

  it.each([
    ['UTF-16', Buffer.from(`\ufeff${k3sDocument()}`, 'utf16le'), /is not UTF-8/],
    ['only comments', '# nothing\n', /holds no document/],
    ['more than 8 MB', '#'.repeat(9 * 2 ** 20), /larger than the limit of 8 MB/],
  ])('refuses a file of %s', async (_what, input, message) => {
    expect(await cli.run(['validate', '-f', '-'], { input })).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(message),
    });
  });
});

describe('render', () => {
  const document = `${k3sDocument()}      labels: { release: 1.30, mode: 0644, spot: no }\n`;

  it('gives the same result for the file as Windows saves it, as JSON and as bare inputs', async () => {
    const render = (input, ...args) => cli.json(['render', '-f', '-', ...args], { input });
    const clean = await render(document);
    expect(clean.nodes).toMatchObject([{ name: 'one', labels: { release: '1.30', mode: '0644', spot: 'no' } }]);
    expect(await render(`\ufeff# ours\n${document}`.replaceAll('\n', '\r\n'))).toEqual(clean);
    const typed = parse(document, { schema: 'failsafe' });
    expect(await render(JSON.stringify(typed, null, '\t'))).toEqual(clean);
    expect(await render(JSON.stringify(typed.spec), '--kind', 'k3s', '--name', 'prod')).toEqual(clean);
  });

  it("gives a manifest's volumes their unquoted modes as numbers, and leaves other text as it is", async () => {
    const input = `{ kind: external, name: a, manifests: [{ apiVersion: v1, kind: Pod,
      metadata: { name: a, labels: { mode: 0644, release: 1.30 } },
      spec: { volumes: [{ secret: { defaultMode: 0644, items: [{ path: a, mode: 0o400 }, { path: b, mode: 256 }] } }] } }] }`;
    const [{ metadata, spec }] = (await cli.json(['render', '-f', '-'], { input })).items;
    expect(metadata.labels).toEqual({ mode: '0644', release: '1.30' });
    expect(spec.volumes[0].secret).toMatchObject({ defaultMode: 420, items: [{ mode: 256 }, { mode: 256 }] });
  });

  it('masks secrets', async () => {
    const input = `${document}      flags: ['--etcd-s3-secret-key=hunter2-hunter2']\n`;
    const text = await cli.ok(['render', '-f', '-'], { input });
    expect(text).toContain('etcd-s3-secret-key: (secret)');
    expect(text).not.toContain('hunter2');
  });
});

describe('usage', () => {
  it('lists the commands on stdout for --help', async () => {
    expect(await cli.ok(['--help'])).toMatch(/init[^]*apply[^]*serve/);
  });

  it.each([
    ['aply', /Did you mean apply/],
    ['apply', /--file/],
    ['destroy', /name or -f FILE/],
    ['validate -f x --kind k3s', /go together/],
    ['rotate prod keys', /certificates, token/],
  ])('exits 1 for `%s`', async (command, message) => {
    expect(await cli.run(command.split(' '))).toEqual({ code: 1, stdout: '', stderr: expect.stringMatching(message) });
  });
});
