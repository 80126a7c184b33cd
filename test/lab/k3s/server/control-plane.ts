// The real API server, controller manager and scheduler.
import { hostname } from 'node:os';
import { Client } from '../http';
import { kubeconfigOf } from '../kubeconfig';
import { argumentsOf, checkArguments, light, retry, startComponent, write } from '../system';
import type { Pki } from './pki';
import type { Settings } from './settings';

export const apiServerUrl = (settings: Settings): string => `https://127.0.0.1:${settings.port + 1}`;

export async function issueCertificates(settings: Settings, pki: Pki): Promise<void> {
  const { config, node, clusterDomain } = settings;
  const names = [
    ...['127.0.0.1', '::1', 'localhost', hostname(), node.name, ...node.ips, ...node.externalIps],
    ...['kubernetes', 'kubernetes.default', 'kubernetes.default.svc', `kubernetes.default.svc.${clusterDomain}`],
    ...[settings.advertiseAddress, settings.apiServiceIp, ...config.items('tls-san')],
  ];
  await Promise.all([
    pki.ensureLeaf('serving-kube-apiserver', 'server-ca', '/CN=kube-apiserver', names),
    pki.ensureLeaf('client-admin', 'client-ca', '/O=system:masters/CN=system:admin'),
    pki.ensureLeaf('client-kube-apiserver', 'client-ca', '/O=system:masters/CN=system:apiserver'),
    pki.ensureLeaf('client-controller', 'client-ca', '/CN=system:kube-controller-manager'),
    pki.ensureLeaf('client-scheduler', 'client-ca', '/CN=system:kube-scheduler'),
    pki.ensureLeaf('client-auth-proxy', 'request-header-ca', '/CN=system:auth-proxy'),
  ]);
}

/** Gives an admin's client once the API server is ready. */
export async function startControlPlane(settings: Settings, pki: Pki, etcdUrl: string): Promise<Client> {
  const { config } = settings;
  const apiServer = {
    'etcd-servers': etcdUrl,
    'secure-port': settings.port + 1,
    'advertise-address': settings.advertiseAddress,
    'service-cluster-ip-range': settings.serviceCidrs.join(),
    'service-node-port-range': config.text('service-node-port-range'),
    'tls-cert-file': pki.path('serving-kube-apiserver.crt'),
    'tls-private-key-file': pki.path('serving-kube-apiserver.key'),
    'client-ca-file': pki.path('client-ca.crt'),
    'anonymous-auth': false,
    'authorization-mode': 'Node,RBAC',
    'enable-admission-plugins': 'NodeRestriction',
    // Both rely on controllers that a light lab does not run.
    'disable-admission-plugins': light ? 'TaintNodesByCondition,ServiceAccount' : undefined,
    'allow-privileged': true,
    profiling: false,
    'service-account-issuer': `https://kubernetes.default.svc.${settings.clusterDomain}`,
    'service-account-key-file': pki.path('service.key'),
    'service-account-signing-key-file': pki.path('service.key'),
    'kubelet-certificate-authority': pki.path('server-ca.crt'),
    'kubelet-client-certificate': pki.path('client-kube-apiserver.crt'),
    'kubelet-client-key': pki.path('client-kube-apiserver.key'),
    'kubelet-preferred-address-types': 'InternalIP',
    'requestheader-client-ca-file': pki.path('request-header-ca.crt'),
    'requestheader-allowed-names': 'system:auth-proxy',
    'requestheader-username-headers': 'X-Remote-User',
    'requestheader-group-headers': 'X-Remote-Group',
    'requestheader-extra-headers-prefix': 'X-Remote-Extra-',
    'proxy-client-cert-file': pki.path('client-auth-proxy.crt'),
    'proxy-client-key-file': pki.path('client-auth-proxy.key'),
  };
  startComponent('kube-apiserver', argumentsOf(apiServer, config.list('kube-apiserver-arg')));

  const controllerArguments = [...config.list('kube-controller-manager-arg'), ...config.list('kube-controller-arg')];
  await checkArguments('kube-controller-manager', controllerArguments);
  await checkArguments('kube-scheduler', config.list('kube-scheduler-arg'));
  const ca = pki.read('server-ca.crt');
  const api = new Client(apiServerUrl(settings), { ca, ...pki.pair('client-admin') });
  await retry(100, () => api.get('/readyz'));
  if (light) return api;

  const common = (name: string): Record<string, string | number> => ({
    kubeconfig: write(
      `${settings.folder}/cred/${name}.kubeconfig`,
      kubeconfigOf(api.url, ca, pki.pair(`client-${name}`)),
    ),
    'secure-port': 0,
  });
  const controllers = {
    ...common('controller'),
    'use-service-account-credentials': true,
    'service-account-private-key-file': pki.path('service.key'),
    'root-ca-file': pki.path('server-ca.crt'),
    'allocate-node-cidrs': true,
    'cluster-cidr': settings.clusterCidrs.join(),
    'service-cluster-ip-range': settings.serviceCidrs.join(),
    'kube-api-qps': 200,
    'kube-api-burst': 400,
  };
  if (!config.on('disable-controller-manager'))
    startComponent('kube-controller-manager', argumentsOf(controllers, controllerArguments));
  if (!config.on('disable-scheduler'))
    startComponent('kube-scheduler', argumentsOf(common('scheduler'), config.list('kube-scheduler-arg')));
  return api;
}
