// A stand-in for Yandex Cloud, served over TLS from the vendor's own gRPC definitions.
import { Metadata, Server, ServerCredentials, status } from '@grpc/grpc-js';
import { Status } from '@yandex-cloud/nodejs-sdk/dist/generated/google/rpc/status';
import * as tokens from '@yandex-cloud/nodejs-sdk/dist/generated/yandex/cloud/iam/v1/iam_token_service';
import { ServiceAccount } from '@yandex-cloud/nodejs-sdk/dist/generated/yandex/cloud/iam/v1/service_account';
import * as accounts from '@yandex-cloud/nodejs-sdk/dist/generated/yandex/cloud/iam/v1/service_account_service';
import * as clusters from '@yandex-cloud/nodejs-sdk/dist/generated/yandex/cloud/k8s/v1/cluster_service';
import * as groups from '@yandex-cloud/nodejs-sdk/dist/generated/yandex/cloud/k8s/v1/node_group_service';
import * as versions from '@yandex-cloud/nodejs-sdk/dist/generated/yandex/cloud/k8s/v1/version_service';
import { SymmetricKeyServiceService } from '@yandex-cloud/nodejs-sdk/dist/generated/yandex/cloud/kms/v1/symmetric_key_service';
import { Operation } from '@yandex-cloud/nodejs-sdk/dist/generated/yandex/cloud/operation/operation';
import { OperationServiceService } from '@yandex-cloud/nodejs-sdk/dist/generated/yandex/cloud/operation/operation_service';
import { ListAccessBindingsResponse } from '@yandex-cloud/nodejs-sdk/dist/generated/yandex/cloud/access/access';
import { FolderServiceService } from '@yandex-cloud/nodejs-sdk/dist/generated/yandex/cloud/resourcemanager/v1/folder_service';
import { serverCertificate, type ServerCertificate } from '../tls';
import { Cloud } from './cloud';
import { accountService, bindingService, TokenIssuer } from './iam';
import { clusterService, groupService } from './kubernetes';
import { demand, Refusal } from './rules';

export { authorizedKey } from './iam';
export { State } from './kubernetes';
export { GB, Refusal } from './rules';

/** The type of each response that is not an operation. */
const RESPONSES: Record<string, { fromPartial(value: any): unknown }> = {
  'token.create': tokens.CreateIamTokenResponse,
  'account.get': ServiceAccount,
  'account.list': accounts.ListServiceAccountsResponse,
  'account.listOperations': accounts.ListServiceAccountOperationsResponse,
  'cluster.list': clusters.ListClustersResponse,
  'cluster.listOperations': clusters.ListClusterOperationsResponse,
  'group.list': groups.ListNodeGroupsResponse,
  'group.listOperations': groups.ListNodeGroupOperationsResponse,
  'version.list': versions.ListVersionsResponse,
  'folder.listAccessBindings': ListAccessBindingsResponse,
  'key.listAccessBindings': ListAccessBindingsResponse,
};

export interface Call {
  method: string;
  request: any;
}

const isWrite = (method: string) => !(method in RESPONSES) && method !== 'operation.get';

export class YandexSimulator {
  cloud = new Cloud();
  tokens = new TokenIssuer();
  calls: Call[] = [];
  /** Sees each call before the cloud does, and may throw a `Refusal`. */
  before?: (call: Call) => void;
  /** Whether a repeated idempotency key gives the first operation back. */
  remembersKeys = true;

  private readonly server = new Server();
  private readonly byKey = new Map<string, unknown>();
  private address = '';

  private constructor(private readonly certificate: ServerCertificate) {}

  static async start(): Promise<YandexSimulator> {
    const simulator = new YandexSimulator(await serverCertificate());
    await simulator.listen();
    return simulator;
  }

  /** The operator's settings that lead here. */
  get settings() {
    return { GARBOARD_YANDEX_ENDPOINT: this.address, GARBOARD_YANDEX_CA_FILE: this.certificate.file };
  }

  get writes(): Call[] {
    return this.calls.filter(({ method }) => isWrite(method));
  }

  /** An empty cloud at the same address. */
  reset() {
    Object.assign(this, {
      cloud: new Cloud(),
      tokens: new TokenIssuer(),
      calls: [],
      before: undefined,
      remembersKeys: true,
    });
  }

  /** A write by someone else, as if from the console. It returns the operation. */
  act(method: string, request: object): any {
    const types: Record<string, any> = {
      'account.create': accounts.CreateServiceAccountRequest,
      'cluster.create': clusters.CreateClusterRequest,
      'cluster.update': clusters.UpdateClusterRequest,
      'group.create': groups.CreateNodeGroupRequest,
      'group.update': groups.UpdateNodeGroupRequest,
    };
    return this.handle(method, types[method].fromPartial(request));
  }

  stop() {
    this.server.forceShutdown();
    this.certificate.dispose();
  }

  private services(): Record<string, [definition: any, handlers: Record<string, (request: any) => unknown>]> {
    const { cloud } = this;
    const availableVersions = [1, 2, 3].map((releaseChannel) => ({ releaseChannel, versions: cloud.versions }));
    const audience = `https://${this.address}/iam/v1/tokens`;
    return {
      token: [tokens.IamTokenServiceService, { create: ({ jwt }) => this.tokens.exchange(jwt, audience) }],
      account: [accounts.ServiceAccountServiceService, accountService(cloud)],
      folder: [FolderServiceService, bindingService(cloud, 'folders')],
      key: [SymmetricKeyServiceService, bindingService(cloud, 'keys')],
      cluster: [clusters.ClusterServiceService, clusterService(cloud)],
      group: [groups.NodeGroupServiceService, groupService(cloud)],
      version: [versions.VersionServiceService, { list: () => ({ availableVersions }) }],
      operation: [
        OperationServiceService,
        { get: ({ operationId }) => cloud.find(cloud.operations, operationId, 'Operation') },
      ],
    };
  }

  private async listen() {
    for (const [service, [definition, handlers]] of Object.entries(this.services())) {
      const served = Object.keys(handlers).map((name) => [name, this.serve(`${service}.${name}`)]);
      this.server.addService(definition, Object.fromEntries(served));
    }
    const { cert, key } = this.certificate;
    const tls = ServerCredentials.createSsl(null, [{ cert_chain: Buffer.from(cert), private_key: Buffer.from(key) }]);
    const port = await new Promise((bound, fail) =>
      this.server.bindAsync('127.0.0.1:0', tls, (error, port) => (error ? fail(error) : bound(port))),
    );
    this.address = `localhost:${port}`;
  }

  private serve(method: string) {
    return ({ request, metadata }: any, respond: (error: unknown, response?: unknown) => void) => {
      try {
        this.cloud.advance();
        if (method !== 'token.create') this.tokens.check(metadata.get('authorization')[0]);
        this.calls.push({
          method,
          request: JSON.parse(JSON.stringify(request, (key, value) => (key === '$type' ? undefined : value))),
        });
        this.before?.({ method, request });
        const [key] = metadata.get('idempotency-key');
        demand(!key || /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/.test(key), 'idempotency-key: must be a UUID');
        const response = (this.remembersKeys && this.byKey.get(key)) || this.handle(method, request);
        if (key) this.byKey.set(key, response);
        respond(null, (RESPONSES[method] ?? Operation).fromPartial(response));
      } catch (error) {
        respond(error instanceof Refusal ? statusOf(error) : { code: status.UNKNOWN, details: String(error) });
      }
    };
  }

  private handle(method: string, request: unknown) {
    const [service, name] = method.split('.');
    return this.services()[service][1][name](request);
  }
}

function statusOf({ code, message, detail }: Refusal) {
  const metadata = new Metadata();
  const details = detail ? [{ typeUrl: `type.googleapis.com/${detail}` }] : [];
  metadata.set(
    'grpc-status-details-bin',
    Buffer.from(Status.encode(Status.fromPartial({ code, message, details })).finish()),
  );
  return { code, details: message, metadata };
}
