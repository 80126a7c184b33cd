// What Microsoft's host runs: the built app with its two manifests, and nothing else.
import { readdirSync, readFileSync } from 'node:fs';

/** By their paths in the app's folder. */
export function functionAppFiles() {
  const { name, version, type, main } = JSON.parse(readFileSync('package.json', 'utf8'));
  const paths = ['host.json', 'LICENSE', 'dist/LICENSES.txt', ...readdirSync('dist/app').map((it) => `dist/app/${it}`)];
  return {
    'package.json': Buffer.from(`${JSON.stringify({ name, version, type, main }, null, 2)}\n`),
    ...Object.fromEntries(paths.map((path) => [path, readFileSync(path)])),
  };
}
