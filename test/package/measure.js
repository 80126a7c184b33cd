// node test/package/measure.js: how long the built app takes to load and register, against a Node that does nothing.
import { execFileSync } from 'node:child_process';

const RUNS = 11;
const load = "require('./dist/cli/host.js').loadApp('.').then((app) => console.log(app.functions.size))";

function elapsedMs(code) {
  const start = performance.now();
  execFileSync(process.execPath, ['-e', code]);
  return performance.now() - start;
}

const rounds = Array.from({ length: RUNS }, () => ['0', load].map(elapsedMs));
const [bare, app] = [0, 1].map((index) => rounds.map((it) => it[index]).sort((a, b) => a - b)[RUNS >> 1]);
console.log(`node -e 0: ${bare.toFixed(0)} ms; the app: ${app.toFixed(0)} ms; ${(app / bare).toFixed(1)} times`);
