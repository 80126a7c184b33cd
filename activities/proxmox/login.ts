// Whether Garboard will get into a VM that is yet to be made.
import { invalidAt } from '../../shared/document/findings';
import type { Failure, Path } from '../../shared/errors';
import { keyLines, keyMaterial } from '../../shared/proxmox/vm-config';
import { fingerprintOf } from '../../shared/ssh/pins';
import type { SshTarget } from '../../shared/ssh/target';
import type { Scope } from '../scope';
import { asTyped } from '../ssh/credentials';
import { type KeyReading, readPrivateKey } from '../ssh/private-key';

export interface GroupLogin {
  /** Of the group in the document. */
  path: Path;
  ssh: SshTarget;
  /** Unset: the template's, which may also be inside its disk. */
  keys?: string;
}

export async function readLoginKey(ssh: SshTarget, { secrets }: Scope): Promise<KeyReading | undefined> {
  const { privateKey, passphrase } = await secrets.reveal(ssh);
  return privateKey ? readPrivateKey(privateKey, asTyped(passphrase)) : undefined;
}

export async function checkLogin({ path, ssh, keys }: GroupLogin, scope: Scope): Promise<Failure[]> {
  const reading = await readLoginKey(ssh, scope);
  if (!reading) return [];
  if (!('key' in reading)) return [invalidAt(['spec', 'private_ssh_key'], reading.cause, reading.remedy)];
  if (!keys || ssh.password || ssh.agent) return [];
  const own = reading.key.getPublicSSH();
  const lines = keyLines(await scope.secrets.reveal(keys));
  if (lines.some((line) => keyMaterial(line) === own.toString('base64'))) return [];
  const cause = `lacks the key that Garboard logs in with (${fingerprintOf(own)}), so a new VM would not let it in`;
  return [invalidAt([...path, 'ssh_keys'], cause, 'Add the line that `ssh-keygen -y -f PRIVATE_KEY` prints')];
}
