// Tokens, service accounts and access bindings.
import { constants, generateKeyPairSync, randomBytes, verify } from 'node:crypto';
import { status } from '@grpc/grpc-js';
import type { Cloud } from './cloud';
import { applyMask, checkResource, demand } from './rules';

const keyPair = generateKeyPairSync('rsa', { modulusLength: 2048 });
const KEY = { id: 'ajekey00000000000001', service_account_id: 'ajegarboard000000001' };

/** As `yc iam key create` writes it. */
export const authorizedKey = JSON.stringify(
  {
    ...KEY,
    created_at: '2026-01-01T00:00:00Z',
    key_algorithm: 'RSA_2048',
    public_key: keyPair.publicKey.export({ type: 'spki', format: 'pem' }),
    private_key: `PLEASE DO NOT REMOVE THIS LINE! Yandex.Cloud SA Key ID <${KEY.id}>\n${keyPair.privateKey.export({ type: 'pkcs8', format: 'pem' })}`,
  },
  null,
  2,
);

export class TokenIssuer {
  readonly expiries = new Map<string, number>();
  lifetimeMs = 12 * 3_600_000;
  /** The lab gives a token that its API server knows. */
  mint = () => `t1.${randomBytes(24).toString('base64url')}`;

  issue() {
    const [iamToken, expiresAt] = [this.mint(), new Date(Date.now() + this.lifetimeMs)];
    this.expiries.set(iamToken, expiresAt.getTime());
    return { iamToken, expiresAt };
  }

  expireAll() {
    for (const token of this.expiries.keys()) this.expiries.set(token, 0);
  }

  exchange(jwt: string, audience: string) {
    const [header, claims, signature] = jwt.split('.').map((part) => Buffer.from(part, 'base64url'));
    const key = { key: keyPair.publicKey, padding: constants.RSA_PKCS1_PSS_PADDING, saltLength: 32 };
    const signed = verify('sha256', Buffer.from(jwt.slice(0, jwt.lastIndexOf('.'))), key, signature);
    const { alg, kid, iss, aud, iat, exp } = { ...JSON.parse(String(header)), ...JSON.parse(String(claims)) };
    const known = alg === 'PS256' && kid === KEY.id && iss === KEY.service_account_id;
    demand(signed && known, 'JWT signature validation fails', status.UNAUTHENTICATED);
    demand(aud === audience && exp > Date.now() / 1000 && exp - iat <= 3600, 'Invalid JWT', status.UNAUTHENTICATED);
    return this.issue();
  }

  check(authorization: unknown) {
    const expiry = this.expiries.get(String(authorization).replace(/^Bearer /, ''));
    demand(expiry !== undefined, 'The token is invalid', status.UNAUTHENTICATED);
    demand(expiry > Date.now(), 'The token has expired', status.UNAUTHENTICATED);
  }
}

export function accountService(cloud: Cloud) {
  const get = ({ serviceAccountId }: any) => cloud.find(cloud.accounts, serviceAccountId, 'Service account');
  return {
    get,
    list(request: any) {
      cloud.requireFolder(request.folderId);
      return cloud.page(
        'serviceAccounts',
        cloud.accounts.filter(({ folderId }) => folderId === request.folderId),
        request,
      );
    },
    listOperations: (request: any) => cloud.operationsOf(get(request).id, request),
    create(request: any) {
      cloud.requireFolder(request.folderId);
      demand(request.name, 'name: is required');
      checkResource(request);
      const taken = cloud.accounts.some(({ name }) => name === request.name);
      demand(!taken, `Service account '${request.name}' already exists`, status.ALREADY_EXISTS);
      const account = { ...request, id: cloud.newId('aje') };
      cloud.accounts.push(account);
      return cloud.operate(`create account ${account.name}`, account.id, { finish() {} });
    },
    update(request: any) {
      const account = get(request);
      demand(request.name, 'name: is required');
      checkResource(request);
      const finish = () => applyMask(account, request, ['name', 'description', 'labels']);
      return cloud.operate(`update account ${account.name}`, account.id, { finish });
    },
    delete(request: any) {
      const account = get(request);
      // Its bindings stay listed, so that a test sees any that were not revoked.
      const finish = () => (cloud.accounts = cloud.accounts.filter((one) => one !== account));
      return cloud.operate(`delete account ${account.name}`, account.id, { finish });
    },
  };
}

/** Folders and keys have the same three calls. */
export function bindingService(cloud: Cloud, kind: 'folders' | 'keys') {
  const requireResource = (id: string) =>
    demand(cloud[kind].includes(id), `Resource ${id} not found`, status.NOT_FOUND);
  const toBinding = (resource: string, { roleId, subject }: any) => ({ resource, role: roleId, account: subject.id });
  return {
    listAccessBindings(request: any) {
      requireResource(request.resourceId);
      const bindings = cloud.bindings
        .filter(({ resource }) => resource === request.resourceId)
        .map(({ role, account }) => ({ roleId: role, subject: { id: account, type: 'serviceAccount' } }));
      return cloud.page('accessBindings', bindings, request);
    },
    setAccessBindings({ resourceId, accessBindings }: any) {
      cloud.bindings = cloud.bindings.filter(({ resource }) => resource !== resourceId);
      cloud.bindings.push(...accessBindings.map((binding: any) => toBinding(resourceId, binding)));
      return cloud.operate(`set roles ${resourceId}`, resourceId, { finish() {} });
    },
    updateAccessBindings({ resourceId, accessBindingDeltas: deltas }: any) {
      requireResource(resourceId);
      demand(deltas.length >= 1 && deltas.length <= 1000, 'access_binding_deltas: must have 1-1000 items');
      for (const { action, accessBinding } of deltas) {
        demand(
          [1, 2].includes(action) && accessBinding.subject.type === 'serviceAccount',
          'action or subject is invalid',
        );
        if (action === 1) cloud.find(cloud.accounts, accessBinding.subject.id, 'Service account');
      }
      function finish() {
        for (const { action, accessBinding } of deltas) {
          const { resource, role, account } = toBinding(resourceId, accessBinding);
          cloud.bindings = cloud.bindings.filter(
            (one) => !(one.resource === resource && one.role === role && one.account === account),
          );
          if (action === 1) cloud.bindings.push({ resource, role, account, from: cloud.tick + cloud.grantTicks });
        }
      }
      return cloud.operate(`${deltas[0].action === 1 ? 'grant' : 'revoke'} roles ${resourceId}`, resourceId, {
        finish,
      });
    },
  };
}
