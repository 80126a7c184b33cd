// IAM tokens. They live in this process alone, and never enter a workflow's history.
import { constants, sign } from 'node:crypto';
import { GarboardError } from '../../shared/errors';
import { MAKE_A_KEY, type AuthorizedKey, type YandexProvider } from '../../shared/yandex/credentials';
import type { Scope } from '../scope';
import type { Transport } from './transport';

const SUBJECT = 'provider.service_account_key';
/** Longer than any activity that may use the token. */
const RENEW_AHEAD_MS = 5 * 60_000;

interface Token {
  iamToken: string;
  expiresAt: string;
}

export class Tokens {
  /** By the key's reference, which holds for one cluster only. Calls made side by side share one exchange. */
  private readonly known = new Map<string, { token: Promise<string>; renewAt: number }>();

  constructor(private readonly transport: Transport) {}

  async of({ service_account_key: reference, iam_token = '' }: YandexProvider, { secrets }: Scope): Promise<string> {
    if (!reference) return secrets.reveal(iam_token);
    const key = JSON.parse(await secrets.reveal(reference)) as AuthorizedKey;
    const known = this.known.get(reference);
    const token = await (known && Date.now() < known.renewAt ? known.token : this.exchange(reference, key));
    // Naming it has it redacted, and stores nothing.
    await secrets.nameOf(token);
    return token;
  }

  /** After a refusal. Says whether another token can be had. */
  discard({ service_account_key: reference }: YandexProvider): boolean {
    this.known.delete(reference ?? '');
    return reference !== undefined;
  }

  private exchange(reference: string, key: AuthorizedKey): Promise<string> {
    const audience = `https://${this.transport.addressOf('iam').replace(/:443$/, '')}/iam/v1/tokens`;
    const answer = this.transport.call<Token>(SUBJECT, 'token.create', { jwt: signJwt(key, audience) });
    const entry = { token: answer.then(({ iamToken }) => iamToken), renewAt: Infinity };
    answer.then(
      ({ expiresAt }) => (entry.renewAt = Date.parse(expiresAt) - RENEW_AHEAD_MS),
      () => (entry.renewAt = 0),
    );
    this.known.set(reference, entry);
    return entry.token;
  }
}

function signJwt({ id, service_account_id, private_key }: AuthorizedKey, audience: string): string {
  const now = Math.floor(Date.now() / 1000);
  const parts = [
    { typ: 'JWT', alg: 'PS256', kid: id },
    { iss: service_account_id, aud: audience, iat: now, exp: now + 3600 },
  ];
  const content = parts.map((part) => Buffer.from(JSON.stringify(part)).toString('base64url')).join('.');
  try {
    const key = { key: private_key, padding: constants.RSA_PKCS1_PSS_PADDING, saltLength: 32 };
    return `${content}.${sign('sha256', Buffer.from(content), key).toString('base64url')}`;
  } catch {
    const cause = 'its private_key is not an RSA key in PEM form';
    throw new GarboardError({ code: 'invalid-key', subject: SUBJECT, cause, remedy: `${MAKE_A_KEY}.` });
  }
}
