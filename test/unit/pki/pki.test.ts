import { execFileSync } from 'node:child_process';
import { createPrivateKey, X509Certificate } from 'node:crypto';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parse } from 'yaml';
import * as pki from '../../../activities/pki';
import { sha256 } from '../../../shared/json';

const DAY = 86_400_000;
const folder = mkdtempSync(join(tmpdir(), 'garboard-pki-'));
afterAll(() => rmSync(folder, { recursive: true }));

const openssl = (words: string, input?: string) =>
  execFileSync('openssl', words.split(' '), { cwd: folder, input, encoding: 'utf8', stdio: 'pipe' });
const read = (name: string) => readFileSync(join(folder, name), 'utf8');
const ec = (curve: string) => `ec -pkeyopt ec_paramgen_curve:${curve}`;

function authority(name: string, key: string, { parent = '', isCa = true } = {}) {
  const signer = parent && ` -CA ${parent}.crt -CAkey ${parent}.key`;
  const extensions = `-addext basicConstraints=critical,CA:${isCa} -addext keyUsage=keyCertSign`;
  openssl(
    `req -x509 -nodes -days 30 -newkey ${key} -subj /O=Test/CN=${name}@1 -keyout ${name}.key -out ${name}.crt ${extensions}${signer}`,
  );
  return {
    'client-ca.crt': read(`${name}.crt`) + (parent && read(`${parent}.crt`)),
    'client-ca.key': read(`${name}.key`),
  };
}

function expectVerified(certificate: string, root: string, purpose = 'any') {
  writeFileSync(join(folder, 'trusted.pem'), root);
  writeFileSync(join(folder, 'given.pem'), certificate);
  const flags = `-x509_strict -check_ss_sig -purpose ${purpose} -CAfile trusted.pem -untrusted given.pem`;
  expect(openssl(`verify ${flags} given.pem`)).toBe('given.pem: OK\n');
}

let generated: pki.TlsFiles;
beforeAll(async () => void (generated = await pki.completeCertificateAuthorities({})));

describe('the certificate authorities', () => {
  it('are five different RSA CAs, signed with SHA-256, and a service key', () => {
    const names = ['server-ca', 'client-ca', 'request-header-ca', 'etcd/server-ca', 'etcd/peer-ca'];
    const paths = [...names.flatMap((name) => [`${name}.crt`, `${name}.key`]), 'service.key'];
    expect(Object.keys(generated).sort()).toEqual(paths.sort());
    expect(new Set(Object.values(generated)).size).toBe(11);
    for (const name of names) {
      const certificate = generated[`${name}.crt`];
      expectVerified(certificate, certificate);
      expect(openssl('x509 -noout -text', certificate)).toMatch(/sha256WithRSAEncryption.*2048 bit.*CA:TRUE/s);
      expect(openssl('x509 -noout -pubkey', certificate)).toBe(openssl('pkey -pubout', generated[`${name}.key`]));
    }
    expect(openssl('rsa -check -noout', generated['service.key'])).toBe('RSA key ok\n');
  });

  it('keep what is given, byte for byte', async () => {
    const { 'etcd/peer-ca.crt': _crt, 'etcd/peer-ca.key': _key, ...rest } = generated;
    const given = { ...rest, ...authority('own', ec('P-384')) };
    const complete = await pki.completeCertificateAuthorities(given);
    expect(complete).toMatchObject(given);
    expect(Object.keys(complete)).toHaveLength(11);
  });

  it.each([
    ['client-ca.key: it is missing', () => ({ 'client-ca.key': '' })],
    ['client-ca.crt: it is not a PEM certificate', () => ({ 'client-ca.crt': './ca.crt' })],
    [
      'client-ca.key: it is not the key of the first certificate',
      () => ({ 'client-ca.key': generated['service.key'] }),
    ],
    ['client-ca.crt: it is not a CA certificate', () => authority('leaf', ec('P-256'), { isCa: false })],
    ['client-ca.key: it is an ed25519 key', () => authority('edwards', 'ed25519')],
    [
      'service.key: it is not an unencrypted',
      () => ({ 'service.key': openssl('pkey -aes128 -passout pass:four', generated['service.key']) }),
    ],
  ])('are refused when %s', async (message, change) => {
    await expect(pki.completeCertificateAuthorities({ ...generated, ...change() })).rejects.toThrow(message);
  });

  it('are refused once they have expired', async () => {
    const now = jest.spyOn(Date, 'now').mockReturnValue(Date.now() + 4000 * DAY);
    await expect(pki.issueAdmin(generated, { ttlMs: DAY }).finally(() => now.mockRestore())).rejects.toThrow('expired');
  });
});

describe("an administrator's certificate", () => {
  it.each([
    ['a generated CA', () => generated],
    ['P-384', () => authority('p384', ec('P-384'))],
    ['P-521', () => authority('p521', ec('P-521'))],
    ["k3s's own CA", () => ({ ...authority('k3s', ec('P-256')), 'client-ca.key': openssl('ec -in k3s.key') })],
    ['a chain', () => (authority('root', 'rsa:2048'), authority('middle', ec('P-256'), { parent: 'root' }))],
  ])('is a valid client in system:masters under %s', async (_case, make) => {
    const files = make();
    const { certificate, key } = await pki.issueAdmin(files, { ttlMs: DAY });
    const root = files['client-ca.crt'].split(/(?=-----BEGIN)/).at(-1)!;
    expectVerified(certificate, root, 'sslclient');
    const parsed = new X509Certificate(certificate);
    expect(parsed.subject).toContain('O=system:masters');
    expect(parsed.checkPrivateKey(createPrivateKey(key))).toBe(true);
    expect(Date.parse(parsed.validFrom)).toBeLessThan(Date.now() - 300_000);
    expect(Math.round((Date.parse(parsed.validTo) - Date.now()) / DAY)).toBe(1);
  });

  it('ends no later than its CA', async () => {
    const files = authority('brief', ec('P-256'));
    const { certificate } = await pki.issueAdmin(files, { ttlMs: 365 * DAY });
    expect(new X509Certificate(certificate).validTo).toBe(new X509Certificate(files['client-ca.crt']).validTo);
  });
});

describe('a token', () => {
  it("hashes one certificate's exact file, and a chain's root in DER", () => {
    const root = authority('top', ec('P-256'))['client-ca.crt'];
    expect(pki.caHash(root)).toBe(openssl('dgst -sha256 -r top.crt').slice(0, 64));
    expect(pki.caHash(root.trim())).toBe(sha256(root.trim()));
    const chain = authority('below', ec('P-256'), { parent: 'top' })['client-ca.crt'];
    openssl('x509 -in top.crt -outform DER -out top.der');
    expect(pki.caHash(chain)).toBe(openssl('dgst -sha256 -r top.der').slice(0, 64));
  });

  it('hashes the file when its certificates lead to no root, and finds a root wherever it stands', () => {
    const [root, stranger] = ['apex', 'stranger'].map((name) => authority(name, ec('P-256'))['client-ca.crt']);
    authority('between', ec('P-256'), { parent: 'apex' });
    const rootless = authority('last', ec('P-256'), { parent: 'between' })['client-ca.crt'];
    for (const file of [rootless, root + stranger]) expect(pki.caHash(file)).toBe(sha256(file));
    expect(pki.caHash(rootless + root + stranger)).toBe(sha256(new X509Certificate(root).raw));
  });

  it('gives back its password, in either form', () => {
    expect(pki.generatePassword()).toMatch(/^[0-9a-f]{64}$/);
    expect(pki.secureToken('ab12', 'node', 'a::b:c')).toBe('K10ab12::node:a::b:c');
    expect(['K10ab12::node:a::b:c', 'a::b:c'].map(pki.passwordOf)).toEqual(['a::b:c', 'a::b:c']);
  });
});

it('names the entries of a kubeconfig after the cluster, as kubectl reads them', () => {
  const server = 'https://[fd00::1]:6443';
  const text = pki.renderKubeconfig({ name: 'no', server, ca: 'ca', user: { certificate: 'crt', key: 'key' } });
  expect(parse(text, { version: '1.1' })).toEqual({
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name: 'no', cluster: { server, 'certificate-authority-data': btoa('ca') } }],
    users: [{ name: 'no', user: { 'client-certificate-data': btoa('crt'), 'client-key-data': btoa('key') } }],
    contexts: [{ name: 'no', context: { cluster: 'no', user: 'no' } }],
    'current-context': 'no',
  });
});
