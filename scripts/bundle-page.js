// Turns the status page into a module: one HTML text with its script and style inside, and their hashes.
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { buildSync } from 'esbuild';

export function bundlePage(htmlFile) {
  const [script, style] = ['main.ts', 'style.css'].map((name) => {
    const entryPoints = [join(dirname(htmlFile), name)];
    return buildSync({ entryPoints, bundle: true, minify: true, write: false }).outputFiles[0].text;
  });
  const html = readFileSync(htmlFile, 'utf8')
    .replace('<style></style>', () => `<style>${style}</style>`)
    .replace('<script></script>', () => `<script>${script}</script>`);
  const hash = (text) => `sha256-${createHash('sha256').update(text).digest('base64')}`;
  return JSON.stringify({ html, scriptHash: hash(script), styleHash: hash(style) });
}

/** For esbuild. */
export const pagePlugin = {
  name: 'page',
  setup: ({ onLoad }) => onLoad({ filter: /\.html$/ }, ({ path }) => ({ contents: bundlePage(path), loader: 'json' })),
};
