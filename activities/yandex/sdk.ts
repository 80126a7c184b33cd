// The calls that Garboard makes, from the vendor's generated definitions. This module is heavy: import it on first use.
// The SDK's sessions are left out, as they fall back on real endpoints and on the metadata address.
import type { MethodDefinition } from '@grpc/grpc-js';
import * as tokens from '@yandex-cloud/nodejs-sdk/dist/generated/yandex/cloud/iam/v1/iam_token_service';
import { ServiceAccount } from '@yandex-cloud/nodejs-sdk/dist/generated/yandex/cloud/iam/v1/service_account';
import * as accounts from '@yandex-cloud/nodejs-sdk/dist/generated/yandex/cloud/iam/v1/service_account_service';
import * as clusters from '@yandex-cloud/nodejs-sdk/dist/generated/yandex/cloud/k8s/v1/cluster_service';
import * as groups from '@yandex-cloud/nodejs-sdk/dist/generated/yandex/cloud/k8s/v1/node_group_service';
import * as versions from '@yandex-cloud/nodejs-sdk/dist/generated/yandex/cloud/k8s/v1/version_service';
import { SymmetricKeyServiceService as key } from '@yandex-cloud/nodejs-sdk/dist/generated/yandex/cloud/kms/v1/symmetric_key_service';
import { Operation } from '@yandex-cloud/nodejs-sdk/dist/generated/yandex/cloud/operation/operation';
import * as operations from '@yandex-cloud/nodejs-sdk/dist/generated/yandex/cloud/operation/operation_service';
import { FolderServiceService as folder } from '@yandex-cloud/nodejs-sdk/dist/generated/yandex/cloud/resourcemanager/v1/folder_service';
import * as access from '@yandex-cloud/nodejs-sdk/dist/generated/yandex/cloud/access/access';

export { Client, credentials, Metadata } from '@grpc/grpc-js';

export interface Method {
  /** The first label of the host that serves it. */
  host: string;
  path: string;
  encode: (json: object) => Buffer;
  decode: (bytes: Buffer) => unknown;
}

function on(host: string) {
  return <Request, Response>(
    definition: Pick<MethodDefinition<Request, Response>, 'path' | 'requestSerialize' | 'responseDeserialize'>,
    request: { fromJSON(json: object): Request },
    response: { toJSON(message: Response): unknown },
  ): Method => ({
    host,
    path: definition.path,
    encode: (json) => definition.requestSerialize(request.fromJSON(json)),
    decode: (bytes) => response.toJSON(definition.responseDeserialize(bytes)),
  });
}

const [mks, iam, kms, manager] = [on('mks'), on('iam'), on('kms'), on('resource-manager')];
const { ClusterServiceService: cluster } = clusters;
const { NodeGroupServiceService: group } = groups;
const { ServiceAccountServiceService: account } = accounts;

export const methods = {
  'cluster.list': mks(cluster.list, clusters.ListClustersRequest, clusters.ListClustersResponse),
  'cluster.create': mks(cluster.create, clusters.CreateClusterRequest, Operation),
  'cluster.update': mks(cluster.update, clusters.UpdateClusterRequest, Operation),
  'cluster.delete': mks(cluster.delete, clusters.DeleteClusterRequest, Operation),
  'cluster.listOperations': mks(
    cluster.listOperations,
    clusters.ListClusterOperationsRequest,
    clusters.ListClusterOperationsResponse,
  ),
  'nodeGroup.list': mks(group.list, groups.ListNodeGroupsRequest, groups.ListNodeGroupsResponse),
  'nodeGroup.create': mks(group.create, groups.CreateNodeGroupRequest, Operation),
  'nodeGroup.update': mks(group.update, groups.UpdateNodeGroupRequest, Operation),
  'nodeGroup.delete': mks(group.delete, groups.DeleteNodeGroupRequest, Operation),
  'nodeGroup.listOperations': mks(
    group.listOperations,
    groups.ListNodeGroupOperationsRequest,
    groups.ListNodeGroupOperationsResponse,
  ),
  'version.list': mks(versions.VersionServiceService.list, versions.ListVersionsRequest, versions.ListVersionsResponse),
  'token.create': iam(
    tokens.IamTokenServiceService.create,
    tokens.CreateIamTokenRequest,
    tokens.CreateIamTokenResponse,
  ),
  'serviceAccount.get': iam(account.get, accounts.GetServiceAccountRequest, ServiceAccount),
  'serviceAccount.list': iam(account.list, accounts.ListServiceAccountsRequest, accounts.ListServiceAccountsResponse),
  'serviceAccount.create': iam(account.create, accounts.CreateServiceAccountRequest, Operation),
  'serviceAccount.update': iam(account.update, accounts.UpdateServiceAccountRequest, Operation),
  'serviceAccount.delete': iam(account.delete, accounts.DeleteServiceAccountRequest, Operation),
  'serviceAccount.listOperations': iam(
    account.listOperations,
    accounts.ListServiceAccountOperationsRequest,
    accounts.ListServiceAccountOperationsResponse,
  ),
  'folder.listAccessBindings': manager(
    folder.listAccessBindings,
    access.ListAccessBindingsRequest,
    access.ListAccessBindingsResponse,
  ),
  'folder.updateAccessBindings': manager(folder.updateAccessBindings, access.UpdateAccessBindingsRequest, Operation),
  'key.listAccessBindings': kms(
    key.listAccessBindings,
    access.ListAccessBindingsRequest,
    access.ListAccessBindingsResponse,
  ),
  'key.updateAccessBindings': kms(key.updateAccessBindings, access.UpdateAccessBindingsRequest, Operation),
  'operation.get': on('operation')(operations.OperationServiceService.get, operations.GetOperationRequest, Operation),
};

export type MethodName = keyof typeof methods;
