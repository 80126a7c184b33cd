// Seeded, awkward text in every input, through real parsers and a real shell.
import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import { quote } from 'shlex';
import { parse, stringify } from 'yaml';
import { renderConfig, renderEnvFile, renderRegistries } from '../../activities/k3s/file-formats';
import { scriptRunner } from '../../activities/k3s/host-script';
import { conditionsOf } from '../../activities/k3s/inspect';
import { readInstallation } from '../../activities/k3s/installation';
import { parseYaml } from '../../cli/input/yaml';
import { neutralise } from '../../cli/output/terminal';
import { parseDocument } from '../../shared/document/parse';
import { parseDuration } from '../../shared/duration';
import { GarboardError } from '../../shared/errors';
import { DEFAULT_FIXED, hostSetup } from '../../shared/k3s/config';
import { normalizeFlags } from '../../shared/k3s/flag-list';
import { resolveCluster } from '../../shared/k3s/resolve';
import { kindOf } from '../../shared/kinds';
import { formatTaint, parseTaint } from '../../shared/kubernetes/syntax';
import { unmark } from '../../shared/secrets';
import { k3sDocument } from '../fakes';
import { reportOf } from '../support/host-report';
import { memoryScope } from '../support/memory-secret-store';
import { byDepth, seed, tally } from './depth';
import { worlds } from './worlds';

jest.setTimeout(300_000);

const AWKWARD = [
  ...`'"\\\n\r\t %#:=,&*!|<>{}[]@-~`,
  ...['$(echo run)', '`echo run`', '${HOME}', '$&', '%s', '%41', '\\n', ': ', ' #', '\n---\n', 'no', '0644', 'null'],
  ...['\x1b[2J', '\x1b]0;title\x07', '\x7f', '\u0085', '\u009b', '\u00a0', '\u2028', '\u202e', '\ufeff', 'é', '🙂'],
];
const textOf = (...more: string[]) =>
  fc.string({ unit: fc.constantFrom(...AWKWARD, ...more), minLength: 1, maxLength: 8 });
const awkward = textOf();

async function holds(what: string, quickRuns: number, property: fc.IProperty<any> | fc.IAsyncProperty<any>) {
  const numRuns = byDepth(quickRuns, quickRuns * 20);
  await fc.assert(property as fc.IAsyncProperty<any>, { seed, numRuns });
  tally(`texts: ${what}`, numRuns);
}

const sh = (input: string) => execFileSync('sh', { input, encoding: 'utf8', env: { PATH: process.env.PATH } });

test('text in a file reaches the config, the environment, the registries and the Node unchanged', async () => {
  const property = fc.property(awkward, (middle) => {
    // Blanks at either end are not part of a flag's value or a password, and flags read CRLF as a line's end.
    const text = `a${middle}z`.replace(/\r+\n/g, '\n');
    const line = text.replace(/[\r\n]/g, '');
    const written = k3sDocument('s1', {
      global_flags: [`--kubelet-arg ${quote(`note=${text}`)}`],
      k3s_install_env_vars: { CONTAINERD_NOTE: line },
      registries: { configs: { 'example.com': { auth: { username: text, password: text } } } },
      nodes: { s1: { annotations: { note: text }, connection: { sudo_password: text } } },
    });
    const [{ value }] = parseYaml('cluster.yaml', stringify(written, { defaultStringType: 'QUOTE_DOUBLE' }));
    const cluster = resolveCluster((parseDocument(value).document as any).spec);
    const [node] = unmark(cluster.nodes);
    const setup = unmark(hostSetup(cluster, DEFAULT_FIXED, node, { token: 'a', agentToken: 'b' }));

    const { auth } = parse(renderRegistries(setup.registries!), { version: '1.1' }).configs['example.com'];
    expect([
      parse(renderConfig(setup.config), { version: '1.1' })['kubelet-arg'][0].replace('note=', ''),
      auth.username,
      auth.password,
      node.fields.annotations.note,
      node.ssh.sudoPassword,
    ]).toEqual(Array(5).fill(text));
    expect(sh(`${renderEnvFile(setup.env)}\nprintf %s "$CONTAINERD_NOTE"`)).toBe(line);
  });
  await holds('from file to host', 40, property);
});

test("a host's script gets its values and tables unchanged", async () => {
  const run = scriptRunner({ run: async (_target: any, { text }: any) => ({ exitCode: 0, stdout: sh(text) }) } as any);
  const target = { ssh: { host: 'unused', port: 22, user: 'unused', agent: false } };
  const property = fc.asyncProperty(awkward, awkward, async (value, cell) => {
    const script = {
      purpose: 'echo',
      values: { note: value, rows: [['cell', cell]] },
      main: 'say value "$note"; rows say',
    };
    const said = await run(target, script, memoryScope());
    expect([said.get('value'), said.get('cell')]).toEqual([value, cell]);
  });
  await holds('in a script', 40, property);
});

test('no text can steer a terminal', async () => {
  const property = fc.property(awkward, (text) => expect(neutralise(text)).not.toMatch(/(?!\t)[\p{Cc}\u202e]/u));
  await holds('on a terminal', 200, property);
});

function textPaths(value: unknown, path: string[] = []): string[][] {
  if (typeof value !== 'object' || value === null) return [path];
  return Object.entries(value).flatMap(([key, part]) => textPaths(part, [...path, key]));
}

test.each(Object.entries(worlds))('%s: any text as any value or key is rendered, or refused', async (kind, make) => {
  const world = await make();
  await world.stop?.();
  const documents = world.life.flatMap(({ body }) => body ?? []);
  const places = documents.flatMap((document) => textPaths(document).map((path) => ({ document, path })));
  const outcomes = new Set<string>();
  const property = fc.property(fc.constantFrom(...places), awkward, fc.nat(3), ({ document, path }, text, roll) => {
    const changed = structuredClone(document);
    const [parent, key] = [path.slice(0, -1).reduce((part: any, step) => part[step], changed), path.at(-1)!];
    // Only its name makes a variable's value a secret.
    if (roll === 0 && !Array.isArray(parent)) parent[text] = path.includes('environment_variables') ? 'a' : parent[key];
    else parent[key] = roll === 1 ? `${parent[key]}${text}` : text;
    try {
      const parsed = parseDocument(changed).document;
      expect(JSON.stringify(kindOf(parsed).render(parsed))).not.toMatch(/\\u0000|planted-/);
      outcomes.add('rendered');
    } catch (error) {
      if (!(error instanceof GarboardError)) throw error;
      expect(error.message).not.toContain('planted-');
      outcomes.add(error.failure.code);
    }
  });
  await holds(`in ${kind} documents`, 100, property);
  expect(outcomes).toEqual(new Set(['rendered', 'invalid-document']));
});

describe('whatever the parser is given', () => {
  test('flags are refused, or come out in a form that reads the same again', async () => {
    const item = textOf('--debug', '--tls-san ', '--kubelet-arg=', '--node-label ', '-i', '--', 'a=b', 'x', ' ', ' ');
    const property = fc.property(fc.array(item, { maxLength: 3 }), (items) => {
      const { flags, refusals } = normalizeFlags(items);
      fc.pre(refusals.length === 0);
      expect(normalizeFlags(unmark(flags))).toEqual({ flags, refusals: [] });
    });
    await holds('as flags', 200, property);
  });

  test('a taint is refused, or is one that Kubernetes takes', async () => {
    const part = fc.oneof(fc.constantFrom('', 'a', 'example.com/a'), textOf('a', '/', '.'));
    const property = fc.property(
      part,
      part,
      fc.constantFrom(':NoSchedule', ':NoExecute', ':', ''),
      (key, value, end) => {
        const taint = parseTaint(`${key}=${value}${end}`);
        expect(taint ? formatTaint(taint) : 'refused').toMatch(/^(refused|[\w./-]+(=[\w.-]*)?:No(Schedule|Execute))$/);
      },
    );
    await holds('as taints', 500, property);
  });

  test('a duration is refused, or is a safe number of milliseconds', async () => {
    const unit = fc.constantFrom(...'0019.hms-+e ', 'ms', 'us', '99999999', '\n', '١');
    const property = fc.property(fc.string({ unit, maxLength: 6 }), (text) => {
      const ms = parseDuration(text) ?? 0;
      expect(ms >= 0 && ms <= Number.MAX_SAFE_INTEGER).toBe(true);
    });
    await holds('as durations', 500, property);
  });

  test("a host's report gives facts", async () => {
    const words = [
      'ExecStart=/bin/k3s server ',
      '--token ',
      'Environment=',
      'token: ',
      '/u',
      '/c',
      'tcp ',
      ' inet ',
      '1',
    ];
    const names = `unit config drop-ins env-files data version manifest fingerprint modes sockets places space time
      addresses /u /c /proc/self/mounts /etc/rancher/k3s/registries.yaml /var/lib/garboard/manifests
      /agent/server-ca.crt /server/tls/server-ca.crt /run/garboard/started`.split(/\s+/);
    const report = fc.dictionary(fc.constantFrom(...names), textOf(...words, ...words), { maxKeys: 12 });
    const property = fc.asyncProperty(report, fc.boolean(), async (parts, linked) => {
      const said = reportOf({ ...parts, ...(linked && { unit: '/u', config: '/c', data: undefined }) });
      expect(conditionsOf(said, { from: 0, to: 0 }).sockets).toEqual(expect.any(Array));
      expect((await readInstallation(said, memoryScope())).role).toMatch(/^(server|agent)$/);
    });
    await holds('as reports', 200, property);
  });
});
