import { existsSync, mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { folder, mirror } from './control';

/** One bucket for the stand-in's snapshots. It takes the keys as basic authentication, and lists in JSON. */
export async function serveS3(request: IncomingMessage, path: string, response: ServerResponse): Promise<unknown> {
  const { accessKey, secretKey, bucket } = mirror.s3;
  const [, name, ...parts] = path.split('/');
  if (request.headers.authorization !== `Basic ${btoa(`${accessKey}:${secretKey}`)}`) {
    return response.writeHead(403).end('Access Denied.');
  }
  if (name !== bucket) return response.writeHead(404).end(`bucket ${name} does not exist`);

  const fileOf = (key: string): string => `${folder}/s3/${encodeURIComponent(key)}`;
  const key = parts.join('/');
  if (!key) {
    const list = mirror
      .objects()
      .map((key) => ({ key, size: statSync(fileOf(key)).size, at: statSync(fileOf(key)).mtime }));
    return response.end(JSON.stringify(list));
  }
  if (request.method === 'PUT') {
    mkdirSync(`${folder}/s3`, { recursive: true });
    writeFileSync(fileOf(key), await buffer(request));
    return response.end();
  }
  if (!existsSync(fileOf(key))) return response.writeHead(404).end('The specified key does not exist.');
  if (request.method !== 'DELETE') return response.end(readFileSync(fileOf(key)));
  rmSync(fileOf(key));
  return response.end();
}
