// One gRPC call over TLS, to the endpoints that the operator has set.
import { readFileSync } from 'node:fs';
import type { Client, ServiceError } from '@grpc/grpc-js';
import { Code, YandexError } from './errors';
import type { MethodName } from './sdk';

const DEFAULT_ENDPOINT = '{service}.api.cloud.yandex.net:443';
const CALL_MS = 30_000;
const CHANNEL_OPTIONS = {
  'grpc.primary_user_agent': 'garboard',
  'grpc.service_config_disable_resolution': 1,
  // Calls fail at once between reconnections, so the pauses must be shorter than an activity's retries.
  'grpc.max_reconnect_backoff_ms': 5000,
};

export class Transport {
  private readonly channels = new Map<string, Client>();

  constructor(private readonly settings: NodeJS.ProcessEnv) {}

  addressOf(service: string): string {
    return (this.settings.GARBOARD_YANDEX_ENDPOINT || DEFAULT_ENDPOINT).replace('{service}', service);
  }

  async call<T>(subject: string, name: MethodName, body: object, headers: Record<string, string> = {}): Promise<T> {
    const sdk = await import('./sdk');
    const { host, path, encode, decode } = sdk.methods[name];
    const address = this.addressOf(host);
    let channel = this.channels.get(address);
    if (!channel) {
      const caFile = this.settings.GARBOARD_YANDEX_CA_FILE;
      channel = new sdk.Client(
        address,
        sdk.credentials.createSsl(caFile ? readFileSync(caFile) : null),
        CHANNEL_OPTIONS,
      );
      this.channels.set(address, channel);
    }
    const [metadata, options] = [sdk.Metadata.fromHttp2Headers(headers), { deadline: Date.now() + CALL_MS }];
    return new Promise((resolve, reject) => {
      channel.makeUnaryRequest(path, encode, decode, body, metadata, options, (error, response) =>
        error ? reject(toError(subject, error)) : resolve(response as T),
      );
    });
  }
}

function toError(subject: string, { code, details: message, metadata }: ServiceError): YandexError {
  const isQuota = metadata.get('grpc-status-details-bin').some((details) => details.includes('QuotaFailure'));
  return new YandexError(subject, { code, message, throttled: code === Code.RESOURCE_EXHAUSTED && !isQuota });
}
