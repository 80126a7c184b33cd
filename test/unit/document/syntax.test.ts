import { isIP } from 'node:net';
import fc from 'fast-check';
import { markUrlSecrets } from '../../../shared/document/url-secrets';
import { formatDuration, parseDuration } from '../../../shared/duration';
import { formatTaint, isQualifiedName, parseTaint } from '../../../shared/kubernetes/syntax';
import { cidrContains, cidrsOverlap, parseCidr, parseHost, parseIp } from '../../../shared/network';
import { maskSecrets, unmark } from '../../../shared/secrets';
import { seal, SEEDED } from './documents';

describe('durations', () => {
  it.each([
    ['0', 0],
    ['0s', 0],
    ['1h30m', 5_400_000],
    ['1.5s', 1500],
    ['250ms', 250],
    ['1ns', 1],
  ])('reads %s', (text, ms) => {
    expect(parseDuration(text)).toBe(ms);
  });

  it.each(['', '30', '-1s', '1d', '5 m', 's', '1m30', `${'9'.repeat(30)}h`])('refuses %j', (text) => {
    expect(parseDuration(text)).toBeUndefined();
  });

  it('reads what it writes', () => {
    fc.assert(
      fc.property(fc.nat(), (ms) => parseDuration(formatDuration(ms)) === ms),
      SEEDED,
    );
  });
});

describe('addresses', () => {
  it.each(['10.1', '010.1.1.1', '0x0a.1.1.1', '256.1.1.1', '1.1.1.1/8', 'fe80::1%eth0', ':::', ''])(
    'refuses %j',
    (text) => {
      expect(parseIp(text)).toBeUndefined();
    },
  );

  it('takes only what Node takes, and gives one spelling', () => {
    const noise = fc.string({ unit: fc.constantFrom(...'01f9.:') });
    fc.assert(
      fc.property(fc.oneof(fc.ipV4(), fc.ipV4Extended(), fc.ipV6(), noise), (text) => {
        const ip = parseIp(text);
        if (ip) expect([isIP(text) > 0, parseIp(ip)]).toEqual([true, ip]);
      }),
      { ...SEEDED, numRuns: 2000 },
    );
    expect(parseIp('FD00:0:0:0:0:0:0:01')).toBe('fd00::1');
  });

  it('clears the host bits of a range', () => {
    expect(['10.42.3.4/16', 'fd00:42:0::1/56', '10.0.0.0/33', '10.0.0.0'].map(parseCidr)).toEqual([
      '10.42.0.0/16',
      'fd00:42::/56',
      undefined,
      undefined,
    ]);
  });

  it('finds that two ranges overlap exactly when their numbers do', () => {
    const range = fc.tuple(fc.nat(255), fc.integer({ min: 24, max: 32 })).map(([host, prefix]) => {
      const size = 2 ** (32 - prefix);
      const first = host - (host % size);
      return { cidr: parseCidr(`10.0.0.${host}/${prefix}`)!, first, last: first + size - 1 };
    });
    fc.assert(
      fc.property(range, range, (a, b) => cidrsOverlap(a.cidr, b.cidr) === (a.first <= b.last && b.first <= a.last)),
      SEEDED,
    );
    expect(cidrContains('::/0', '10.0.0.1')).toBe(false);
  });

  it('reads hosts', () => {
    expect(['[fd00::1]', 'Node.Example.', '10.1', 'a:22', '-oProxy'].map(parseHost)).toEqual([
      'fd00::1',
      'node.example',
      undefined,
      undefined,
      undefined,
    ]);
  });
});

describe("Kubernetes's syntax", () => {
  it.each([
    ['a', true],
    ['example.com/A_b.c', true],
    ['Example.com/a', false],
    ['a/b/c', false],
    ['/a', false],
    ['a-', false],
    ['a\n', false],
    ['a'.repeat(64), false],
  ])('judges the key %j', (key, valid) => {
    expect(isQualifiedName(key)).toBe(valid);
  });

  it.each(['a=b:NoSchedule', 'example.com/a:NoExecute'])('reads and writes the taint %s', (text) => {
    expect(formatTaint(parseTaint(text)!)).toBe(text);
  });
});

describe('secrets in URLs', () => {
  it.each([
    ['postgres://k3s:p@ss:w/rd@db:5432/k3s?sslmode=require', 'postgres://k3s:(secret)@db:5432/k3s?sslmode=require'],
    ['mysql://k3s:pw@tcp(db:3306)/k3s', 'mysql://k3s:(secret)@tcp(db:3306)/k3s'],
    ['nats://t0ken@bus:4222', 'nats://(secret)@bus:4222'],
    ['postgres://u:pw@db/k3s?password=a@b&user=c@d', 'postgres://u:(secret)@db/k3s?password=(secret)&user=c@d'],
    ['https://etcd-1:2379,https://etcd-2:2379', 'https://etcd-1:2379,https://etcd-2:2379'],
    ['prefix=user@example.com', 'prefix=user@example.com'],
  ])('hides those in %s', (url, masked) => {
    expect(maskSecrets(markUrlSecrets(url))).toBe(masked);
  });

  it('hides any password whole, loses none of it, and leaves its reference alone', () => {
    fc.assert(
      fc.property(fc.string({ minLength: 1 }), (password) => {
        const url = `postgres://k3s:${password}@db/k3s`;
        const marked = markUrlSecrets(url);
        expect([maskSecrets(marked), unmark(marked), markUrlSecrets(seal(marked))]).toEqual([
          'postgres://k3s:(secret)@db/k3s',
          url,
          seal(marked),
        ]);
      }),
      SEEDED,
    );
  });
});
