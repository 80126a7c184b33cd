// Bundles the Functions app and the CLI. Each dynamic import becomes a chunk, so heavy SDKs load on first use.
import { rm } from 'node:fs/promises';
import { build } from 'esbuild';

const options = {
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20',
  minifyWhitespace: true,
  minifySyntax: true,
  loader: { '.sh': 'text' },
  // The Functions worker supplies the first; the rest are native.
  external: ['@azure/functions-core', 'libsql', 'cpu-features', '*.node'],
  // Bundled CommonJS packages still expect these.
  banner: {
    js: "import{createRequire as __createRequire}from'node:module';const require=__createRequire(import.meta.url),__dirname=import.meta.dirname;",
  },
  logLevel: 'warning',
};

await rm('dist', { recursive: true, force: true });
await Promise.all([
  build({ ...options, entryPoints: ['functions/index.ts'], outdir: 'dist/app' }),
  build({ ...options, entryPoints: ['cli/garboard.ts'], outdir: 'dist/cli' }),
]);
