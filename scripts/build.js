// Bundles the Functions app and the CLI. Each dynamic import becomes a chunk, so heavy SDKs load on first use.
import { execFileSync } from 'node:child_process';
import { rm, writeFile } from 'node:fs/promises';
import { build } from 'esbuild';
import { pagePlugin } from './bundle-page.js';
import { licensesOf } from './licenses.js';

const options = {
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20',
  minifyWhitespace: true,
  minifySyntax: true,
  loader: { '.sh': 'text' },
  // The Functions worker supplies the first; the rest are native or WebAssembly.
  external: ['@azure/functions-core', 'libsql', '@cdktn/hcl2json', 'cpu-features', '*.node'],
  // Bundled CommonJS packages still expect these.
  banner: {
    js: "import{createRequire as __createRequire}from'node:module';const require=__createRequire(import.meta.url);",
  },
  define: { __dirname: 'import.meta.dirname' },
  logLevel: 'warning',
  metafile: true,
};

// The CLI is one CommonJS script, because only that can start from saved bytecode. Its modules still run on first use.
const cliOptions = { ...options, format: 'cjs', splitting: false, banner: {}, define: {}, outdir: 'dist/cli' };
// Such a script cannot import an ES module, as the embedded host does with the app. So the host is a file of its own.
const hostApart = {
  name: 'host-apart',
  setup: ({ onResolve }) => onResolve({ filter: /\/infra\/local$/ }, () => ({ path: './host.js', external: true })),
};

await rm('dist', { recursive: true, force: true });
const bundles = await Promise.all([
  build({ ...options, entryPoints: ['functions/index.ts'], outdir: 'dist/app', plugins: [pagePlugin] }),
  build({ ...cliOptions, entryPoints: { host: 'infra/local/index.ts' } }),
  build({
    ...cliOptions,
    entryPoints: ['cli/garboard.ts', 'cli/program.ts'],
    plugins: [hostApart],
    supported: { 'dynamic-import': false },
  }),
]);
await writeFile('dist/LICENSES.txt', licensesOf(bundles.flatMap(({ metafile }) => Object.keys(metafile.inputs))));
await writeFile('dist/cli/package.json', '{ "type": "commonjs" }\n');

const garboard = (args, input) =>
  execFileSync(process.execPath, ['dist/cli/garboard.js', ...args], {
    input,
    stdio: 'pipe',
    env: { GARBOARD_SAVE_BYTECODE: '1' },
  });
garboard(['render', '-f', '-'], garboard(['init']));
