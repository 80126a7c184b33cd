import type * as z from 'zod';
import { object, optional } from '../document/structures';
import { Refusal, secret } from '../document/values';
import { isRecord } from '../json';

/** Exactly one of the two. */
export interface YandexProvider {
  service_account_key?: string;
  iam_token?: string;
}

/** What `yc iam key create` writes. */
export interface AuthorizedKey {
  id: string;
  service_account_id: string;
  private_key: string;
}

export const MAKE_A_KEY = 'Make one with `yc iam key create --service-account-name NAME --output key.json`';

export function providerSchema(): z.ZodType<YandexProvider> {
  const notAKey = new Refusal(
    "is not the JSON of a service account's authorized key",
    `${MAKE_A_KEY}, and give { file: key.json }`,
  );
  return object({
    service_account_key: optional(
      secret((value) => (parseKey(value) ? undefined : notAKey)),
      'The JSON of an authorized key of the service account that Garboard acts as.',
    ),
    iam_token: optional(secret(checkToken), 'An IAM token, from `yc iam create-token`. It lasts 12 hours at most.'),
  });
}

function parseKey(json: string): AuthorizedKey | undefined {
  let key: unknown;
  try {
    key = JSON.parse(json);
  } catch {
    return undefined;
  }
  const complete =
    isRecord(key) && [key.id, key.service_account_id, key.private_key].every((part) => typeof part === 'string');
  return complete ? (key as AuthorizedKey) : undefined;
}

function checkToken(token: string): Refusal | undefined {
  const remedy = 'Give what `yc iam create-token` prints';
  if (/^y\d_/.test(token)) return new Refusal('is an OAuth token, not an IAM token', remedy);
  return /^[\w.=+/~-]+$/.test(token) ? undefined : new Refusal('has characters that no IAM token has', remedy);
}
