// Bundles the Functions app and the CLI as CommonJS, because only that can start from saved bytecode.
import { execFileSync } from 'node:child_process';
import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { build, transform } from 'esbuild';
import { pagePlugin } from './bundle-page.js';
import { licensesOf } from './licenses.js';

const syntax = { platform: 'node', target: 'node20', minifyWhitespace: true, minifySyntax: true };
const commonJs = { format: 'cjs', supported: { 'dynamic-import': false } };
const chunkOptions = {
  ...syntax,
  ...commonJs,
  // Some bundled packages are ES modules that ask where they are.
  define: { 'import.meta.url': '__fileUrl' },
  banner: '"use strict";const __fileUrl=require("node:url").pathToFileURL(__filename).href;',
};
const options = {
  ...syntax,
  bundle: true,
  loader: { '.sh': 'text' },
  // The Functions worker supplies the first; the rest are native or WebAssembly.
  external: ['@azure/functions-core', 'libsql', '@cdktn/hcl2json', 'cpu-features', '*.node'],
  logLevel: 'warning',
  metafile: true,
};

/** Each dynamic import becomes a chunk, so heavy SDKs load on first use. esbuild can split only ES modules. */
async function buildApp() {
  const bundle = await build({
    ...options,
    entryPoints: ['functions/index.ts'],
    outdir: 'dist/app',
    outExtension: { '.js': '.cjs' },
    plugins: [pagePlugin],
    format: 'esm',
    splitting: true,
    write: false,
  });
  const convert = async ({ path, text }) => writeFile(path, (await transform(text, chunkOptions)).code);
  await Promise.all(bundle.outputFiles.map(convert));
  return bundle;
}

// Code that starts from bytecode cannot import an ES module, as the embedded host may have to. So it is a file apart.
const hostApart = {
  name: 'host-apart',
  setup: ({ onResolve }) => onResolve({ filter: /\/infra\/local$/ }, () => ({ path: './host.js', external: true })),
};

await rm('dist', { recursive: true, force: true });
await mkdir('dist/app', { recursive: true });
const bundles = await Promise.all([
  buildApp(),
  build({
    ...options,
    ...commonJs,
    entryPoints: ['cli/program.ts'],
    outfile: 'dist/cli/program.cjs',
    plugins: [hostApart],
  }),
  build({
    ...options,
    format: 'cjs',
    entryPoints: { host: 'infra/local/index.ts', garboard: 'cli/garboard.ts' },
    outdir: 'dist/cli',
  }),
]);
await writeFile('dist/LICENSES.txt', licensesOf(bundles.flatMap(({ metafile }) => Object.keys(metafile.inputs))));
await writeFile('dist/cli/package.json', '{ "type": "commonjs" }\n');

const home = await mkdtemp(join(tmpdir(), 'garboard-build-'));
const garboard = (args, input) =>
  execFileSync(process.execPath, ['dist/cli/garboard.js', ...args], {
    input,
    stdio: 'pipe',
    env: { GARBOARD_SAVE_BYTECODE: '1', GARBOARD_HOME: home },
  });
garboard(['render', '-f', '-'], garboard(['init']));
garboard(['get']);
await rm(home, { recursive: true });
