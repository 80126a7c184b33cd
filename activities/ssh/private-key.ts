import { createPrivateKey } from 'node:crypto';
import type { ParsedKey } from 'ssh2';
import { loadSsh2 } from './library';

export type KeyReading = { key: ParsedKey } | { cause: string; remedy: string };

export async function readPrivateKey(text: string, passphrase: string | undefined): Promise<KeyReading> {
  const { utils } = await loadSsh2();
  const key =
    text.includes('-----BEGIN PRIVATE KEY-----') || text.includes('-----BEGIN ENCRYPTED PRIVATE KEY-----')
      ? fromPkcs8(text, passphrase)
      : text;
  const parsed = key instanceof Error ? key : utils.parseKey(key, passphrase);
  if (!(parsed instanceof Error)) {
    if (parsed.isPrivateKey()) return { key: parsed };
    return { cause: 'the private key is a public key', remedy: 'Give the file without .pub' };
  }
  // ssh2 tells these cases apart in its message alone.
  if (/passphrase/i.test(parsed.message)) {
    return passphrase
      ? { cause: 'the passphrase does not unlock the private key', remedy: 'Correct the passphrase' }
      : { cause: 'the private key is encrypted', remedy: 'Give its passphrase, or load it into an SSH agent' };
  }
  return {
    cause: `the private key cannot be read (${parsed.message})`,
    remedy: "Give the text of an Ed25519, ECDSA or RSA key in OpenSSH's format; for a file, write { file: PATH }",
  };
}

/** ssh2 reads only the older PEM forms, and none of those holds an Ed25519 key. */
function fromPkcs8(text: string, passphrase = ''): string | Error {
  try {
    const key = createPrivateKey({ key: text.trim(), passphrase });
    if (key.asymmetricKeyType === 'ed25519') return new Error('Ed25519 in PKCS#8');
    return key.export({ type: key.asymmetricKeyType === 'ec' ? 'sec1' : 'pkcs1', format: 'pem' }).toString();
  } catch {
    return new Error(text.includes('ENCRYPTED') ? 'bad passphrase' : 'damaged PKCS#8');
  }
}
