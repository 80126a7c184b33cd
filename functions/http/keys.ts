import { timingSafeEqual } from 'node:crypto';
import { GarboardError } from '../../shared/errors';
import { sha256 } from '../../shared/json';
import type { Route } from './route';

interface ApiKey {
  name: string;
  scope: 'read' | 'admin';
  value: string;
}

const NAMED_KEY = /^GARBOARD_(READ|ADMIN)_KEY_(\w+)$/;
/** Azure leaves a reference that it cannot resolve as it is. That text is no secret, so it is no key. */
const UNRESOLVED_REFERENCE = '@Microsoft.KeyVault(';

function configuredKeys(settings: NodeJS.ProcessEnv): ApiKey[] {
  return Object.keys(settings)
    .filter((setting) => setting.startsWith('GARBOARD_'))
    .flatMap((setting): ApiKey[] => {
      const value = settings[setting]?.trim();
      if (!value || value.startsWith(UNRESOLVED_REFERENCE)) return [];
      if (setting === 'GARBOARD_API_KEY') return [{ name: 'admin', scope: 'admin', value }];
      const [, scope, name] = NAMED_KEY.exec(setting) ?? [];
      return name ? [{ name: name.toLowerCase(), scope: scope === 'ADMIN' ? 'admin' : 'read', value }] : [];
    });
}

/** Returns the name of the caller's key. */
export function authenticate(authorization: string | null, access: Route['access']): string {
  if (access === 'public') return '';
  const keys = configuredKeys(process.env);
  if (keys.length === 0) {
    const cause = 'it has no API key, so it refuses every request';
    throw new GarboardError({ code: 'unauthorized', subject: 'the service', cause, remedy: 'Set GARBOARD_API_KEY.' });
  }
  const offered = Buffer.from(sha256(/^Bearer +(.+)$/i.exec(authorization ?? '')?.[1] ?? ''));
  const key = keys.find(({ value }) => timingSafeEqual(offered, Buffer.from(sha256(value))));
  if (!key) {
    const cause = authorization ? 'its API key is not one of this service' : 'it has no API key';
    const remedy = 'Send `Authorization: Bearer KEY`. The CLI takes the key from GARBOARD_API_KEY.';
    throw new GarboardError({ code: 'unauthorized', subject: 'the request', cause, remedy });
  }
  if (access === 'admin' && key.scope !== 'admin') {
    const subject = `key ${key.name}`;
    throw new GarboardError({ code: 'forbidden', subject, cause: 'it may only read', remedy: 'Use an admin key.' });
  }
  return key.name;
}
