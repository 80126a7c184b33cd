// Who the service is to Azure. It picks one source from its settings and tries no other, so it probes no address.
import { readFileSync } from 'node:fs';
import type { AccessToken, TokenCredential } from '@azure/identity';
import { GarboardError, messageOf } from '../../shared/errors';

export interface AzureIdentity extends TokenCredential {
  getToken(scopes: string | string[]): Promise<AccessToken>;
  /** Drops the tokens it holds, after Azure has turned one down. */
  forget(): void;
  /** For every client of an Azure endpoint. */
  readonly tlsOptions?: { ca: string };
}

export type IdentitySource = 'secret' | 'certificate' | 'federated-file' | 'github' | 'managed' | 'cli';

const SIGN_IN =
  'Set AZURE_TENANT_ID and AZURE_CLIENT_ID, with AZURE_CLIENT_SECRET, AZURE_CLIENT_CERTIFICATE_PATH or AZURE_FEDERATED_TOKEN_FILE, where Garboard runs; or run `az login` there.';

export function identitySource(settings: NodeJS.ProcessEnv): IdentitySource {
  if (settings.AZURE_CLIENT_SECRET) return 'secret';
  if (settings.AZURE_CLIENT_CERTIFICATE_PATH) return 'certificate';
  if (settings.AZURE_FEDERATED_TOKEN_FILE) return 'federated-file';
  if (settings.ACTIONS_ID_TOKEN_REQUEST_URL && settings.AZURE_CLIENT_ID) return 'github';
  // Azure's app hosts set these. The library reads them from the process, and without them asks the metadata address.
  return process.env.IDENTITY_ENDPOINT && process.env.IDENTITY_HEADER ? 'managed' : 'cli';
}

/** Loads nothing and calls nobody until a token is asked for. */
export function azureIdentity(settings: NodeJS.ProcessEnv): AzureIdentity {
  let credential: Promise<TokenCredential> | undefined;
  const identity: AzureIdentity = {
    get tlsOptions() {
      const file = settings.GARBOARD_AZURE_CA_FILE;
      return file ? { ca: readFileSync(file, 'utf8') } : undefined;
    },
    forget: () => (credential = undefined),
    async getToken(scopes) {
      try {
        const token = await (await (credential ??= createCredential(settings, identity.tlsOptions))).getToken(scopes);
        if (!token) throw new Error('no token was issued');
        return token;
      } catch (error) {
        identity.forget();
        throw signInFailure(error);
      }
    },
  };
  return identity;
}

async function createCredential(settings: NodeJS.ProcessEnv, tlsOptions?: { ca: string }): Promise<TokenCredential> {
  const sdk = await import('@azure/identity');
  const required = (name: string): string => {
    if (!settings[name]) throw new Error(`${name} is not set`);
    return settings[name];
  };
  const app = (): [string, string] => [required('AZURE_TENANT_ID'), required('AZURE_CLIENT_ID')];
  // Discovery would ask Microsoft's public cloud about an authority that the operator has already chosen.
  const options = { authorityHost: settings.AZURE_AUTHORITY_HOST, disableInstanceDiscovery: true, tlsOptions };

  switch (identitySource(settings)) {
    case 'secret':
      return new sdk.ClientSecretCredential(...app(), required('AZURE_CLIENT_SECRET'), options);
    case 'certificate': {
      const certificatePath = required('AZURE_CLIENT_CERTIFICATE_PATH');
      const certificatePassword = settings.AZURE_CLIENT_CERTIFICATE_PASSWORD;
      return new sdk.ClientCertificateCredential(...app(), { certificatePath, certificatePassword }, options);
    }
    case 'federated-file': {
      const [tenantId, clientId] = app();
      const tokenFilePath = required('AZURE_FEDERATED_TOKEN_FILE');
      return new sdk.WorkloadIdentityCredential({ ...options, tenantId, clientId, tokenFilePath });
    }
    case 'github': {
      const [url, token] = [required('ACTIONS_ID_TOKEN_REQUEST_URL'), required('ACTIONS_ID_TOKEN_REQUEST_TOKEN')];
      return new sdk.ClientAssertionCredential(...app(), () => githubAssertion(url, token), options);
    }
    case 'managed':
      return new sdk.ManagedIdentityCredential({ clientId: settings.AZURE_CLIENT_ID });
    case 'cli':
      return new sdk.AzureCliCredential({ tenantId: settings.AZURE_TENANT_ID });
  }
}

async function githubAssertion(address: string, token: string): Promise<string> {
  const url = new URL(address);
  url.searchParams.set('audience', 'api://AzureADTokenExchange');
  const response = await fetch(url, {
    headers: { authorization: `Bearer ${token}` },
    signal: AbortSignal.timeout(15_000),
  });
  if (!response.ok) throw new Error(`GitHub gave no OIDC token (HTTP ${response.status})`);
  return ((await response.json()) as { value: string }).value;
}

function signInFailure(error: unknown): GarboardError {
  const words = messageOf(error)
    .split('\n')[0]
    ?.replace(/\.\s*$/, '');
  const transient = /network_error|endpoints_resolution_error|temporarily_unavailable/.test(messageOf(error));
  const failure = { code: 'azure-sign-in', subject: 'Azure', cause: `signing in failed: ${words}` };
  return new GarboardError({ ...failure, ...(transient ? { transient } : { remedy: SIGN_IN }) });
}
