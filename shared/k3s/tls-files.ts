// `kubernetes_certificates`: the user's own files for the first server's tls folder.
import { createPrivateKey, type KeyObject, X509Certificate } from 'node:crypto';
import type * as z from 'zod';
import { invalidAt, nearestName, quoted, warningAt } from '../document/findings';
import { list, object } from '../document/structures';
import { parsed, secret } from '../document/values';
import type { Failure, Path } from '../errors';
import { isSecretRef, unmark } from '../secrets';

export interface TlsFile {
  file_name: string;
  file_content: string;
}

const AUTHORITIES = ['server-ca', 'client-ca', 'request-header-ca', 'etcd/server-ca', 'etcd/peer-ca'];
const READ_BY_K3S = [...AUTHORITIES.flatMap((name) => [`${name}.crt`, `${name}.key`]), 'service.key'];

export function tlsFilesSchema(): z.ZodType<TlsFile[]> {
  const fileName = parsed(
    (value) => (/^(etcd\/)?\w[\w.-]{0,99}$/.test(value) && value !== 'etcd' ? value : undefined),
    "the name of a file in k3s's tls folder",
    'Use a name such as server-ca.crt or etcd/peer-ca.key',
  );
  return list(
    object({
      file_name: fileName.describe('Its path in the tls folder, such as `server-ca.crt` or `etcd/peer-ca.key`.'),
      file_content: secret().describe('The certificate or unencrypted key, in PEM form.'),
    }),
  );
}

function attempt<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

const keyIn = (content: string): KeyObject | undefined =>
  // The empty passphrase keeps OpenSSL from asking for one on the terminal.
  attempt(() => createPrivateKey({ key: unmark(content), passphrase: '' }));

/** The content behind a reference was checked when it was first sent. */
export function checkTlsFiles(files: TlsFile[], path: Path): Failure[] {
  const indexes = new Map(files.map(({ file_name }, index) => [file_name, index]));
  return files.flatMap(({ file_name: name, file_content: content }, index) => {
    const refuse = (key: keyof TlsFile, cause: string, remedy?: string): Failure[] => [
      invalidAt([...path, index, key], cause, remedy),
    ];
    if (indexes.get(name) !== index) return refuse('file_name', `${name} is given twice`);

    const [, stem = '', extension] = /^(.*)\.(crt|key)$/.exec(name) ?? [];
    const otherName = `${stem}.${extension === 'crt' ? 'key' : 'crt'}`;
    const other = files[indexes.get(otherName) ?? -1]?.file_content;
    const isAuthority = AUTHORITIES.includes(stem);
    if (isAuthority && !other) return refuse('file_name', `${name} comes without ${otherName}`, 'k3s needs both');
    if (!extension || isSecretRef(content)) return [];
    if (extension === 'key') {
      return keyIn(content) ? [] : refuse('file_content', `${name} is not an unencrypted private key in PEM form`);
    }

    const certificate = attempt(() => new X509Certificate(unmark(content)));
    if (!certificate) return refuse('file_content', `${name} is not a certificate in PEM form`);
    if (isAuthority && !certificate.ca) return refuse('file_content', `${name} is not the certificate of a CA`);
    const key = other && keyIn(other);
    if (!key || certificate.checkPrivateKey(key)) return [];
    return refuse(
      'file_content',
      `${name} does not match ${otherName}`,
      "In a chain, the key's own certificate comes first",
    );
  });
}

export function tlsFileWarnings(files: TlsFile[], path: Path): string[] {
  return files.flatMap(({ file_name: name }, index) => {
    if (READ_BY_K3S.includes(name)) return [];
    const nearest = nearestName(name, READ_BY_K3S);
    const message = `${quoted(name)} is copied, but k3s takes no CA from a file of that name`;
    return [warningAt([...path, index, 'file_name'], nearest ? `${message}. Did you mean ${nearest}?` : message)];
  });
}
