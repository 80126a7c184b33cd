import { existsSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';

export interface MirrorSettings {
  /** Makes the binary 70 MB, as real k3s is. */
  padded?: boolean;
  /** The checksum file does not match the binary. */
  badChecksum?: boolean;
  /** Assets that answer 404, such as `k3s` or `sha256sum-amd64.txt`. */
  missing?: string[];
  /** Channels answer 503. */
  channelsDown?: boolean;
  /** The connection ends halfway through the binary. */
  cutOff?: boolean;
  /** Channels to add or move. */
  channels?: Record<string, string>;
  /** A file to serve as k3s's install.sh. */
  installer?: string;
}

export const folder = '/run/lab/mirror';
const read = (name: string): string =>
  existsSync(`${folder}/${name}`) ? readFileSync(`${folder}/${name}`, 'utf8') : '';

/** The mirror is a process of its own, steered through files. */
export const mirror = {
  url: 'https://mirror.lab.test/k3s',
  s3: { endpoint: 's3.lab.test', bucket: 'snapshots', accessKey: 'lab-access-key', secretKey: 'lab-secret-key-7f3a9c' },

  settings: (): MirrorSettings => JSON.parse(read('settings.json') || '{}'),

  /** Replaces all settings. */
  set(settings: MirrorSettings): void {
    writeFileSync(`${folder}/settings.new`, JSON.stringify(settings));
    renameSync(`${folder}/settings.new`, `${folder}/settings.json`);
  },

  /** Every request since the last `reset`. */
  requests: (): { from: string; path: string }[] =>
    read('requests.log')
      .split('\n')
      .filter(Boolean)
      .map((line) => JSON.parse(line)),

  /** The keys in the S3 bucket. */
  objects: (): string[] => (existsSync(`${folder}/s3`) ? readdirSync(`${folder}/s3`).map(decodeURIComponent) : []),

  reset(): void {
    for (const name of ['settings.json', 'requests.log', 's3'])
      rmSync(`${folder}/${name}`, { recursive: true, force: true });
  },
};
