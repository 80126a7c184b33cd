// A cluster's CAs and tokens: made before it exists, or read from one of its servers.
import { GarboardError } from '../../shared/errors';
import { canonicalJson } from '../../shared/json';
import type { K3sCluster, K3sCredentials } from '../../shared/k3s/cluster';
import type { SecretRef } from '../../shared/secrets';
import {
  caHash,
  completeCertificateAuthorities,
  generatePassword,
  passwordOf,
  secureToken,
  TLS_FILE_PATHS,
  type TlsFiles,
} from '../pki';
import type { Scope } from '../scope';
import { READ_TIMEOUT_MS, subjectOf, type RunScript, type Target } from './host-script';

export interface CredentialActivities {
  createCredentials(
    input: Pick<K3sCluster, 'tlsFiles' | 'generateCa' | 'token' | 'agentToken'>,
    scope: Scope,
  ): Promise<K3sCredentials>;
  /** A new token to rotate to. */
  createServerToken(input: { caHash?: string }, scope: Scope): Promise<SecretRef>;
  /** Fails for now while the server has not written them yet. */
  readCredentials(input: Pick<Target, 'ssh' | 'node'> & { dataDir: string }, scope: Scope): Promise<K3sCredentials>;
}

/** In the secure form once the server CA is known. */
function keepToken(token: string, user: 'server' | 'node', hash: string | undefined, scope: Scope): Promise<SecretRef> {
  return scope.secrets.keep(hash ? secureToken(hash, user, passwordOf(token)) : passwordOf(token));
}

async function keepCredentials(
  files: TlsFiles,
  tokens: { server: string; node: string },
  scope: Scope,
): Promise<K3sCredentials> {
  const serverCa = files['server-ca.crt'];
  const hash = serverCa && caHash(serverCa);
  const [pki, token, agentToken] = await Promise.all([
    scope.secrets.keep(canonicalJson(files)),
    keepToken(tokens.server, 'server', hash, scope),
    keepToken(tokens.node, 'node', hash, scope),
  ]);
  return { pki, token, agentToken, ...(hash && { caHash: hash }) };
}

export function credentialActivities(run: RunScript): CredentialActivities {
  return {
    async createCredentials(input, scope) {
      const {
        tlsFiles,
        token = generatePassword(),
        agentToken = generatePassword(),
      } = await scope.secrets.reveal(input);
      const files = input.generateCa ? await completeCertificateAuthorities(tlsFiles) : tlsFiles;
      return keepCredentials(files, { server: token.trim(), node: agentToken.trim() }, scope);
    },

    createServerToken: (input, scope) => keepToken(generatePassword(), 'server', input.caHash, scope),

    async readCredentials(input, scope) {
      const folder = `${input.dataDir}/server`;
      const tlsPath = (name: string): string => `${folder}/tls/${name}`;
      const needed = [`${folder}/token`, ...TLS_FILE_PATHS.map(tlsPath)];
      const values = { with_paths: [[...needed, `${folder}/agent-token`]] };
      const script = { purpose: 'read the credentials', values, main: 'with_paths say_files' };
      const said = await run(input, { ...script, timeoutMs: READ_TIMEOUT_MS }, scope);
      const missing = needed.find((path) => !said.has(path));
      if (missing) {
        const cause = `k3s has not written ${missing} yet`;
        throw new GarboardError({ code: 'credentials-not-ready', subject: subjectOf(input), cause, transient: true });
      }
      const files = Object.fromEntries(TLS_FILE_PATHS.map((name) => [name, said.get(tlsPath(name)) ?? '']));
      const server = said.text(`${folder}/token`);
      return keepCredentials(files, { server, node: said.text(`${folder}/agent-token`) || server }, scope);
    },
  };
}
