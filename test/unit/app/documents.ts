import { parseDocument } from '../../../shared/document/parse';
import { describeFailure } from '../../../shared/errors';
import { kindOf } from '../../../shared/kinds';

export function appDocument(spec: object, name = 'web') {
  return { kind: 'app', name, cluster: 'prod', spec: { namespace: 'shop', image: 'web:1', ...spec } };
}

export function rendered(raw: unknown): any {
  const { document } = parseDocument(raw, { offline: true });
  return kindOf(document).render(document);
}

export function errorsOf(raw: unknown): string[] {
  try {
    parseDocument(raw, { offline: true });
    return [];
  } catch (error: any) {
    return error.failure.parts.map(describeFailure);
  }
}

/** Every input of the module's full example, in its multi-container form and with `ingress` as one host. */
export const moduleExample = {
  name: 'some-name',
  namespace: 'my-namespace',
  image: { 'my-image': 'someimage:v1' },
  image_pull_secrets: ['my-super-secret'],
  ports: {
    'my-image': {
      5000: {
        protocol: 'TCP',
        ingress: 'foo.example.com',
        default_ingress_annotations: 'traefik',
        cert_manager_issuer: 'letsencrypt-prod',
        ingress_annotations: { 'foo.annotations.io': 'bar' },
      },
    },
  },
  hpa: { enabled: true, target_cpu: 50, min_replicas: 4, max_replicas: 20 },
  environment_variables_from_secret: {
    'my-image': {
      SECRET_URL: { secret_name: 'my-secret', secret_key: 'secret-url' },
      PASSWORD: { secret_name: 'my-secret', secret_key: 'password' },
    },
  },
  environment_variables: { 'my-image': { USERNAME: 'user', LOG_LEVEL: 'debug' } },
  readiness_probes: {
    'my-image': { type: 'tcp_socket', tcp_socket: { port: 5000 }, initial_delay_seconds: 15, period_seconds: 10 },
  },
  liveness_probes: {
    'my-image': {
      type: 'http_get',
      http_get: { path: '/nginx_status', port: 80 },
      initial_delay_seconds: 15,
      period_seconds: 10,
    },
  },
};
