// node scripts/package.js [FILE]: zips the built app for Azure.
import { writeFileSync } from 'node:fs';
import { zipSync } from 'fflate';
import { functionAppFiles } from './function-app.js';

const UNIX = 3;
const READABLE_FILE = 0o100644;

const [file = 'garboard.zip'] = process.argv.slice(2);
// A fixed time, so that the same build gives the same bytes.
const zip = zipSync(functionAppFiles(), { mtime: new Date(2000, 0), os: UNIX, attrs: READABLE_FILE << 16 });
writeFileSync(file, zip);
console.error(`Wrote ${file} (${(zip.length / 2 ** 20).toFixed(1)} MB).`);
