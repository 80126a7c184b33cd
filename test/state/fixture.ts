// What the first format stored of a cluster, whose hosts were fakes and whose CAs sign nothing else.
// Every later version must open it.
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

const folder = fileURLToPath(new URL('./format-1', import.meta.url));

export const fixture = {
  cluster: 'prod',
  home: `${folder}/home`,
  export: JSON.parse(readFileSync(`${folder}/export.json`, 'utf8')),
  /** Of the export, and the key of the home's secret store. */
  passphrase: 'this fixture guards nothing that is real',
  sshPassword: 'a-planted-ssh-password',
};
