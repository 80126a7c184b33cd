#!/usr/bin/env node
// Starts the program, and the app that it embeds, from the bytecode that the build saved, as compiling them would take
// most of a short command's time. Another release of Node declines that bytecode, and compiles.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import Module from 'node:module';
import { basename, dirname, join } from 'node:path';
import { Script } from 'node:vm';

const saving = process.env.GARBOARD_SAVE_BYTECODE !== undefined;
const load = Module.createRequire(__filename);

load.extensions['.cjs'] = (module, filename): unknown => {
  if (dirname(dirname(filename)) !== dirname(__dirname)) return load.extensions['.js'](module, filename);
  const bytecode = join(__dirname, `${basename(filename, '.cjs')}.bytecode`);
  const cachedData = existsSync(bytecode) ? readFileSync(bytecode) : undefined;
  const script = new Script(Module.wrap(readFileSync(filename, 'utf8')), { filename, cachedData });
  // Functions are compiled when first called, so the end of a run has the most to save.
  if (saving) process.once('exit', () => writeFileSync(bytecode, script.createCachedData()));
  return script.runInThisContext()(module.exports, Module.createRequire(filename), module, filename, dirname(filename));
};
load('./program.cjs');
