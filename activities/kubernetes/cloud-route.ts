// The way to a managed cluster, whose cloud hands out the credentials at the time of the call.
import https from 'node:https';
import { urlToHttpOptions } from 'node:url';
import type { CloudAccess } from '../../shared/kubernetes/access';
import type { KubeconfigParts } from '../pki/kubeconfig';
import type { Scope } from '../scope';
import { KEEP_ALIVE, type Route } from './route';

export type ApiLogin = Omit<KubeconfigParts, 'name'>;

/** Each is asked once an activity, so it keeps what it can and renews a token that is about to expire. */
export type CloudLogins = {
  [Access in CloudAccess as Access['via']]: (access: Access, scope: Scope) => Promise<ApiLogin>;
};

/** It keeps connections apart by their CA and client certificate. */
const agent = new https.Agent(KEEP_ALIVE);

export async function cloudRoute(logins: CloudLogins, access: CloudAccess, scope: Scope): Promise<Route> {
  const { server, ca, user } = await logins[access.via](access as never, scope);
  const url = new URL(server);
  const { hostname, port } = urlToHttpOptions(url);
  const identity =
    'token' in user
      ? { headers: { authorization: `Bearer ${user.token}` } }
      : { cert: user.certificate, key: user.key };
  return { label: url.host, server: url.host, options: { hostname, port, ca, agent, ...identity } };
}
