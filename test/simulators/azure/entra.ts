// Entra ID's token endpoint, for the client credentials flow.
import { randomUUID } from 'node:crypto';
import type { Reply, Request } from './server';

export const TENANT = '7e4a4700-0000-4000-8000-000000000001';
const CLIENT = 'c11e4700-0000-4000-8000-000000000002';

export class Entra {
  readonly secret = `client-secret-${randomUUID()}`;
  /** The OIDC token that the application is federated with. */
  readonly assertion = `assertion-${randomUUID()}`;
  /** Each token issued, with its audience: the scope without `/.default`. */
  readonly tokens = new Map<string, { audience: string; expired: boolean }>();
  /** Makes a token's text, where something else has to accept it too. */
  mint: (audience: string) => string = () => `token-${randomUUID()}`;

  constructor(private readonly url: string) {}

  get settings(): Record<string, string> {
    return {
      AZURE_AUTHORITY_HOST: this.url,
      AZURE_TENANT_ID: TENANT,
      AZURE_CLIENT_ID: CLIENT,
      AZURE_CLIENT_SECRET: this.secret,
    };
  }

  /** Ends every token's life now, earlier than its holder was told. */
  expireTokens(): void {
    for (const token of this.tokens.values()) token.expired = true;
  }

  check({ headers }: Pick<Request, 'headers'>, audience: string): 'valid' | 'expired' | 'invalid' {
    const token = this.tokens.get(headers.authorization?.replace(/^Bearer /, '') ?? '');
    if (token?.audience !== audience) return 'invalid';
    return token.expired ? 'expired' : 'valid';
  }

  /** Unset if the request is for another service. */
  answer({ path, text }: Request): Reply | undefined {
    const [, tenant, endpoint] =
      /^\/([^/]+)\/(v2\.0\/\.well-known\/openid-configuration|oauth2\/v2\.0\/token)$/.exec(path) ?? [];
    if (!endpoint) return undefined;
    if (tenant !== TENANT) return refusal(400, 'invalid_tenant', `AADSTS90002: Tenant '${tenant}' not found.`);
    return endpoint.endsWith('token') ? this.issue(new URLSearchParams(text)) : this.describe();
  }

  private describe(): Reply {
    const base = `${this.url}/${TENANT}`;
    const body = {
      issuer: `${base}/v2.0`,
      authorization_endpoint: `${base}/oauth2/v2.0/authorize`,
      token_endpoint: `${base}/oauth2/v2.0/token`,
      jwks_uri: `${base}/discovery/v2.0/keys`,
    };
    return { status: 200, body };
  }

  private issue(form: URLSearchParams): Reply {
    if (form.get('grant_type') !== 'client_credentials') {
      return refusal(400, 'unsupported_grant_type', 'AADSTS70003: The app requested an unsupported grant type.');
    }
    if (form.get('client_id') !== CLIENT) {
      return refusal(400, 'unauthorized_client', 'AADSTS700016: The application was not found in the directory.');
    }
    if (form.get('client_secret') !== this.secret && form.get('client_assertion') !== this.assertion) {
      return refusal(401, 'invalid_client', 'AADSTS7000215: Invalid client secret provided.');
    }
    const audience = /^(\S+)\/\.default$/.exec(form.get('scope') ?? '')?.[1];
    if (!audience) return refusal(400, 'invalid_scope', 'AADSTS1002012: The scope must end in /.default.');
    const token = this.mint(audience);
    this.tokens.set(token, { audience, expired: false });
    return { status: 200, body: { token_type: 'Bearer', expires_in: 3599, access_token: token } };
  }
}

function refusal(status: number, error: string, description: string): Reply {
  return { status, body: { error, error_description: description } };
}
