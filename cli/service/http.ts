// `fetch` takes longer to load than a whole `garboard get` may, so this uses Node's plain client.
import { type IncomingMessage, request as plainRequest } from 'node:http';

export interface Request {
  method: 'GET' | 'PUT' | 'POST' | 'DELETE';
  headers?: Record<string, string>;
  body?: string;
}

export interface Response {
  status: number;
  text: string;
}

/** Azure itself ends a request after 230 s. */
const SILENCE_MS = 240_000;

export async function send(url: URL, { method, headers, body = '' }: Request): Promise<Response> {
  const request = url.protocol === 'https:' ? (await import('node:https')).request : plainRequest;
  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    const options = { method, headers: { ...headers, 'content-length': Buffer.byteLength(body) }, timeout: SILENCE_MS };
    const outgoing = request(url, options, resolve);
    outgoing.on('timeout', () => outgoing.destroy(new Error(`no answer in ${SILENCE_MS / 1000} s`)));
    outgoing.on('error', reject).end(body);
  });
  let text = '';
  for await (const chunk of response.setEncoding('utf8') as AsyncIterable<string>) text += chunk;
  return { status: response.statusCode ?? 0, text };
}
