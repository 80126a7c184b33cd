// The kubeconfigs that Azure hands out, and how the service itself signs in to a cluster with them.
import type { CredentialResults } from '@azure/arm-containerservice';
import { parse } from 'yaml';
import { apiVersionOf } from '../../shared/aks/resources';
import { GarboardError } from '../../shared/errors';
import type { AksAccess } from '../../shared/kubernetes/access';
import type { AzureIdentity } from '../azure/credential';
import { expiringCache } from '../expiring-cache';
import type { ApiLogin } from '../kubernetes/cloud-route';
import type { Arm } from './arm';
import { ArmError, subjectOf } from './errors';

export interface Kubeconfig {
  raw: string;
  cluster: { server: string; 'certificate-authority-data'?: string };
  username: string;
  /** With Entra ID, a user has only `exec`. */
  user: {
    'client-certificate-data'?: string;
    'client-key-data'?: string;
    token?: string;
    exec?: { command: string; args: string[] };
  };
}

export async function fetchKubeconfig(arm: Arm, id: string, account: 'User' | 'Admin'): Promise<Kubeconfig> {
  const query = { 'api-version': apiVersionOf('cluster'), ...(account === 'User' && { format: 'exec' }) };
  const { body } = await arm.send(id, {
    method: 'POST',
    url: arm.urlOf(`${id}/listCluster${account}Credential`, query),
  });
  const raw = fromBase64(String((body as CredentialResults).kubeconfigs?.[0]?.value ?? ''));
  try {
    const { clusters, users } = parse(raw) as { clusters: [Kubeconfig]; users: [Kubeconfig & { name: string }] };
    return { raw, cluster: clusters[0].cluster, username: users[0].name, user: users[0].user };
  } catch {
    // The parser's own message would quote the text, which is secret.
    throw new GarboardError({
      code: 'azure-refused',
      subject: subjectOf(id),
      cause: 'Azure gave no readable kubeconfig',
    });
  }
}

/** Unset where local accounts are turned off, or the service may not have that one. */
export function fetchAdminKubeconfig(arm: Arm, id: string): Promise<Kubeconfig | undefined> {
  return fetchKubeconfig(arm, id, 'Admin').catch((error: unknown) => {
    if (error instanceof ArmError && [400, 403].includes(error.status)) return undefined;
    throw error;
  });
}

export function apiOf({ cluster }: Kubeconfig): Omit<ApiLogin, 'user'> {
  return { server: cluster.server, ca: fromBase64(cluster['certificate-authority-data']) };
}

export function certificateOf({ user }: Kubeconfig): ApiLogin['user'] {
  return { certificate: fromBase64(user['client-certificate-data']), key: fromBase64(user['client-key-data']) };
}

function fromBase64(text = ''): string {
  return Buffer.from(text, 'base64').toString();
}

/** On an Entra ID cluster the service is seldom among the admins, so it takes the local account if there is one. */
export function aksLogin(arm: Arm, identity: AzureIdentity): (access: AksAccess) => Promise<ApiLogin> {
  const kubeconfigs = expiringCache<Kubeconfig>();
  const fetchBest = async (id: string): Promise<Kubeconfig> => {
    const own = await fetchKubeconfig(arm, id, 'User');
    return (own.user.exec && (await fetchAdminKubeconfig(arm, id))) || own;
  };

  return async ({ id, uid }) => {
    const kubeconfig = await kubeconfigs(`${id} ${uid}`, () => fetchBest(id));
    const { args } = kubeconfig.user.exec ?? {};
    if (!args) return { ...apiOf(kubeconfig), user: certificateOf(kubeconfig) };
    const { token } = await identity.getToken(`${args[args.indexOf('--server-id') + 1]}/.default`);
    return { ...apiOf(kubeconfig), user: { token } };
  };
}
