// A module of its own, so that undici loads on first use.
import { EnvHttpProxyAgent, fetch, type RequestInit, type Response } from 'undici';

/** Node's own fetch ignores HTTPS_PROXY. */
export function proxiedFetch(url: string, init: RequestInit): Promise<Response> {
  return fetch(url, { ...init, dispatcher: new EnvHttpProxyAgent() });
}
