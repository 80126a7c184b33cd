// Terraform's `connection` block.
import type * as z from 'zod';
import { object, optional } from '../document/structures';
import { boolean, duration, host, port, Refusal, secret, sourced, text } from '../document/values';
import { durationMs } from '../duration';
import { definedOnly } from '../json';
import { parseHostKey } from './connection-host-key';
import type { SshEndpoint, SshTarget } from './target';

export interface Connection {
  type?: string;
  target_platform?: string;
  host?: string;
  port?: number;
  user?: string;
  password?: string;
  private_key?: string;
  private_key_passphrase?: string;
  agent?: boolean;
  agent_identity?: string;
  host_key?: string;
  sudo_password?: string;
  timeout?: string;
  bastion_host?: string;
  bastion_port?: number;
  bastion_user?: string;
  bastion_password?: string;
  bastion_private_key?: string;
  bastion_private_key_passphrase?: string;
  bastion_host_key?: string;
  script_path?: string;
  https?: boolean;
  insecure?: boolean;
  use_ntlm?: boolean;
  cacert?: string;
}

const NO_BASTION = 'none';
const WINRM_ONLY = 'it is for WinRM, and Garboard connects over SSH';
const IGNORED = {
  script_path: 'Garboard sends scripts on standard input and stores none on the host',
  https: WINRM_ONLY,
  insecure: WINRM_ONLY,
  use_ntlm: WINRM_ONLY,
  cacert: WINRM_ONLY,
};
const NO_CERTIFICATES = "SSH user certificates are not supported: add the key itself to the user's authorized_keys";
const PROXY_KEYS = ['proxy_scheme', 'proxy_host', 'proxy_port', 'proxy_user_name', 'proxy_user_password'];

function only(choice: string): z.ZodType<string> {
  const refusal = new Refusal(`must be ${choice}`, 'k3s runs only on Linux, which Garboard reaches over SSH');
  return text((value) => (value === choice ? value : refusal));
}

export function checkPrivateKey(value: string): Refusal | undefined {
  if (/^(ssh|ecdsa)-\S+ AAAA/.test(value)) return new Refusal('is a public key', 'Give the file without .pub');
  const isPath = /^(~|\.{0,2}\/|[A-Za-z]:\\)[^\n]*$/.test(value);
  return isPath ? new Refusal('is a path, not a key', 'Write { file: PATH }, and the CLI reads it') : undefined;
}

export function connectionSchema(): z.ZodType<Connection> {
  const [address, portNumber, password, toggle] = [host(), port(), secret(), boolean()];
  const [privateKey, hostKey] = [secret(checkPrivateKey), sourced(parseHostKey)];
  const user = text((value) => (/^\P{Cc}+$/u.test(value) ? value : new Refusal('must be one line of text')));
  return object(
    {
      type: optional(only('ssh'), 'Only `ssh`.', 'ssh'),
      target_platform: optional(only('unix'), 'Only `unix`.', 'unix'),
      host: optional(address, "Where SSH connects. By default, the node's first `ip`."),
      port: optional(portNumber, 'The SSH port.', 22),
      user: optional(user, 'Who logs in. Any user but root needs sudo.', 'root'),
      password: optional(password, "The user's password."),
      private_key: optional(privateKey, "The user's private key, in OpenSSH or PEM form."),
      private_key_passphrase: optional(password, 'Unlocks `private_key`.'),
      agent: optional(toggle, 'Use the SSH agent. By default it is used if there is one. Only on the embedded host.'),
      agent_identity: optional(text(), "Which of the agent's keys to prefer."),
      host_key: optional(
        hostKey,
        "The host's public key, known_hosts line or SHA256 fingerprint. By default it is pinned at first contact.",
      ),
      sudo_password: optional(password, 'For sudo, if it asks. By default, `password`.'),
      timeout: optional(duration({ zero: false }), 'How long to keep trying to connect.'),
      bastion_host: optional(
        address,
        `A jump host. \`${NO_BASTION}\` takes a node off the one in \`spec.connection\`.`,
      ),
      bastion_port: optional(portNumber, "The bastion's SSH port. By default, `port`."),
      bastion_user: optional(user, 'Who logs in to the bastion. By default, `user`.'),
      bastion_password: optional(password, 'The password for the bastion. By default, `password`.'),
      bastion_private_key: optional(privateKey, 'The key for the bastion. By default, `private_key`.'),
      bastion_private_key_passphrase: optional(password, 'Unlocks that key. By default, `private_key_passphrase`.'),
      bastion_host_key: optional(hostKey, 'As `host_key`, for the bastion.'),
      script_path: optional(text(), `Has no effect: ${IGNORED.script_path}.`),
      https: optional(toggle, `Has no effect: ${IGNORED.https}.`),
      insecure: optional(toggle, `Has no effect: ${IGNORED.insecure}.`),
      use_ntlm: optional(toggle, `Has no effect: ${IGNORED.use_ntlm}.`),
      cacert: optional(sourced(), `Has no effect: ${IGNORED.cacert}.`),
    },
    {
      blankIsAbsent: true,
      refused: {
        ...Object.fromEntries(PROXY_KEYS.map((key) => [key, 'SSH through a proxy is not supported: use bastion_host'])),
        certificate: NO_CERTIFICATES,
        bastion_certificate: NO_CERTIFICATES,
      },
    },
  );
}

/** A node's own settings over the shared ones, less the host key of a bastion that it replaces. */
export function mergeConnections(shared: Connection = {}, own: Connection = {}): Connection {
  const merged = { ...shared, ...own };
  if (shared.bastion_host && merged.bastion_host !== shared.bastion_host)
    merged.bastion_host_key = own.bastion_host_key;
  return merged;
}

export function sshTarget(connection: Connection, defaultHost: string): SshTarget {
  const endpoint: SshEndpoint = {
    host: connection.host ?? defaultHost,
    port: connection.port ?? 22,
    user: connection.user ?? 'root',
    password: connection.password,
    privateKey: connection.private_key,
    passphrase: connection.private_key_passphrase,
    agent: connection.agent,
    agentIdentity: connection.agent_identity,
    hostKey: connection.host_key,
  };
  return definedOnly({
    ...endpoint,
    sudoPassword: connection.sudo_password,
    timeoutMs: connection.timeout === undefined ? undefined : durationMs(connection.timeout),
    bastion: bastionOf(connection, endpoint),
  });
}

function bastionOf(connection: Connection, target: SshEndpoint): SshEndpoint | undefined {
  if (!connection.bastion_host || connection.bastion_host === NO_BASTION) return undefined;
  return definedOnly({
    ...target,
    host: connection.bastion_host,
    port: connection.bastion_port ?? target.port,
    user: connection.bastion_user ?? target.user,
    password: connection.bastion_password ?? target.password,
    privateKey: connection.bastion_private_key ?? target.privateKey,
    passphrase: connection.bastion_private_key_passphrase ?? target.passphrase,
    hostKey: connection.bastion_host_key,
  });
}

/** The settings of a merged connection that do nothing, each with the reason. */
export function idleSettings(connection: Connection): [key: keyof Connection, reason: string][] {
  const keys = Object.keys(definedOnly(connection)) as (keyof Connection)[];
  const needs: Partial<Record<keyof Connection, keyof Connection>> = { private_key_passphrase: 'private_key' };
  return keys.flatMap((key): [keyof Connection, string][] => {
    if (key in IGNORED) return [[key, `has no effect: ${IGNORED[key as keyof typeof IGNORED]}`]];
    const needed = key.startsWith('bastion_') ? 'bastion_host' : needs[key];
    return needed && !connection[needed] ? [[key, `has no effect without ${needed}`]] : [];
  });
}
