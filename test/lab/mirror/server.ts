// The release mirror. It answers under its own name, and under those that k3s's installer asks.
import { createHash, randomBytes } from 'node:crypto';
import { appendFileSync, readFileSync } from 'node:fs';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { createServer } from 'node:https';
import { mirrorAddress } from '../addresses';
import { folder, mirror, type MirrorSettings } from './control';
import { channels, launcher, versions } from './releases';
import { serveS3 } from './s3';

const binaries = new Map<string, { bytes: Buffer; sha256: string }>();

function binary(tag: string, padded = false): { bytes: Buffer; sha256: string } {
  const key = `${tag} ${padded}`;
  if (!binaries.has(key)) {
    const real = process.env.LAB_K3S_BINARY;
    const bytes = real
      ? readFileSync(real)
      : Buffer.concat([Buffer.from(launcher(tag)), randomBytes(padded ? 70e6 : 0)]);
    binaries.set(key, { bytes, sha256: createHash('sha256').update(bytes).digest('hex') });
  }
  return binaries.get(key)!;
}

function serveChannel(name: string | undefined, settings: MirrorSettings, response: ServerResponse): unknown {
  const all = { ...channels, ...settings.channels };
  if (settings.channelsDown) return response.writeHead(503).end('Service Unavailable');
  if (!name) {
    const data = Object.entries(all).map(([id, latest]) => ({ id, type: 'channel', name: id, latest }));
    return response.setHeader('content-type', 'application/json').end(JSON.stringify({ type: 'collection', data }));
  }
  if (!all[name]) return response.writeHead(404).end('Not Found');
  return response.writeHead(302, { location: `https://github.com/k3s-io/k3s/releases/tag/${all[name]}` }).end();
}

function serveAsset(tag: string, asset: string, settings: MirrorSettings, response: ServerResponse): unknown {
  if (!versions.includes(tag) || settings.missing?.includes(asset)) return response.writeHead(404).end('Not Found');
  const { bytes, sha256 } = binary(tag, settings.padded);
  if (asset === 'sha256sum-amd64.txt') {
    const other = createHash('sha256').update(tag).digest('hex');
    const archives = ['', '.gz', '.zst'].map((suffix) => `${other}  k3s-airgap-images-amd64.tar${suffix}\n`);
    return response.end(`${archives.join('')}${settings.badChecksum ? other : sha256}  k3s\n`);
  }
  if (asset !== 'k3s') return response.writeHead(404).end('Not Found');
  response.setHeader('content-length', bytes.length);
  return settings.cutOff
    ? response.write(bytes.subarray(0, bytes.length >> 1), () => response.destroy())
    : response.end(bytes);
}

async function serve(request: IncomingMessage, response: ServerResponse): Promise<unknown> {
  const url = new URL(request.url!, `https://${request.headers.host}`);
  const path = decodeURIComponent(url.pathname);
  appendFileSync(`${folder}/requests.log`, `${JSON.stringify({ from: request.socket.remoteAddress, path })}\n`);
  if (url.hostname === mirror.s3.endpoint) return serveS3(request, path, response);

  const settings = mirror.settings();
  const channel = /^\/(?:k3s|v1-release)\/channels(?:\/(.*))?$/.exec(path);
  if (channel) return serveChannel(channel[1], settings, response);
  if (path.startsWith('/k3s-io/k3s/releases/tag/')) return response.end('Release notes');
  if (settings.installer && (url.hostname === 'get.k3s.io' || path.endsWith('/install.sh'))) {
    return response.setHeader('content-type', 'text/plain').end(readFileSync(settings.installer));
  }
  const [, tag = '', asset = ''] = /^\/(?:k3s|k3s-io\/k3s\/releases\/download)\/([^/]+)\/([^/]+)$/.exec(path) ?? [];
  return serveAsset(tag, asset, settings, response);
}

const tls = { key: readFileSync(`${folder}/tls.key`), cert: readFileSync(`${folder}/tls.crt`) };
createServer(tls, (request, response) => {
  serve(request, response).catch((error) => response.writeHead(500).end(String(error)));
}).listen(443, mirrorAddress, () => console.log('ready'));
