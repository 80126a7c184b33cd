// Finds and fetches k3s releases from the service's side.
import { unescape } from 'node:querystring';
import { GarboardError, messageOf } from '../../shared/errors';
import { sha256 } from '../../shared/json';
import type { ReleaseSource } from '../../shared/k3s/cluster';
import type { Architecture, Release } from '../../shared/k3s/host';
import { isTag } from '../../shared/k3s/version';
import type { Scope } from '../scope';

const BINARIES: Record<Architecture, string> = { amd64: 'k3s', arm64: 'k3s-arm64', arm: 'k3s-armhf' };
const SMALL = { timeoutMs: 20_000, maxBytes: 1024 ** 2 };
const LARGE = { timeoutMs: 240_000, maxBytes: 256 * 1024 ** 2 };
const MAX_REDIRECTS = 5;
const KEEP_BINARY_MS = 10 * 60_000;

function below(base: string, ...segments: string[]): URL {
  const url = new URL(base);
  url.pathname = [url.pathname.replace(/\/+$/, ''), ...segments.map(encodeURIComponent)].join('/');
  return url;
}

/** Without the parts that may hold a credential. */
export function shown(url: URL): string {
  return `${url.origin}${url.pathname}`;
}

function unavailable(url: URL, cause: string, transient: boolean): GarboardError {
  const remedy = transient
    ? 'Try again later, or use a mirror that the service can reach.'
    : 'Check k3s_version and the mirror. A new release has no files at first.';
  return new GarboardError({ code: 'release-unavailable', subject: shown(url), cause, remedy, transient });
}

async function get(
  url: URL,
  { timeoutMs, maxBytes }: typeof SMALL,
  redirect: 'follow' | 'manual' = 'follow',
): Promise<{ location: string | null; body: Buffer }> {
  const login = Buffer.from(`${unescape(url.username)}:${unescape(url.password)}`).toString('base64');
  const headers: Record<string, string> = url.username || url.password ? { authorization: `Basic ${login}` } : {};
  try {
    const { proxiedFetch } = await import('./proxied-fetch');
    const response = await proxiedFetch(shown(url) + url.search, {
      headers,
      redirect,
      signal: AbortSignal.timeout(timeoutMs),
    });
    const { status } = response;
    if (status >= 400) {
      await response.body?.cancel();
      throw unavailable(url, `answered with status ${status}`, status >= 500 || status === 408 || status === 429);
    }
    const chunks: Uint8Array[] = [];
    let size = 0;
    for await (const chunk of response.body ?? []) {
      size += chunk.length;
      if (size > maxBytes) throw unavailable(url, `is larger than ${maxBytes / 1024 ** 2} MiB`, false);
      chunks.push(chunk);
    }
    return { location: response.headers.get('location'), body: Buffer.concat(chunks) };
  } catch (error) {
    if (error instanceof GarboardError) throw error;
    throw unavailable(url, `could not be fetched (${messageOf((error as Error).cause ?? error)})`, true);
  }
}

/** A channel redirects to a page whose last segment is the tag. */
export async function latestOf(input: { source: ReleaseSource; channel: string }, scope: Scope): Promise<string> {
  const channel = below(await scope.secrets.reveal(input.source.channels), input.channel);
  let url = channel;
  for (let redirects = 0; redirects < MAX_REDIRECTS; redirects++) {
    const { location } = await get(url, SMALL, 'manual');
    if (!location || !URL.canParse(location, url.href)) break;
    url = new URL(location, url);
    const tag = unescape(url.pathname.split('/').at(-1) ?? '');
    if (isTag(tag)) return tag;
  }
  throw new GarboardError({
    code: 'unknown-channel',
    subject: shown(channel),
    cause: 'does not lead to a k3s release',
    remedy: 'Set k3s_version to a channel such as stable, or to a tag such as v1.34.3+k3s1.',
  });
}

async function checksumOf(assets: string, tag: string, architecture: Architecture): Promise<string> {
  const url = below(assets, tag, `sha256sum-${architecture}.txt`);
  const { body } = await get(url, SMALL);
  const lines = [...body.toString().matchAll(/^([0-9a-f]{64})[ \t]+\*?(\S+)\s*$/gim)];
  const checksum = lines.find(([, , name]) => name === BINARIES[architecture])?.[1];
  if (!checksum) throw unavailable(url, `has no checksum for ${BINARIES[architecture]}`, false);
  return checksum.toLowerCase();
}

export async function resolveRelease(
  { source, tag: pinned, architectures }: { source: ReleaseSource; tag?: string; architectures: Architecture[] },
  scope: Scope,
): Promise<Release> {
  const { version } = source;
  const tag = pinned ?? (isTag(version) ? version : await latestOf({ source, channel: version }, scope));
  const assets = await scope.secrets.reveal(source.assets);
  const checksums = await Promise.all(
    [...new Set(architectures)].map(async (architecture) => [
      architecture,
      await checksumOf(assets, tag, architecture),
    ]),
  );
  return { tag, assets: source.assets, checksums: Object.fromEntries(checksums) as Release['checksums'] };
}

export interface Binary {
  url: URL;
  checksum: string;
}

export async function binaryOf(release: Release, architecture: Architecture, scope: Scope): Promise<Binary> {
  const url = below(await scope.secrets.reveal(release.assets), release.tag, BINARIES[architecture]);
  const checksum = release.checksums[architecture];
  if (!checksum) throw unavailable(url, `has no checksum for ${architecture}`, false);
  return { url, checksum };
}

async function download({ url, checksum }: Binary): Promise<Buffer> {
  const { body } = await get(url, LARGE);
  if (sha256(body) === checksum) return body;
  throw new GarboardError({
    code: 'bad-checksum',
    subject: shown(url),
    cause: 'does not match its published checksum',
    remedy: 'Check the download source, and any proxy on the way.',
  });
}

const downloads = new Map<string, { bytes: Promise<Buffer>; expiry: NodeJS.Timeout }>();

/** All hosts share one verified download, which is kept until none has asked for a while. */
export function fetchBinary(binary: Binary): Promise<Buffer> {
  const key = `${binary.checksum} ${binary.url.href}`;
  let entry = downloads.get(key);
  if (!entry) {
    const forget = (): void => {
      clearTimeout(expiry);
      downloads.delete(key);
    };
    const expiry = setTimeout(forget, KEEP_BINARY_MS).unref();
    entry = { bytes: download(binary), expiry };
    entry.bytes.catch(forget);
    downloads.set(key, entry);
  }
  entry.expiry.refresh();
  return entry.bytes;
}
