import { parseYaml } from '../../cli/input/yaml';

const valuesOf = (text) => parseYaml('f.yaml', text).map(({ value }) => value);

describe('reading YAML', () => {
  it('keeps a number as typed where reading it would change it', () => {
    expect(valuesOf('{ a: 1.30, b: 0644, c: 3, d: 1.5, e: 12345678901234567890, f: 1e3, g: .inf, 1.10: h }')).toEqual([
      { a: '1.30', b: '0644', c: 3, d: 1.5, e: '12345678901234567890', f: '1e3', g: '.inf', '1.10': 'h' },
    ]);
  });

  it('takes no word or time for another type, whatever version the file declares', () => {
    expect(valuesOf('%YAML 1.1\n---\n{ a: no, b: 23:00, c: 2026-01-02, d: true, e: ~ }')).toEqual([
      { a: 'no', b: '23:00', c: '2026-01-02', d: true, e: null },
    ]);
  });

  it('reads CRLF and CR as LF, inside block text too', () => {
    expect(valuesOf('a: 1 # note\rb: 2\r')).toEqual([{ a: 1, b: 2 }]);
    expect(valuesOf('a: |\r\n  one\r\n  two\r\nb: c # note\r\n')).toEqual([{ a: 'one\ntwo\n', b: 'c' }]);
  });

  it('takes several documents or a list of them, and skips empty ones', () => {
    expect(valuesOf('---\n# nothing\n---\na: 1\n---\n[{ "b": 2 }, { "c": 3 }]\n---\n')).toEqual([
      { a: 1 },
      { b: 2 },
      { c: 3 },
    ]);
  });

  it('lets own keys win over merged ones, and earlier merges over later ones', () => {
    const text = 'a: &a { x: 1, y: 1 }\nb: &b { y: 2, z: 2 }\nc: { x: 3, <<: [*a, *b] }\nd: { <<: *a, x: 4, "<<q": 5 }';
    const [{ c, d }]: any = valuesOf(text);
    expect([c, d]).toEqual([
      { x: 3, y: 1, z: 2 },
      { x: 4, y: 1, '<<q': 5 },
    ]);
  });

  it('lets a thousand nodes share one anchor', () => {
    const nodes = Array.from({ length: 1000 }, (_, index) => `n${index}: { <<: *all }`);
    const [value]: any = valuesOf(['all: &all { user: ubuntu }', ...nodes].join('\n'));
    expect(value.n999).toEqual({ user: 'ubuntu' });
  });

  it('keeps __proto__ an ordinary key', () => {
    expect(JSON.stringify(valuesOf('__proto__: { a: 1 }'))).toBe('[{"__proto__":{"a":1}}]');
  });

  it('finds the line of a path, through aliases, or else of its nearest parent', () => {
    const [{ lineOf }] = parseYaml('f.yaml', 'a: &a\n  x: 1\nb:\n  <<: *a\n  list:\n    - one\n    - two\n');
    expect([['b', 'x'], ['b', 'list', 1], ['b', 'absent', 'deeper'], []].map(lineOf)).toEqual([2, 7, 3, 1]);
  });

  const levels = [...'bcdefghij'].map((name, index) => `${name}: &${name} [${`*${'abcdefghi'[index]},`.repeat(9)}]`);
  it.each([
    [
      'every duplicate key',
      'a: 1\nb: { c: 1,\n  c: 2 }\na: 2',
      /f.yaml:4: .*"a" .* line 1\n.*f.yaml:3: .*"c" .* line 2/,
    ],
    ['a tab as indentation', 'a:\n\tb: 1', /f.yaml:2: .*indented with a tab/],
    ['a no-break space', 'a:\u00a01\nb: 2', /f.yaml:1: .*no-break space/],
    ['a comment in JSON', '// ours\n{\n  "a": 1\n}', /f.yaml:1: .*starts with #/],
    ['a Markdown fence', '```yaml\na: 1\n```', /f.yaml:1: .*code fence/],
    ['stray text, without repeating it', '{ a: 1 }\nhunter2', /f.yaml:2: (?!.*hunter2)/],
    ['an alias without an anchor', 'a: 1\nb: *c', /f.yaml:2: this alias has no anchor/],
    ['an alias inside its own anchor', 'a: &a\n  b: *a', /f.yaml:2: \*a is inside its own anchor/],
    ['a tag', 'a: 1\nb: !secret x', /f.yaml:2: .*YAML tag/],
    ['a merge of text', 'a: 1\n<<: text', /f.yaml:2: << takes only maps/],
    ['an alias bomb', ['a: &a [lol]', ...levels].join('\n'), /aliases written out.*8 MB/],
    ['a flood of values', `[${'1,'.repeat(300_000)}]`, /limit of 200,000 keys and values/],
    ['endless nesting', `${'{a: '.repeat(200)}1${'}'.repeat(200)}`, /limit of 100 levels/],
  ])('names the line and cause of %s', (_what, text, message) => {
    expect(() => valuesOf(text)).toThrow(message);
  });
});
