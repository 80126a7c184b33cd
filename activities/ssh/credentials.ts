import { promisify } from 'node:util';
import type { BaseAgent, ParsedKey } from 'ssh2';
import { messageOf } from '../../shared/errors';
import { digestOf } from '../../shared/json';
import type { Scope } from '../scope';
import { fingerprintOf } from '../../shared/ssh/pins';
import { within } from './deadline';
import { badCredential, type Hop } from './failures';
import { loadSsh2 } from './library';
import { type KeyReading, readPrivateKey } from './private-key';

const AGENT_TIMEOUT_MS = 5000;
const KEY_MEMORY_MS = 60_000;

export interface Credentials {
  key?: ParsedKey;
  password?: string;
  agent?: BaseAgent<ParsedKey>;
}

/** A password that was read from a file ends in that file's line break. */
export function asTyped(password: string | undefined): string | undefined {
  return password?.replace(/\r?\n$/, '');
}

/** Turns an endpoint's references into what a login offers. */
export class Keyring {
  /** Unlocking a key is slow by design, and a hundred hosts share one. */
  private readonly keys = new Map<string, Promise<KeyReading>>();

  constructor(private readonly agentSocket: string | undefined) {}

  async credentialsFor(hop: Hop, { secrets }: Scope): Promise<Credentials> {
    const { privateKey, passphrase, password } = await secrets.reveal(hop);
    const key = privateKey ? await this.unlock(hop, privateKey, asTyped(passphrase)) : undefined;
    const agent = await this.agentFor(hop).catch((error: unknown) => {
      if (key || password) return undefined;
      const cause = `there is no private key or password to log in with, and ${messageOf(error)}`;
      throw badCredential(hop, cause, 'Give a private key or a password, or load a key into an agent with ssh-add');
    });
    return { key, password: asTyped(password), agent };
  }

  private async unlock(hop: Hop, text: string, passphrase: string | undefined): Promise<ParsedKey> {
    const id = digestOf([text, passphrase]);
    const reading = this.keys.get(id) ?? readPrivateKey(text, passphrase);
    if (!this.keys.has(id)) {
      this.keys.set(id, reading);
      setTimeout(() => this.keys.delete(id), KEY_MEMORY_MS).unref();
    }
    const read = await reading;
    if ('key' in read) return read.key;
    throw badCredential(hop, read.cause, read.remedy);
  }

  /** An agent that offers the wanted identity first, as a server allows only a few tries. */
  private async agentFor({ agent: wanted, agentIdentity }: Hop): Promise<BaseAgent<ParsedKey>> {
    if (wanted === false) throw new Error('the SSH agent is turned off');
    if (!this.agentSocket) throw new Error('there is no SSH agent');
    const agent = (await loadSsh2()).createAgent(this.agentSocket) as BaseAgent<ParsedKey>;
    const listing = promisify(agent.getIdentities.bind(agent))() as Promise<ParsedKey[]>;
    const held = await within(AGENT_TIMEOUT_MS, listing, () => new Error()).catch(() => {
      throw new Error('the SSH agent does not answer');
    });
    const usable = held.filter(({ type }) => !type.includes('-cert-'));
    if (usable.length === 0) throw new Error('the SSH agent holds no Ed25519, ECDSA or RSA key');
    const preferred = usable.filter((key) => agentIdentity && isIdentity(key, agentIdentity));
    agent.getIdentities = (done) => done(null, [...new Set([...preferred, ...usable])]);
    return agent;
  }
}

/** By comment, fingerprint or public key. */
function isIdentity(key: ParsedKey, identity: string): boolean {
  const publicKey = key.getPublicSSH();
  const words = identity.split(/\s+/);
  return (
    key.comment === identity || words.includes(fingerprintOf(publicKey)) || words.includes(publicKey.toString('base64'))
  );
}
