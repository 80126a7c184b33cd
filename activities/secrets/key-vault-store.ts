import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { SecretProperties } from '@azure/keyvault-secrets';
import pLimit from 'p-limit';
import { GarboardError, requireFormat } from '../../shared/errors';
import { digestOf } from '../../shared/json';
import type { KeyVault } from './key-vault';
import type { SecretStore } from './store';

const FORMAT = 1;
const NAMING_KEY = 'garboard-naming-key';
/** Of base64. The vault takes 25 KB for one secret. */
const PART_LENGTH = 24_000;
const PARTS_AT_ONCE = 8;
/** The vault dates versions in whole seconds, and stores one a moment after it dates it. */
const SETTLING_MS = 3000;

/** A secret in base64, or the versions of its parts. A version never changes, so a reader gets one writer's parts. */
type Entry = { format: number } & ({ value: string } | { parts: string[] });

/** Any number of workers of one service may use one vault. Two services may not: each would prune the other's secrets. */
export function keyVaultSecretStore(vault: KeyVault): SecretStore {
  const limit = pLimit(PARTS_AT_ONCE);
  let namingKey: Promise<Uint8Array> | undefined;

  async function read(id: string): Promise<{ value?: string; properties: SecretProperties } | undefined> {
    const secret = await vault.get(id);
    if (!secret) return undefined;
    const entry = parseEntry(secret.value, `${id} in ${vault.url}`);
    const readPart = async (version: string, index: number): Promise<string | undefined> =>
      (await vault.get(partId(id, index), version))?.value;
    const parts = 'value' in entry ? [entry.value] : await limit.map(entry.parts, readPart);
    const value = parts.includes(undefined) ? undefined : Buffer.from(parts.join(''), 'base64').toString();
    return { value, properties: secret.properties };
  }

  return {
    async put(cluster, name, value) {
      const [id, tags] = [idOf(cluster, name), { cluster, name }];
      // Each plan puts its secrets again. A vault cannot back up a secret that has over 500 versions.
      const stored = await read(id);
      if (stored?.value === value && (await vault.touch(stored.properties))) return;
      const encoded = Buffer.from(value).toString('base64');
      const write = (entry: Entry): Promise<string> => vault.set(id, JSON.stringify(entry), tags);
      if (encoded.length <= PART_LENGTH) return void (await write({ format: FORMAT, value: encoded }));

      const [first = '', ...rest] = encoded.match(new RegExp(`.{1,${PART_LENGTH}}`, 'g')) ?? [];
      const parts = [await vault.set(partId(id, 0), first, tags)];
      parts.push(...(await limit.map(rest, (part, index) => vault.set(partId(id, index + 1), part, tags))));
      await write({ format: FORMAT, parts });
    },

    get: async (cluster, name) => (await read(idOf(cluster, name)))?.value,

    // Parts count too, so that those of a put that was cut short are pruned.
    async list(cluster) {
      const newest = new Map<string, number>();
      for (const { tags = {}, name: id, updatedOn } of await vault.list()) {
        if (!tags.name || !id.startsWith(idOf(cluster, tags.name))) continue;
        newest.set(tags.name, Math.max(newest.get(tags.name) ?? 0, Number(updatedOn)));
      }
      return [...newest].map(([name, time]) => ({ name, storedAt: new Date(time) }));
    },

    // The first part is written first and deleted last, so without it there is none.
    async delete(cluster, name) {
      const id = idOf(cluster, name);
      await vault.delete(id);
      const first = partId(id, 0);
      if (!(await vault.get(first))) return;
      const rest = (await vault.list()).filter(({ name }) => name.startsWith(`${id}-`) && name !== first);
      await limit.map(rest, ({ name }) => vault.delete(name));
      await vault.delete(first);
    },

    namingKey: () =>
      (namingKey ??= electNamingKey(vault).catch((error: unknown) => {
        namingKey = undefined;
        throw error;
      })),
  };
}

/**
 * The vault has no "create unless it exists", so each worker that finds no key adds a version, and the oldest wins.
 * Which that is can be known only once a version is so much younger that no rival of the oldest can still turn up.
 */
async function electNamingKey(vault: KeyVault): Promise<Uint8Array> {
  for (let tries = 0; ; tries++) {
    const versions = (await vault.versions(NAMING_KEY))
      .map(({ createdOn, version = '' }) => ({ time: Number(createdOn), version }))
      .sort((a, b) => a.time - b.time || (a.version < b.version ? -1 : 1));
    const [oldest] = versions;
    if (oldest && versions.some(({ time }) => time - oldest.time >= SETTLING_MS)) {
      const subject = `${NAMING_KEY} in ${vault.url}`;
      const entry = parseEntry((await vault.get(NAMING_KEY, oldest.version))?.value, subject);
      return Buffer.from((entry as { value: string }).value, 'base64');
    }
    if (tries > 1) await sleep(SETTLING_MS / 4);
    const candidate: Entry = { format: FORMAT, value: randomBytes(32).toString('base64') };
    await vault.set(NAMING_KEY, JSON.stringify(candidate));
  }
}

/** The cluster's name is there for whoever browses the vault. With it, an id stays within the limit of 127. */
function idOf(cluster: string, name: string): string {
  return `garboard-${cluster}-${digestOf([cluster, name])}`;
}

function partId(id: string, index: number): string {
  return `${id}-${index}`;
}

function parseEntry(text: string | undefined, subject: string): Entry {
  // Not by parsing it, since the parser's message would quote the secret.
  const format = Number(/^\{"format":(\d+),/.exec(text ?? '')?.[1]);
  if (text && format === FORMAT) return JSON.parse(text) as Entry;
  requireFormat(subject, format || 0, FORMAT);
  const remedy = 'Set it to the value of its previous version.';
  throw new GarboardError({ code: 'secret-damaged', subject, cause: 'Garboard did not write this value', remedy });
}
