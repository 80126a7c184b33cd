import { Refusal } from '../document/values';
import { fingerprintOf } from './pins';
import type { HostKeyPin } from './target';

/** The most preferred first. */
const KEY_TYPES = ['ssh-ed25519', 'ecdsa-sha2-nistp256', 'ecdsa-sha2-nistp384', 'ecdsa-sha2-nistp521', 'ssh-rsa'];
const FINGERPRINT = /^SHA256:[A-Za-z0-9+/]{43}=?$/;

/**
 * From a public key line, a known_hosts line or a fingerprint. Of several lines, as ssh-keyscan prints them, the best
 * key counts. A fingerprint that comes with no type gives a pin with none.
 */
export function parseHostKey(text: string): HostKeyPin | Refusal {
  const lines = text.split('\n').map((line) => line.trim().split(/\s+/));
  const entries = lines.filter(([first]) => first && !first.startsWith('#'));
  if (entries.some(([first]) => first?.startsWith('@'))) {
    return new Refusal('is a @cert-authority or @revoked line', "Give the host's own public key");
  }
  const pins = [...new Set(entries.map(pinOf))];
  if (pins.length === 0 || !pins.every((pin) => pin !== undefined)) {
    return new Refusal(
      'is not a public key, a known_hosts line or a SHA256 fingerprint',
      'Give the content of /etc/ssh/ssh_host_ed25519_key.pub on that host',
    );
  }
  const [best, rival] =
    KEY_TYPES.map((type) => pins.filter((pin) => pin.startsWith(type))).find((found) => found.length > 0) ?? pins;
  return best && !rival ? best : new Refusal('holds the keys of several hosts', "Give only this host's");
}

function pinOf(words: string[]): HostKeyPin | undefined {
  const type = words.find((word) => KEY_TYPES.includes(word));
  const fingerprint = words.find((word) => FINGERPRINT.test(word))?.replace('=', '');
  if (fingerprint) return [type ?? keygenType(words), fingerprint].filter(Boolean).join(' ');
  if (!type) return undefined;
  const key = Buffer.from(words[words.indexOf(type) + 1] ?? '', 'base64');
  if (!isWholeKey(key, type)) return undefined;
  return `${type} ${fingerprintOf(key)}`;
}

/** `ssh-keygen -l` prints `256 SHA256:… comment (ED25519)`. */
function keygenType(words: string[]): string | undefined {
  const names = [`ssh-${words.at(-1)?.slice(1, -1).toLowerCase()}`];
  if (words.at(-1) === '(ECDSA)') names.push(`ecdsa-sha2-nistp${words[0]}`);
  return KEY_TYPES.find((type) => names.includes(type));
}

/** A key is a run of fields, each after its length, and the first is its type. One cut short when pasted is not. */
function isWholeKey(key: Buffer, type: string): boolean {
  let end = 0;
  while (end + 4 <= key.length) end += 4 + key.readUInt32BE(end);
  return end === key.length && end > 4 + type.length && key.toString('latin1', 4, 4 + type.length) === type;
}
