// What is done inside a VM, over SSH, apart from k3s.
import { GarboardError } from '../../shared/errors';
import { progressOf, type Progress } from '../../shared/progress';
import { keyLines, keyMaterial } from '../../shared/proxmox/vm-config';
import { quote } from '../../shared/shell';
import type { SshTarget } from '../../shared/ssh/target';
import type { Scope } from '../scope';
import type { Ssh } from '../ssh/ssh';
import authorizeKeys from './authorize-keys.sh';
import { readLoginKey } from './login';

export interface Guest {
  name: string;
  ssh: SshTarget;
}

const ATTEMPT_MS = 3000;
const SCRIPT_MS = 60_000;
const TIMED_OUT = 124;
/** A booting VM accepts connections before cloud-init has made its user, so only these are final. */
const HOPELESS = ['ssh-credential', 'ssh-forwarding', 'host-key-changed', 'unknown-secret'];

/** Cloud-init upgrades packages at the first boot, which would get in the way of an install. */
export async function lookAtGuest(ssh: Ssh, guest: Guest, waitMs: number, scope: Scope): Promise<Progress> {
  const text = `! command -v cloud-init >/dev/null || timeout ${Math.ceil(waitMs / 1000) || 5} cloud-init status --wait`;
  try {
    const { exitCode } = await ssh.run({ ...guest.ssh, timeoutMs: ATTEMPT_MS }, { text, timeoutMs: SCRIPT_MS }, scope);
    // It also fails for faults that k3s can live with, such as a package mirror that is out of reach.
    return progressOf([[guest.name, exitCode === TIMED_OUT ? 'cloud-init to finish' : undefined]]);
  } catch (error) {
    if (!(error instanceof GarboardError) || HOPELESS.includes(error.failure.code)) throw error;
    const { subject, cause } = error.failure;
    return { ...progressOf([[guest.name, `SSH (${subject}: ${cause})`]]), retryAfterMs: 1000 };
  }
}

/** Takes out the keys that cloud-init or an earlier call put in, and never the one that Garboard logs in with. */
export async function replaceKeys(
  ssh: Ssh,
  guest: Guest,
  keys: { original: string; wanted: string },
  scope: Scope,
): Promise<void> {
  const reading = await readLoginKey(guest.ssh, scope);
  const own = reading && 'key' in reading ? reading.key.getPublicSSH().toString('base64') : '';
  const values = {
    user: guest.ssh.user,
    original: keyLines(keys.original).map(keyMaterial).filter(Boolean).join('\n'),
    wanted: keys.wanted,
    own,
  };
  const text = [...Object.entries(values).map(([name, value]) => `${name}=${quote(value)}`), authorizeKeys].join('\n');
  const { exitCode, stderr } = await ssh.run(guest.ssh, { text, timeoutMs: SCRIPT_MS }, scope);
  if (exitCode === 0) return;
  throw new GarboardError({
    code: 'ssh-keys',
    subject: guest.name,
    cause: `its keys were not changed: ${stderr.trim()}`,
  });
}
