import { createCipheriv, createDecipheriv, randomBytes } from 'node:crypto';
import { readdir, readFile, rm, stat } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { GarboardError } from '../../shared/errors';
import { CLUSTERS_FOLDER, FORMAT, type Keys, openKeys } from './local-keys';
import { tolerating, replaceFile } from './private-files';
import type { SecretStore } from './store';

const NAME = /^[a-z0-9-]+$/;
const NONCE_BYTES = 12;
const TAG_BYTES = 16;

/** A file for each secret, encrypted with AES-GCM. Any number of processes may use one folder. */
export function localSecretStore(folder: string, key = process.env.GARBOARD_SECRET_KEY): SecretStore {
  let opened: Keys | undefined;
  let opening: Promise<Keys> | undefined;
  // A failure is not remembered, so that a running service recovers once its key is back.
  const keys = async (): Promise<Keys> =>
    (opened ??= await (opening ??= openKeys(resolve(folder), key).finally(() => (opening = undefined))));
  const pathOf = (...names: string[]): string => resolve(folder, CLUSTERS_FOLDER, ...names.map(checkedName));

  return {
    async put(cluster, name, value) {
      await replaceFile(pathOf(cluster, name), encrypt(await keys(), bindingOf(cluster, name), value));
    },

    async get(cluster, name) {
      const [path, storeKeys] = [pathOf(cluster, name), await keys()];
      const content = await tolerating('ENOENT', readFile(path));
      try {
        return content && decrypt(storeKeys, bindingOf(cluster, name), content);
      } catch {
        throw new GarboardError({
          code: 'secret-damaged',
          subject: path,
          cause: 'the secret cannot be decrypted: the file is damaged, was moved, or was written with another key',
          remedy: 'Restore it from a backup',
        });
      }
    },

    async list(cluster) {
      const files = (await tolerating('ENOENT', readdir(pathOf(cluster)))) ?? [];
      const found = files
        .filter((name) => NAME.test(name))
        .map(async (name) => {
          const file = await tolerating('ENOENT', stat(join(pathOf(cluster), name)));
          return file ? [{ name, storedAt: file.mtime }] : [];
        });
      return (await Promise.all(found)).flat();
    },

    delete: async (cluster, name) => rm(pathOf(cluster, name), { force: true }),

    namingKey: async () => (await keys()).naming,
  };
}

function checkedName(name: string): string {
  if (!NAME.test(name)) throw new RangeError(`${JSON.stringify(name)} is not a name in the secret store`);
  return name;
}

/** Authenticated with the value, so that a file copied to another cluster or name does not decrypt. */
function bindingOf(cluster: string, name: string): Buffer {
  return Buffer.from(`${FORMAT}/${cluster}/${name}`);
}

function encrypt(keys: Keys, binding: Buffer, value: string): Buffer {
  const nonce = randomBytes(NONCE_BYTES);
  const cipher = createCipheriv('aes-256-gcm', keys.encryption, nonce).setAAD(binding);
  return Buffer.concat([nonce, cipher.update(value), cipher.final(), cipher.getAuthTag()]);
}

function decrypt(keys: Keys, binding: Buffer, content: Buffer): string {
  const nonce = content.subarray(0, NONCE_BYTES);
  const decipher = createDecipheriv('aes-256-gcm', keys.encryption, nonce, { authTagLength: TAG_BYTES });
  decipher.setAAD(binding).setAuthTag(content.subarray(-TAG_BYTES));
  return Buffer.concat([decipher.update(content.subarray(NONCE_BYTES, -TAG_BYTES)), decipher.final()]).toString();
}
