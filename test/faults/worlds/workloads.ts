import { startObjectApi } from './object-api';
import { planter, type Act, type World } from './world';

const SHOP = { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'shop' } };

async function onAnExternalCluster(
  lifeOf: (cluster: object, plant: (place: string) => string, tls: object) => Act[],
): Promise<World> {
  const { planted, plant } = planter();
  const { kubeconfig, certificate, ...api } = await startObjectApi(plant('bearer', '-'));
  const cluster = { kind: 'external', name: 'prod', provider: { kubeconfig }, manifests: [SHOP] };
  const life = lifeOf(cluster, plant, { certificate: certificate.cert, key: certificate.key });
  return { ...api, options: {}, planted: [...planted, certificate.key], life };
}

const app = (image: string, more: object) => ({
  namespace: 'shop',
  image,
  ports: { 80: { protocol: 'TCP' } },
  ...more,
});

export const externalWorld = () =>
  onAnExternalCluster((cluster, plant, tls) => {
    const secrets = [
      { name: 'db', namespace: 'shop', data: { password: plant('data') } },
      { name: 'site', namespace: 'shop', tls },
      { name: 'pull', namespace: 'shop', registry: { server: 'ghcr.io', username: 'me', password: plant('registry') } },
    ];
    const metadata = { name: 'given', namespace: 'shop' };
    const manifests = [SHOP, { apiVersion: 'v1', kind: 'Secret', metadata, stringData: { key: plant('manifest') } }];
    const [web, old] = ['web', 'old'].map((name) => app('web:1', { name }));
    const changed = { ...cluster, secrets: secrets.slice(0, 1), apps: [{ ...web, image: 'web:2' }] };
    return [
      { name: 'create', method: 'PUT', body: { ...cluster, secrets, manifests, apps: [web, old] } },
      { name: 'change', method: 'PUT', body: changed },
      { name: 'destroy', method: 'DELETE' },
    ];
  });

export const appWorld = () =>
  onAnExternalCluster((cluster, plant) => {
    const environment_variables = { DB_PASSWORD: plant('variable'), GREETING: 'hello' };
    const document = (spec: object) => ({ kind: 'app', name: 'web', cluster: 'prod', spec });
    const guarded = app('web:1', { environment_variables, disruption_budget: { max_unavailable: 1 } });
    return [
      { name: 'register its cluster', method: 'PUT', body: cluster },
      { name: 'create', method: 'PUT', path: '/apps/web', body: document(guarded) },
      { name: 'change', method: 'PUT', path: '/apps/web', body: document(app('web:2', { environment_variables })) },
      { name: 'destroy', method: 'DELETE', path: '/apps/web' },
      { name: 'destroy its cluster', method: 'DELETE' },
    ];
  });
