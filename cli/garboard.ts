#!/usr/bin/env node
// Starts the bundled program from the bytecode that the build saved, as compiling it would take most of a short
// command's time. Another release of Node declines that bytecode, and compiles.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Script } from 'node:vm';

const filename = join(__dirname, 'program.js');
const bytecode = join(__dirname, 'program.bytecode');
const saving = process.env.GARBOARD_SAVE_BYTECODE !== undefined;

const source = `(function (require, __dirname) {${readFileSync(filename, 'utf8')}\n})`;
const script = new Script(source, { filename, cachedData: saving ? undefined : readFileSync(bytecode) });
// Functions are compiled when first called, so the end of a run has the most to save.
if (saving) process.once('exit', () => writeFileSync(bytecode, script.createCachedData()));
script.runInThisContext()(require, __dirname);
