import { unmark } from '../../../shared/secrets';
import { clusterOf, expectRefusal, oneAgent, parse } from './documents';

// From ssh-keygen, and the fingerprint from ssh-keygen -l.
const KEY = 'AAAAC3NzaC1lZDI1NTE5AAAAINF5+DdgkYEFKNB7Tbh4E8nYzVlpPwq/surhUiyK84US';
const FINGERPRINT = 'SHA256:QTO9NJGIyOG/pYrLoHKKdISWc66phqQxfaY6C632w6o';
const ECDSA_KEY =
  'AAAAE2VjZHNhLXNoYTItbmlzdHAyNTYAAAAIbmlzdHAyNTYAAABBBFm3ULEk+6HGMu+XY6s+N0hgc14gIGc91nzPP3/9dDMpSu6ouCYPXuxyA5YPR5KoV/PV4zaHfVPlfG1REDnxZ6Y=';

const targetOf = (own: object, shared = {}) =>
  unmark(clusterOf({ connection: shared, ...oneAgent({ connection: own }) }).nodes[1]!.ssh);

describe('connection', () => {
  it("is root on port 22 of the node's address by default", () => {
    expect(targetOf({})).toStrictEqual({ host: '192.0.2.20', port: 22, user: 'root' });
  });

  it("puts a node's own settings over the shared ones", () => {
    const own = {
      host: '[2001:db8::1]',
      port: 2222,
      timeout: '1m',
      agent: 'false',
      agent_identity: 'me',
      sudo_password: 's',
    };
    expect(targetOf(own, { user: 'pi', port: 22, password: 'p' })).toStrictEqual({
      host: '2001:db8::1',
      port: 2222,
      user: 'pi',
      password: 'p',
      sudoPassword: 's',
      timeoutMs: 60_000,
      agent: false,
      agentIdentity: 'me',
    });
  });

  const login = { user: 'pi', port: 2222, password: 'p', private_key: 'k', private_key_passphrase: 'f' };

  it("gives a bastion the node's login, as Terraform does, but not its host key", () => {
    expect(targetOf({ ...login, host_key: FINGERPRINT, bastion_host: 'jump' }).bastion).toStrictEqual({
      host: 'jump',
      port: 2222,
      user: 'pi',
      password: 'p',
      privateKey: 'k',
      passphrase: 'f',
    });
  });

  it('gives a bastion its own login, and keeps a host key with its own bastion', () => {
    const bastion = {
      bastion_host: 'jump',
      bastion_port: 22,
      bastion_user: 'j',
      bastion_password: 'q',
      bastion_private_key: 'l',
      bastion_private_key_passphrase: 'g',
    };
    expect(targetOf({ ...login, ...bastion }).bastion).toStrictEqual({
      host: 'jump',
      port: 22,
      user: 'j',
      password: 'q',
      privateKey: 'l',
      passphrase: 'g',
    });
    const shared = { bastion_host: 'jump', bastion_host_key: FINGERPRINT };
    expect(targetOf({}, shared).bastion!.hostKey).toBe(FINGERPRINT);
    expect(targetOf({ bastion_host: 'other' }, shared).bastion).not.toHaveProperty('hostKey');
    expect(targetOf({ bastion_host: 'none' }, shared)).not.toHaveProperty('bastion');
  });

  it.each([
    [{ type: 'winrm' }, 'k3s runs only on Linux'],
    [{ target_platform: 'windows' }, 'k3s runs only on Linux'],
    [{ proxy_host: 'proxy' }, 'use bastion_host'],
    [{ private_key: '~/.ssh/id_rsa' }, '{ file: PATH }'],
    [{ private_key: `ssh-ed25519 ${KEY}` }, 'is a public key'],
    [{ certificate: 'ssh-ed25519-cert-v01@openssh.com AAAA' }, 'authorized_keys'],
    [{ bastion_certificate: { file: 'id-cert.pub' } }, 'authorized_keys'],
    [{ host: 'node:22' }, 'no user, scheme, port or path'],
    [{ password: '\n' }, 'is empty'],
    [{ timeout: '0s' }, 'longer than 0s'],
    [{ host_key: `ssh-ed25519 ${KEY.slice(0, -4)}` }, 'is not a public key'],
    [{ host_key: `ssh-rsa ${KEY}` }, 'is not a public key'],
    [{ host_key: `@cert-authority * ssh-ed25519 ${KEY}` }, "host's own public key"],
    [{ host_key: `a ssh-ed25519 ${KEY}\nb ssh-ed25519 ${KEY.slice(0, -1)}A` }, 'several hosts'],
  ])('refuses %j', (connection, message) => {
    expectRefusal({ connection }, message);
  });

  it('says which settings do nothing', () => {
    expect(parse({ connection: { script_path: '/tmp/x', use_ntlm: true, bastion_user: 'j' } }).warnings.sort()).toEqual(
      [
        'spec.connection.bastion_user: has no effect without bastion_host',
        expect.stringContaining('spec.connection.script_path: has no effect'),
        expect.stringContaining('spec.connection.use_ntlm: has no effect: it is for WinRM'),
      ],
    );
    expect(
      parse({ connection: { bastion_user: 'j' }, ...oneAgent({ connection: { bastion_host: 'jump' } }) }).warnings,
    ).toEqual([]);
  });

  it.each([
    `ssh-ed25519 ${KEY} root@node\n`,
    `[node]:2222,192.0.2.20 ssh-ed25519 ${KEY}`,
    `# node:22 SSH-2.0-OpenSSH\r\nnode ecdsa-sha2-nistp256 ${ECDSA_KEY}\r\n|1|c2FsdA==|aGFzaA== ssh-ed25519 ${KEY}\r\n`,
    `256 ${FINGERPRINT} root@node (ED25519)`,
    `ssh-ed25519 ${FINGERPRINT}=`,
  ])('pins the host key %j', (host_key) => {
    expect(targetOf({ host_key }).hostKey).toBe(`ssh-ed25519 ${FINGERPRINT}`);
  });
});
