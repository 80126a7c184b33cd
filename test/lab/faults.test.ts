// Each fault ends in success or in an error that names its cause, and the next apply converges.
import { execFileSync, spawnSync } from 'node:child_process';
import { mkdirSync, rmSync } from 'node:fs';
import { byDepth, onlyWhenLong } from '../faults/depth';
import { etcdMembers, Garboard, traces } from './garboard';
import { nodes, startLab, until, type Host, type K3sDocument, type Lab } from './index';

jest.setTimeout(400_000);

const NEXT = 'v1.34.4+k3s1';

let lab: Lab;
let garboard: Garboard;

async function stop() {
  await garboard.dispose();
  await lab.stop();
}

/** Holds the next script that renames a file onto `path`, just before it does. Gives the pid of that login's sshd. */
async function holdBefore(host: Host, path: string): Promise<() => Promise<string>> {
  const shim = `#!/bin/sh
    for last; do :; done
    if [ "$last" = ${path} ] && rm /var/hold 2>/dev/null; then
      pid=$$
      until [ "$(cat /proc/$pid/comm)" = sshd ]; do pid=$(ps -o ppid= -p $pid | tr -d ' '); done
      echo $pid >/run/held
      while [ -e /run/held ]; do sleep 0.05; done
    fi
    exec /usr/bin/mv "$@"`;
  await host.writeFile('/usr/local/sbin/mv', shim, '755');
  await host.writeFile('/var/hold', '');
  const held = async () => (await host.run('cat /run/held')).stdout.trim();
  return async () => {
    await until(`a script on ${host.name} to write ${path}`, async () => Boolean(await held()));
    return held();
  };
}

const release = (host: Host) => host.exec('rm -f /run/held');

async function powerCycle(host: Host) {
  await host.powerOff();
  await host.powerOn();
}

async function applyWith(document: K3sDocument, fault: () => Promise<unknown>) {
  const applying = garboard.with('apply', document, '--yes');
  const tooEarly = applying.then(({ stderr }) => Promise.reject(new Error(`It ended before the fault:\n${stderr}`)));
  const striking = fault();
  await Promise.race([striking, tooEarly]);
  return applying;
}

async function expectToConverge(document: K3sDocument) {
  await garboard.apply(document);
  await garboard.expectSettled(document);
  const versions = (await nodes(await garboard.kubeconfig())).map(({ metadata, status }) => [
    metadata.name,
    status.nodeInfo.kubeletVersion,
  ]);
  const names = Object.keys({ ...document.spec.agents, ...document.spec.servers });
  expect(versions).toEqual(names.map((name) => [name, document.spec.k3s_version]));
}

describe('an agent behind a bastion', () => {
  const CONFIG = '/etc/rancher/k3s/config.yaml';
  const [alone, withAgent] = [[], ['a1']].map((agents) => () => lab.document({ servers: ['s1'], agents }));
  let agent: Host;

  beforeAll(async () => {
    garboard = new Garboard();
    const hosts = { bastion: { network: 'both' }, s1: {}, a1: { network: 'private' } } as const;
    lab = await startLab({ hosts, light: true });
    agent = lab.host('a1');
    await garboard.apply(alone());
  });
  afterEach(async () => {
    await garboard.apply(alone(), '--approve', 'all');
    const left = await traces(agent);
    if (left.length > 0) throw new Error(`Left on the host: ${left.join(', ')}`);
  });
  afterAll(stop);

  test.each<[string, (sshd: string) => Promise<unknown>]>([
    ['a power cut', () => powerCycle(agent)],
    ['a dropped SSH connection', (sshd) => agent.exec(`kill -KILL ${sshd}`).then(() => release(agent))],
    ...onlyWhenLong<[string, (sshd: string) => Promise<unknown>]>(
      ['an SSH connection that falls silent', (sshd) => agent.exec(`kill -STOP ${sshd}`).then(() => release(agent))],
      ['a reboot of the bastion', () => powerCycle(lab.host('bastion')).then(() => release(agent))],
    ),
  ])('joins through %s in the middle of its install', async (_fault, strike) => {
    const held = await holdBefore(agent, CONFIG);

    expect(await applyWith(withAgent(), () => held().then(strike))).toMatchObject({ code: 0 });

    await expectToConverge(withAgent());
  });

  interface Lasting {
    begin(): Promise<unknown> | void;
    end(): Promise<unknown> | void;
    error: RegExp;
  }
  test.each<[string, Lasting]>([
    [
      'a full disk',
      {
        begin: () =>
          agent.exec(`mkdir /etc/rancher && mount -t tmpfs -o size=4k tmpfs /etc/rancher
            head -c 4096 /dev/zero >/etc/rancher/filler`),
        end: () => agent.exec('umount /etc/rancher'),
        error: /a1: could not write .*full/,
      },
    ],
    ...onlyWhenLong<[string, Lasting]>(
      [
        'a download that is cut off',
        { begin: () => lab.mirror.set({ cutOff: true }), end: () => lab.mirror.reset(), error: /a1: .*mirror\.lab/ },
      ],
      [
        'a lost bastion',
        {
          begin: () => lab.host('bastion').powerOff(),
          end: () => lab.host('bastion').powerOn(),
          error: /a1: .*bastion/,
        },
      ],
    ),
  ])('names %s, and joins once that is over', async (_fault, { begin, end, error }) => {
    await begin();
    const { code, stderr } = await garboard.with('apply', withAgent(), '--yes');
    await end();

    expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringMatching(error) });
    await expectToConverge(withAgent());
  });
});

describe('a cluster', () => {
  beforeEach(() => {
    garboard = new Garboard();
  });
  afterEach(stop);

  test("is created though the state folder's disk fills up, and upgraded through a power cut", async () => {
    lab = await startLab({ hosts: ['s1'], light: true });
    const server = lab.host('s1');
    const document = lab.document({ servers: ['s1'] });
    const filler = `${garboard.home}/filler`;
    mkdirSync(garboard.home);
    execFileSync('mount', ['-t', 'tmpfs', '-o', 'size=16m,mode=700', 'tmpfs', garboard.home]);
    try {
      const installing = await holdBefore(server, '/etc/rancher/k3s/config.yaml');
      const starved = await applyWith(document, async () => {
        await installing();
        spawnSync('cp', ['/dev/zero', filler]);
        await release(server);
      });
      rmSync(filler);
      expect(starved).toMatchObject({ code: 1, stderr: expect.stringMatching(/disk is full/) });
      await expectToConverge(document);

      const upgraded = lab.document({ servers: ['s1'], spec: { k3s_version: NEXT, global_flags: ['--debug'] } });
      // By then it has the new binary, and still the old config.
      const changing = await holdBefore(server, '/etc/rancher/k3s/config.yaml');
      expect(await applyWith(upgraded, () => changing().then(() => powerCycle(server)))).toMatchObject({ code: 0 });
      await expectToConverge(upgraded);
    } finally {
      execFileSync('umount', ['--lazy', garboard.home]);
    }
  });

  test('whose S3 key was revoked can be given a new one, and restored from its own snapshot folder', async () => {
    lab = await startLab({ hosts: ['s1'], light: true });
    const { endpoint, bucket, accessKey, secretKey } = lab.mirror.s3;
    const withKey = (secret_key: string) => {
      const snapshots = { s3: { endpoint, bucket, access_key: accessKey, secret_key } };
      return lab.document({ servers: ['s1'], spec: { snapshots, global_flags: ['--etcd-snapshot-dir /srv/kept'] } });
    };
    await garboard.apply(withKey('a-revoked-key'));

    await expectToConverge(withKey(secretKey));

    const name = (await lab.host('s1').exec('ls /srv/kept')).trim();
    const { stdout, stderr } = await garboard.run(['restore', 'lab', name, '--yes']);
    expect(stdout + stderr).toContain('from its own disk');
  });

  for (const servers of byDepth([], [['s1', 's2', 's3']])) {
    test('stops its roll at a server that is cut off from the others, and goes on once it is back', async () => {
      lab = await startLab({ hosts: servers, light: true });
      const [s1, s2, s3] = lab.hosts;
      await garboard.apply(lab.document({ servers }));
      const document = lab.document({ servers, spec: { global_flags: ['--debug'], start_timeout: '20s' } });
      const changing = await holdBefore(s2, '/etc/rancher/k3s/config.yaml');

      const { code, stderr } = await applyWith(document, async () => {
        await changing();
        await s2.partition([s1, s3]);
        await release(s2);
      });

      expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringMatching(/s2: .*the roll stopped here/) });
      expect(await s3.exec('cat /etc/rancher/k3s/config.yaml')).not.toContain('debug');
      await s2.reconnect();
      await expectToConverge(lab.document({ servers, spec: { global_flags: ['--debug'] } }));
      expect(await etcdMembers(s1)).toEqual(servers);
    });
  }
});
