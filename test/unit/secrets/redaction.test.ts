import fc from 'fast-check';
import { markSecret } from '../../../shared/secrets';
import { memoryScope } from '../../support/memory-secret-store';
import { newKey } from '../../support/ssh-server';

const base64 = (text: string) => Buffer.from(text).toString('base64');
const KEY = newKey('ecdsa');
const CERTIFICATE = `-----BEGIN CERTIFICATE-----\n${base64('a public certificate, which anyone may well read')}\n-----END CERTIFICATE-----\n`;
const HASH = 'ab'.repeat(32);

async function knowing(...values: string[]) {
  const { secrets } = memoryScope();
  await Promise.all(values.map((value) => secrets.keep(value)));
  return secrets;
}

describe('text', () => {
  it('loses any secret, plain or encoded', async () => {
    const secret = fc
      .string({ unit: fc.constantFrom(...'aZ09 "\\\n<&%+/$é😀'), minLength: 10 })
      .map((text) => `1${text}1`);
    const property = fc.asyncProperty(secret, async (value) => {
      const secrets = await knowing(value);
      const forms = [value, JSON.stringify(value).slice(1, -1), base64(value), encodeURIComponent(value)];
      expect(forms.map((form) => secrets.redact(`«${form}»`))).toEqual(Array(4).fill('«(secret)»'));
      for (const user of ['a:', 'ab:', 'abc:']) {
        expect(secrets.redact(base64(user + value))).toMatch(/^.{2,8}\(secret\).{0,4}$/);
      }
    });
    await fc.assert(property, { seed: 1, numRuns: 200 });
  });

  it.each([
    ["a token's password", `K10${HASH}::server:the-password`, 'the-password'],
    ["a Proxmox token's value", 'root@pam!ci=0b7e-41c2-9d', '0b7e-41c2-9d'],
    ["a URL's password", 'postgres://k3s:p%40ssw0rd@db/k3s', 'p%40ssw0rd'],
    ["a kubeconfig's token", 'users:\n- user:\n    token: "abc.def.ghi"\n', 'abc.def.ghi'],
    ['a member of JSON', '{"a":{"b":["member-value"]}}', 'member-value'],
    ['a line of a key', KEY, KEY.split('\n')[2]],
    ['a line of a key in JSON', JSON.stringify({ 'client-ca.key': KEY }), KEY.split('\n')[1]],
    ['a value without its final newline', 'from-a-file\n', 'from-a-file'],
    ['a short password', 'pi', 'pi'],
  ])('loses %s', async (_case, secret, part) => {
    expect((await knowing(secret)).redact(`ping: ${part}.`)).toBe('ping: (secret).');
  });

  it('loses all of two secrets that overlap', async () => {
    expect((await knowing('0123456789', '456789-tail')).redact('0123456789-tail')).toBe('(secret)');
  });

  it.each([
    ['a private key', KEY.trim()],
    ['a private key in JSON', JSON.stringify(KEY.trim()).slice(1, -1)],
    ['a private key that is cut off', KEY.slice(0, 100)],
    ['a private key in base64', base64(KEY)],
    ['a k3s token', `K10${HASH}::node:unknown`],
  ])('loses %s that it has never seen', async (_case, text) => {
    expect((await knowing()).redact(`"${text}"`)).toBe('"(secret)"');
  });

  it('is redacted when it holds keys by the thousand, or a secret is deeply nested', async () => {
    const secrets = await knowing('['.repeat(50_000) + ']'.repeat(50_000));
    expect(secrets.redact(`${KEY.trim()}"`.repeat(20_000))).toBe('(secret)"'.repeat(20_000));
  });

  it('keeps references and masks whole', async () => {
    const secrets = await knowing('secret', '');
    const text = `${await secrets.nameOf('x')} (secret)`;
    expect(secrets.redact(text)).toBe(text);
  });
});

describe('a result', () => {
  it('loses secrets at any depth, known or evident', async () => {
    const result = { log: [{ line: 'bad token s3cret-value' }], key: KEY.trim(), count: 1, none: null };
    const redacted = (await knowing('s3cret-value')).redactResult(result, {});
    expect(redacted).toEqual({ log: [{ line: 'bad token (secret)' }], key: '(secret)', count: 1, none: null });
  });

  it("loses an app's secret only where it was given, or once the cluster uses it too", async () => {
    const { secrets } = memoryScope();
    const reference = await secrets.seal(markSecret('west-europe'));
    await secrets.inPassing.reveal(reference);
    expect(secrets.redactResult('west-europe', {})).toBe('west-europe');
    expect(secrets.redact('in west-europe')).toBe('in (secret)');
    expect(secrets.redactResult('west-europe', { reference })).toBe('(secret)');
    expect(secrets.inPassing.redactResult('west-europe', {})).toBe('(secret)');
    await secrets.reveal(reference);
    expect(secrets.redactResult('west-europe', {})).toBe('(secret)');
  });

  it.each([
    ['a short password', 'ubuntu', ['ubuntu', 'ubuntu-1'], undefined],
    ['what the input holds in plain', 'cluster-2027', ['cluster-2027-a'], { name: 'cluster-2027' }],
    ['a name that only contains a password', 'kubernetes', ['kubernetes.io/os', 'my-kubernetes'], {}],
    ['a certificate', CERTIFICATE, [CERTIFICATE, base64(CERTIFICATE)], {}],
    ['a certificate beside its key', JSON.stringify({ crt: CERTIFICATE, key: KEY }), [CERTIFICATE], {}],
    ["a token's CA hash", `K10${HASH}::server:the-password`, [HASH], {}],
    ["a credential's owner", JSON.stringify({ service_account_id: 'aje6o61dvog2', key: KEY }), ['aje6o61dvog2'], {}],
  ])('keeps %s', async (_case, secret, result, input) => {
    expect((await knowing(secret)).redactResult(result, input)).toEqual(result);
  });
});
