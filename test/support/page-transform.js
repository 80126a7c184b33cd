// Lets jest import the status page as the build does.
import { createHash } from 'node:crypto';
import { bundlePage } from '../../scripts/bundle-page.js';

export default {
  process: (_text, path) => ({ code: `module.exports = ${bundlePage(path)};` }),
  // The result follows more than the one file that jest knows of.
  getCacheKey: (_text, path) => createHash('sha256').update(bundlePage(path)).digest('hex'),
};
