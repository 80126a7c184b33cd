// Whether a k3s server can take joiners.
import { GarboardError } from '../../shared/errors';
import { passwordOf } from '../pki';
import type { KubernetesClient } from './client';
import { API, hasStatus } from './errors';

/** Throws a transient error while the server is still starting. */
export async function checkTakesJoiners(client: KubernetesClient, agentToken?: string): Promise<void> {
  await client.text({ method: 'GET', path: '/readyz' });
  await checkTakesServers(client);
  if (agentToken !== undefined) await checkServesAgents(client, agentToken);
}

/** k3s offers its CA together with all that a joining server asks for, some seconds before its API is ready. */
export async function checkTakesServers(client: KubernetesClient): Promise<void> {
  const offered = await client.text({ method: 'GET', path: '/cacerts' });
  if (client.serverCa !== undefined && offered.trim() !== client.serverCa.trim()) {
    throw new GarboardError({
      code: 'kubernetes-untrusted',
      subject: API,
      cause: "the server offers joining nodes a CA that is not this cluster's",
      remedy: 'Check whether k3s ran on that host before, or its CA was replaced.',
    });
  }
}

async function checkServesAgents(client: KubernetesClient, token: string): Promise<void> {
  const password = passwordOf(token);
  const authorization = `Basic ${Buffer.from(`node:${password}`).toString('base64')}`;
  try {
    await client.text({ method: 'GET', path: '/v1-k3s/readyz', headers: { authorization } });
  } catch (error) {
    if (!hasStatus(error, 401, 403)) throw error;
    throw new GarboardError({
      code: 'token-refused',
      subject: API,
      cause: 'the server does not accept the token that agents would join with',
      remedy: 'Check whether the token was changed outside Garboard.',
    });
  }
}
