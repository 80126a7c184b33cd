// Keeps the manual true: its documents validate, its links lead somewhere, and its reference follows the schemas.
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseAllDocuments, stringify } from 'yaml';
import { loadDocuments } from '../../cli/input/load';
import { referencePages } from '../../scripts/reference';
import { kinds } from '../../shared/kinds';

const root = fileURLToPath(new URL('../..', import.meta.url));
const read = (file: string) => readFileSync(join(root, file), 'utf8');
const filesIn = (folder: string, pattern: RegExp) =>
  readdirSync(join(root, folder), { recursive: true, encoding: 'utf8' })
    .filter((name) => pattern.test(name))
    .map((name) => join(folder, name));

const FENCED = /^( *)```(\w*)\n([^]*?)^\1```$/gm;
const pages = ['README.md', ...filesIn('docs', /\.md$/)];
const documents = [
  ...filesIn('examples', /^(?!github\/).*\.(ya?ml|json)$/).map((file) => [file, read(file)]),
  ...Object.entries(kinds).map(([name, kind]) => [`garboard init ${name}`, kind.example('example')]),
  ...pages.flatMap((page) =>
    [...read(page).matchAll(FENCED)]
      .filter(
        ([, indent, language, text]) =>
          /yaml|json/.test(language) && new RegExp(`^${indent}(kind|  "kind"):`, 'm').test(text),
      )
      .map(({ 3: text, index }) => [`${page}:${read(page).slice(0, index).split('\n').length}`, text]),
  ),
];

const scratch = mkdtempSync(join(tmpdir(), 'garboard-docs-'));
afterAll(() => rmSync(scratch, { recursive: true }));

test.each(documents)('the document of %s is valid', async (_place, text) => {
  const file = join(scratch, 'document.yaml');
  writeFileSync(file, text);
  await expect(loadDocuments({ file: [file] }, { offline: true })).resolves.not.toHaveLength(0);
});

test.each(Object.keys(kinds))('%s has an example', (kind) => {
  expect(read(`examples/${kind}.yaml`)).toMatch(new RegExp(`^kind: ${kind}\\b`, 'm'));
});

test.each(Object.keys(kinds))('the example of %s reads the same however it is saved', async (kind) => {
  const load = async (text: string) => {
    writeFileSync(join(scratch, 'variant'), text);
    const loaded = await loadDocuments({ file: [join(scratch, 'variant')] }, { offline: true });
    return loaded.map(({ document }) => document);
  };
  const clean = read(`examples/${kind}.yaml`);
  const values = parseAllDocuments(clean, { merge: true }).map((document) => document.toJS());
  const asOnWindows = (text: string) => `\ufeff${text.replaceAll('\n', '\r\n')}`;
  const expected = await load(clean);
  for (const variant of [
    asOnWindows(clean),
    `---\n# ours\n${clean.trimEnd()}\n---`,
    asOnWindows(JSON.stringify(values, null, '\t')),
    stringify(values, { collectionStyle: 'flow', defaultStringType: 'QUOTE_SINGLE' }),
  ]) {
    expect(await load(variant)).toEqual(expected);
  }
});

test('docs/reference is what `npm run docs` writes', () => {
  const names = readdirSync(join(root, 'docs/reference'));
  expect(Object.fromEntries(names.map((name) => [name, read(`docs/reference/${name}`)]))).toEqual(referencePages());
});

test('every input is described', () => {
  const rows = Object.entries(referencePages()).flatMap(([page, text]) =>
    text.split('\n').map((row) => `${page} ${row}`),
  );
  expect(rows.filter((row) => row.endsWith('|  |'))).toEqual([]);
});

test.each(pages)('the links of %s lead to files and headings', (page) => {
  const prose = (file: string) => read(file).replace(FENCED, '');
  const anchorsOf = (file: string) =>
    [...prose(file).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    );
  const broken = [...prose(page).matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)].filter(([, path, anchor]) => {
    const target = path ? join(dirname(page), path) : page;
    return !existsSync(join(root, target)) || (anchor && !anchorsOf(target).includes(anchor));
  });
  expect(broken.map(([link]) => link)).toEqual([]);
});
