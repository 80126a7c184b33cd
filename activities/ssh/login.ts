import type { Duplex } from 'node:stream';
import type {
  AnyAuthMethod,
  AuthenticationType,
  Client,
  ClientErrorExtensions,
  KeyboardInteractiveAuthMethod,
  ServerHostKeyAlgorithm,
} from 'ssh2';
import { GarboardError } from '../../shared/errors';
import type { HostKeyPin } from '../../shared/ssh/target';
import type { Credentials } from './credentials';
import { seconds } from './deadline';
import { Dropped, type Hop, hostKeyChanged, refused, subjectOf, unreachable } from './failures';
import { fingerprintIn, pinOf } from './host-key';
import { loadSsh2 } from './library';

export interface Login {
  client: Client;
  socket: Duplex;
  hostKey: HostKeyPin;
}

interface Offer {
  /** What the user calls it. */
  name: string;
  /** What the server calls it. */
  method: AuthenticationType;
  attempt: AnyAuthMethod;
}

export interface Handshake {
  credentials: Credentials;
  hostKeyAlgorithms: ServerHostKeyAlgorithm[];
  /** Bounds the key exchange, and each credential. */
  stepMs: number;
}

/** Checks the host's key and logs in. */
export async function logIn(
  socket: Duplex,
  hop: Hop,
  { credentials, hostKeyAlgorithms, stepMs }: Handshake,
): Promise<Login> {
  const client = new (await loadSsh2()).Client();
  if (socket.destroyed) throw new Dropped(hop, 'the connection was closed before the login');

  return new Promise<Login>((resolve, reject) => {
    const timer = setTimeout(() => fail(unreachable(hop, `SSH did not answer within ${seconds(stepMs)}`)), stepMs);
    let hostKey = hop.hostKey;
    let accepted: AuthenticationType[] = [];
    const tried = new Set<string>();
    const offers = offersOf(hop.user, credentials, () =>
      fail(refused(hop, 'the login asks for more than a password', 'Use a key, or a user without a second factor')),
    );

    function fail(error: Error): void {
      clearTimeout(timer);
      reject(error);
      socket.destroy();
    }

    function nextOffer(allowed: AuthenticationType[] | null): AnyAuthMethod | false {
      timer.refresh();
      // A password goes only to a server that has said it takes one.
      if (!allowed && offers[0]?.method !== 'publickey') return { type: 'none', username: hop.user };
      accepted = allowed ?? ['publickey'];
      const offer = offers.find(({ method }) => accepted.includes(method));
      if (!offer) return false;
      offers.splice(offers.indexOf(offer), 1);
      tried.add(offer.name);
      return offer.attempt;
    }

    function explain(error: Error & ClientErrorExtensions): Error {
      if (/too many authentication failures/i.test(error.message)) {
        const remedy = "Check the user's name and keys. If an agent holds many keys, name one as agent_identity";
        return refused(hop, `the server refused ${[...tried].join(' and ')}, and allows no more tries`, remedy);
      }
      if (error.level === 'client-authentication') {
        const cause = tried.size > 0 ? `refused ${[...tried].join(' and ')}` : 'takes none of the given credentials';
        const remedy = `Check the user's name and credentials; the server takes: ${accepted.join(', ')}`;
        return refused(hop, `the server ${cause}`, remedy);
      }
      if (error.message.includes('no matching')) {
        const [subject, remedy] = [subjectOf(hop), 'Allow current algorithms in its sshd_config'];
        return new GarboardError({ code: 'ssh-algorithms', subject, cause: error.message, remedy });
      }
      return new Dropped(hop, `the connection ended before the login (${error.message})`);
    }

    client
      .on('ready', () => {
        clearTimeout(timer);
        resolve({ client, socket, hostKey: hostKey as HostKeyPin });
      })
      // An agent that declines one key leaves the others to be tried. After the login, an error only ends the socket.
      .on('error', (error) => error.level !== 'agent' && fail(explain(error)))
      .on('close', () => fail(new Dropped(hop, 'the connection was closed before the login')))
      .on('change password', () => fail(refused(hop, 'the password has expired', 'Log in by hand and change it')))
      .connect({
        sock: socket,
        username: hop.user,
        readyTimeout: 0,
        // The defaults already lead with the quickest key exchange and cipher: Curve25519 and AES-GCM.
        algorithms: { serverHostKey: hostKeyAlgorithms, compress: ['none'] },
        authHandler: (allowed, _partial, next) => next(nextOffer(allowed) as AnyAuthMethod),
        hostVerifier: (key: Buffer) => {
          const presented = pinOf(key);
          if (hostKey && fingerprintIn(hostKey) !== fingerprintIn(presented)) {
            fail(hostKeyChanged(hop, hostKey, presented));
            return false;
          }
          hostKey = presented;
          return true;
        },
      });
  });
}

/** What was given for this host comes before the agent, whose keys may use up the server's patience. */
function offersOf(username: string, { key, password, agent }: Credentials, cannotAnswer: () => void): Offer[] {
  const offers: Offer[] = [];
  if (key) offers.push({ name: 'the private key', method: 'publickey', attempt: { type: 'publickey', username, key } });
  if (password) {
    let answered = false;
    const prompt: KeyboardInteractiveAuthMethod['prompt'] = (_name, _instructions, _language, prompts, answer) => {
      if (answered || prompts.length > 1 || prompts[0]?.echo) return cannotAnswer();
      answered = true;
      answer([password]);
    };
    const name = 'the password';
    offers.push(
      { name, method: 'password', attempt: { type: 'password', username, password } },
      { name, method: 'keyboard-interactive', attempt: { type: 'keyboard-interactive', username, prompt } },
    );
  }
  if (agent)
    offers.push({ name: "the agent's keys", method: 'publickey', attempt: { type: 'agent', username, agent } });
  return offers;
}
