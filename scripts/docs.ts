// `npm run docs`: writes docs/reference/ anew.
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { referencePages } from './reference';

const folder = new URL('../docs/reference/', import.meta.url);
const pages = referencePages();
rmSync(folder, { recursive: true, force: true });
mkdirSync(folder);
for (const [name, text] of Object.entries(pages)) writeFileSync(new URL(name, folder), text);
