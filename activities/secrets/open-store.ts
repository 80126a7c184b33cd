import { join } from 'node:path';
import { GarboardError } from '../../shared/errors';
import { azureIdentity } from '../azure/credential';
import { KeyVault } from './key-vault';
import { keyVaultSecretStore } from './key-vault-store';
import { localSecretStore } from './local-store';
import type { SecretStore } from './store';

/** Azure sets this on every plan. A worker's disk is neither shared nor kept there, so a local store would lose secrets. */
function isOnAzure(settings: NodeJS.ProcessEnv): boolean {
  return Boolean(settings.WEBSITE_SITE_NAME);
}

export function requireVaultOnAzure(settings: NodeJS.ProcessEnv): void {
  if (!isOnAzure(settings) || settings.GARBOARD_KEY_VAULT_URL?.startsWith('https://')) return;
  throw new GarboardError({
    code: 'invalid-setting',
    subject: 'GARBOARD_KEY_VAULT_URL',
    cause: 'on Azure, Garboard needs a key vault for its secrets',
    remedy: 'Set it to https://NAME.vault.azure.net, as infra/azure does.',
  });
}

/** Off Azure a home comes first: a CLI that met a service's vault in its environment would prune that service's secrets. */
export function openStore(settings: NodeJS.ProcessEnv): SecretStore {
  const { GARBOARD_HOME: home, GARBOARD_SECRET_KEY: key, GARBOARD_KEY_VAULT_URL: vaultUrl } = settings;
  if (home && !isOnAzure(settings)) return localSecretStore(join(home, 'secrets'), key);
  if (vaultUrl) return keyVaultSecretStore(new KeyVault(vaultUrl, azureIdentity(settings)));
  const remedy = 'Set GARBOARD_HOME to a folder that lasts, or GARBOARD_KEY_VAULT_URL to a key vault.';
  throw new GarboardError({ code: 'unexpected', subject: 'the service', cause: 'it has no secret store', remedy });
}
