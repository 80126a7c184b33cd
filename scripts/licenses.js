// A bundle must carry the licences of the packages in it.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

/** `inputs`: the paths of the files that were bundled. */
export function licensesOf(inputs) {
  const folders = new Set(inputs.flatMap((path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []));
  const notices = [...folders].map((folder) => {
    const read = (file) => readFileSync(join(folder, file), 'utf8');
    const { name, version, license = 'see below' } = JSON.parse(read('package.json'));
    const texts = readdirSync(folder).filter((file) => /^(licen[cs]e|notice)([.-]|$)/i.test(file));
    return [`${name} ${version} (${license})`, ...texts.map(read)].join('\n\n');
  });
  return [...new Set(notices)].sort().join(`\n${'-'.repeat(80)}\n`);
}
