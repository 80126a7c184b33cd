// An export's encryption: gzip, then AES-256-GCM under a key and a nonce that scrypt makes of the passphrase.
import { createCipheriv, createDecipheriv, randomBytes, scrypt } from 'node:crypto';
import { promisify } from 'node:util';
import { gunzip, gzip } from 'node:zlib';
import { GarboardError } from '../../shared/errors';
import { EXPORT_FORMAT, type StateExport } from '../../shared/state-export';

const COST = { N: 2 ** 17, r: 8, p: 1, maxmem: 256 * 2 ** 20 };
const [KEY_BYTES, NONCE_BYTES, TAG_BYTES] = [32, 12, 16];

type Header = Omit<StateExport, 'data'>;

export async function encryptExport(cluster: string, content: unknown, passphrase: string): Promise<StateExport> {
  const [exportedAt, salt] = [new Date().toISOString(), randomBytes(16).toString('base64')];
  const header: Header = { kind: 'garboard-state', format: EXPORT_FORMAT, cluster, exportedAt, salt };
  const packed = await promisify(gzip)(JSON.stringify(content));
  const cipher = createCipheriv('aes-256-gcm', ...(await keyAndNonce(passphrase, salt))).setAAD(bindingOf(header));
  const data = Buffer.concat([cipher.update(packed), cipher.final(), cipher.getAuthTag()]);
  return { ...header, data: data.toString('base64') };
}

export async function decryptExport(file: StateExport, passphrase: string): Promise<unknown> {
  const data = Buffer.from(file.data, 'base64');
  const secret = await keyAndNonce(passphrase, file.salt);
  try {
    const decipher = createDecipheriv('aes-256-gcm', ...secret, { authTagLength: TAG_BYTES });
    decipher.setAAD(bindingOf(file)).setAuthTag(data.subarray(-TAG_BYTES));
    const packed = Buffer.concat([decipher.update(data.subarray(0, -TAG_BYTES)), decipher.final()]);
    return JSON.parse(String(await promisify(gunzip)(packed)));
  } catch {
    const cause = 'the passphrase is wrong, or the file was changed';
    throw new GarboardError({ code: 'invalid-export', subject: `the export of ${file.cluster}`, cause });
  }
}

function keyAndNonce(passphrase: string, salt: string): Promise<[Buffer, Buffer]> {
  // Keyboards differ in how they compose accents, and a passphrase from a file brings its newline.
  const text = passphrase.trim().normalize('NFC');
  return new Promise((resolve, reject) => {
    scrypt(text, Buffer.from(salt, 'base64'), KEY_BYTES + NONCE_BYTES, COST, (error, bytes) =>
      error ? reject(error) : resolve([bytes.subarray(0, KEY_BYTES), bytes.subarray(KEY_BYTES)]),
    );
  });
}

function bindingOf({ format, cluster, exportedAt }: Header): Buffer {
  return Buffer.from(`${format}/${cluster}/${exportedAt}`);
}
