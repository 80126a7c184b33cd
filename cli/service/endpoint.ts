import { GarboardError } from '../../shared/errors';

/** Paused operations that may go on: one by its id, or all those of a cluster. */
export type Release = { operation: string } | { cluster: string };

/** Where the API is, for now. */
export interface Endpoint {
  url: string;
  key: string;
  /** `remote`: named by GARBOARD_URL. `serve`: a `garboard serve` on this home. Otherwise it ends with a command. */
  host: 'remote' | 'serve' | 'this-command' | 'other-command';
  /** Resolves to whether anything was paused. Absent where nothing ever is. */
  release?(what: Release): Promise<boolean>;
}

export async function findEndpoint(): Promise<Endpoint> {
  const { GARBOARD_URL: url, GARBOARD_API_KEY: key } = process.env;
  if (!url) return (await import('./local')).localEndpoint();
  if (!/^https?:\/\//i.test(url) || !URL.canParse(url)) {
    throw new GarboardError({
      code: 'invalid-setting',
      subject: 'GARBOARD_URL',
      cause: 'is not an http or https URL',
      remedy: 'Write it as https://HOST, or unset it to keep clusters on this computer.',
    });
  }
  if (!key?.trim()) {
    throw new GarboardError({
      code: 'invalid-setting',
      subject: 'GARBOARD_API_KEY',
      cause: 'is not set',
      remedy: 'The service at GARBOARD_URL needs one of its keys.',
    });
  }
  return { url, key: key.trim(), host: 'remote' };
}
