import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import { parse } from 'yaml';
import {
  expandCommand,
  parseEnvFile,
  parseUnit,
  parseYamlMap,
  renderConfig,
  renderEnvFile,
  renderRegistries,
} from '../../../activities/k3s/file-formats';
import { Report } from '../../../activities/k3s/report';

const awkward = [
  ...'\'"\\`$%#:;&<>*!{}[] \t\n\r\x1b\x7f\x85\u2028\ufeffé😀a0',
  '$(id)',
  '${HOME}',
  '\\\n',
  'A=',
  '---',
];
const text = fc.oneof(
  fc.string({ unit: fc.constantFrom(...awkward) }),
  fc.constantFrom('0644', 'no', 'on', '~', '1e3', '12:30', '2027-01-02', '<<'),
);
const seeded = { seed: 20270102, numRuns: 300 };

describe('YAML for k3s', () => {
  test.each(['1.1', '1.2'] as const)('any text is the same text to a YAML %s parser', (version) => {
    fc.assert(
      fc.property(text, fc.array(text), (value, list) => {
        const config = { 'node-name': value, 'kubelet-arg': list, debug: true };
        expect(parse(renderConfig(config), { version })).toEqual(config);
        const registries = { mirrors: { [`*${value}`]: { endpoint: list } } };
        expect(parse(renderRegistries(registries), { version })).toEqual(registries);
      }),
      seeded,
    );
  });

  test('a value stays on one line, in characters that YAML 1.1 allows', () => {
    expect(renderConfig({ server: 'a\nb\x85c\u2028d\x7f' })).toBe('server: "a\\nb\\u0085c\\u2028d\\u007f"\n');
  });

  test('an empty file is an empty map, and a broken one is none', () => {
    expect(['', '# note\n', 'a: [', '- a', 'a'].map(parseYamlMap)).toEqual([{}, {}, undefined, undefined, undefined]);
  });
});

describe('the environment file', () => {
  test('any text is the same text to a shell and to the parser', () => {
    const env = Object.fromEntries(fc.sample(text, seeded).map((value, index) => [`V${index}`, value]));
    const file = renderEnvFile(env);
    const print = Object.keys(env).map((name) => `printf '%s\\000' "$${name}"`);
    const printed = execFileSync('sh', { input: file + print.join('\n'), encoding: 'utf8' });
    expect(printed.split('\0').slice(0, -1)).toEqual(Object.values(env));
    expect(parseEnvFile(file)).toEqual(env);
  });

  test('a name that is no variable is refused', () => {
    expect(() => renderEnvFile({ 'A;reboot': '' })).toThrow('is not the name of a variable');
  });

  test('reads what installers and people write', () => {
    const file = "# A=0\nK3S_URL='https://a:6443'\n K3S_TOKEN = a\\ b  \r\n;B=1\nNO_PROXY=a,\\\nb\nEMPTY=\n";
    expect(parseEnvFile(file)).toEqual({ K3S_URL: 'https://a:6443', K3S_TOKEN: 'a b', NO_PROXY: 'a,b', EMPTY: '' });
  });
});

describe('a unit', () => {
  const unit =
    "[Service]\nExecStartPre=-/bin/true\nExecStart=/usr/local/bin/k3s \\\n    server \\\n\t'--x' \\\n\t'a b<5%%' \\\n\n";

  test('gives its command in words', () => {
    expect(parseUnit([unit]).command).toEqual(['/usr/local/bin/k3s', 'server', '--x', 'a b<5%']);
  });

  test('a drop-in replaces the command and adds variables', () => {
    const { command, env } = parseUnit([
      unit,
      'Environment="ARGS=--a --b=1" N=x\nExecStart=\nExecStart=/k3s $ARGS --n=${N}',
    ]);
    expect(expandCommand(command, env)).toEqual(['/k3s', '--a', '--b=1', '--n=x']);
  });

  test('no text makes a parser throw', () => {
    fc.assert(
      fc.property(text, (value) => {
        const { command, env } = parseUnit([`Environment=A=${value}\nExecStart=$A ${value}`]);
        expandCommand(command, { ...env, ...parseEnvFile(value) });
        parseYamlMap(value);
      }),
      seeded,
    );
  });
});

test('a report keeps exact bytes, and drops an entry that was cut off', () => {
  const said = new Report('/a\0one\n\0name\0x\0name\0y\0cut\0of');
  expect([said.get('/a'), said.all('name'), said.has('cut')]).toEqual(['one\n', ['x', 'y'], false]);
});
