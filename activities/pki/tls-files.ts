import { createPrivateKey, type KeyObject, X509Certificate } from 'node:crypto';
import { GarboardError } from '../../shared/errors';

/** PEM text by path in a k3s server's tls folder. */
export type TlsFiles = Record<string, string>;

export const AUTHORITIES = ['server-ca', 'client-ca', 'request-header-ca', 'etcd/server-ca', 'etcd/peer-ca'];
export const SERVICE_KEY = 'service.key';
export const TLS_FILE_PATHS = [...AUTHORITIES.flatMap((name) => [`${name}.crt`, `${name}.key`]), SERVICE_KEY];

/** The certificate of the CA itself comes first, and its root last. */
export type Chain = [X509Certificate, ...X509Certificate[]];

export function readChain(path: string, pem: string): Chain {
  // With no block, the parser is given the whole text and refuses it.
  const blocks = pem.match(/-----BEGIN CERTIFICATE-----[^-]*-----END CERTIFICATE-----/g) ?? [pem];
  try {
    return blocks.map((block) => new X509Certificate(block)) as Chain;
  } catch {
    throw badFile(path, 'it is not a PEM certificate', 'Give the text from its BEGIN line to its END line');
  }
}

export function readKey(path: string, pem: string): KeyObject {
  try {
    // Without a passphrase, OpenSSL would ask for one on the terminal.
    return createPrivateKey({ key: pem, passphrase: '' });
  } catch {
    throw badFile(path, 'it is not an unencrypted PEM private key', 'Convert it with `openssl pkey`');
  }
}

/** A CA that can sign today. */
export function readAuthority(files: TlsFiles, name: string): { chain: Chain; key: KeyObject } {
  const [certificatePath, keyPath] = [`${name}.crt`, `${name}.key`];
  const required = (path: string): string => {
    if (!files[path]) throw badFile(path, 'it is missing', 'A CA needs both its certificate and its key');
    return files[path];
  };
  const chain = readChain(certificatePath, required(certificatePath));
  const key = readKey(keyPath, required(keyPath));
  const [own] = chain;
  if (key.asymmetricKeyType !== 'rsa' && key.asymmetricKeyType !== 'ec') {
    throw badFile(keyPath, `it is an ${key.asymmetricKeyType} key`, 'Use an RSA or ECDSA key');
  }
  if (!own.checkPrivateKey(key)) {
    const remedy = "In a chain, the CA's own certificate comes first and the root last";
    throw badFile(keyPath, `it is not the key of the first certificate in ${certificatePath}`, remedy);
  }
  if (!own.ca) {
    throw badFile(certificatePath, 'it is not a CA certificate', 'It needs CA:TRUE and the keyCertSign usage');
  }
  if (endOf(chain) <= Date.now()) {
    throw badFile(certificatePath, `it expired on ${new Date(endOf(chain)).toISOString()}`, 'Renew the CA');
  }
  return { chain, key };
}

export function endOf(chain: Chain): number {
  return Math.min(...chain.map(({ validTo }) => Date.parse(validTo)));
}

function badFile(path: string, cause: string, remedy: string): GarboardError {
  return new GarboardError({ code: 'bad-certificate', subject: path, cause, remedy });
}
