import { quote } from 'shlex';
import { completeCertificateAuthorities } from '../../../activities/pki';
import { lazily } from '../../../shared/document/kind';
import { Fleet, fleetActivities, k3sDocument } from '../../fakes';
import { onlyWhenLong } from '../depth';
import { planter, type Act, type World } from './world';

const authorities = lazily(() => completeCertificateAuthorities({}));

export function secretSshSettings(plant: (place: string) => string) {
  const login = ['password', 'private_key', 'private_key_passphrase'];
  const keys = [...login, ...login.map((key) => `bastion_${key}`), 'sudo_password'];
  return { user: 'ops', bastion_host: '192.0.2.200', ...Object.fromEntries(keys.map((key) => [key, plant(key)])) };
}

/** The nodes and hosts of a fleet, without what is random. */
export function stateOf(fleet: Fleet) {
  const hosts = [...fleet.hosts.values()]
    .filter(({ up }) => up)
    .map(({ address, claim, k3s }) => {
      const { token, 'agent-token': agentToken, server, ...config } = k3s?.setup.config ?? {};
      const state = [k3s?.version, Boolean(k3s?.running), k3s?.enabled, Boolean(k3s?.rollback)];
      const namesALiveServer = server && Boolean(fleet.hosts.get(new URL(String(server)).hostname)?.k3s?.hasData);
      return [address, { node: claim?.node, config, state, namesALiveServer }];
    });
  const planes = [...fleet.planes.values()].map(({ members, nodes }) => ({
    members: [...members].sort(),
    nodes: Object.fromEntries(structuredClone(nodes)),
  }));
  return { hosts: Object.fromEntries(hosts), planes, breaches: [...fleet.breaches] };
}

export const deedsOf = (fleet: Fleet) => fleet.history.filter((line) => !line.startsWith('drain'));

export async function k3sWorld(): Promise<World> {
  const fleet = new Fleet();
  const { planted, plant } = planter();
  const inUrl = (place: string) => plant(place, '-');
  const files = await authorities();
  planted.push(files['server-ca.key']);
  const [password, auth, identity_token] = ['registry', 'auth', 'identity'].map((place) => plant(place));
  const [access_key, secret_key, session_token] = ['access', 'secret', 'session'].map((place) => plant(place));
  const secrets = {
    connection: secretSshSettings(plant),
    mirror: `https://reader:${inUrl('mirror')}@mirror.example.com/k3s`,
    kubernetes_certificates: ['server-ca.crt', 'server-ca.key'].map((file_name) => ({
      file_name,
      file_content: files[file_name],
    })),
    global_flags: [
      `--agent-token ${inUrl('agent-token')}`,
      `--vpn-auth ${quote(`name=tailscale,joinKey=${inUrl('vpn')}`)}`,
      `--kube-apiserver-arg ${quote(`oidc-client-secret=${plant('oidc')}`)}`,
    ],
    k3s_install_env_vars: {
      HTTPS_PROXY: `http://user:${inUrl('proxy')}@proxy.example.com:3128`,
      CONTAINERD_API_KEY: plant('variable'),
    },
    registries: {
      mirrors: { 'docker.io': { endpoint: [`https://user:${inUrl('endpoint')}@cache.example.com`] } },
      configs: { 'registry.example.com': { auth: { username: 'puller', password, auth, identity_token } } },
    },
    snapshots: { s3: { bucket: 'backups', access_key, secret_key, session_token } },
  };
  const nodes = { a2: { flags: [`--kubelet-arg ${quote(`some-password=${plant('own-flag')}`)}`] } };
  const changed = { ...secrets, k3s_version: 'v1.34.4+k3s1', nodes: { a1: { labels: { pool: 'b' } } } };
  const snapshots = () => [...fleet.hosts.values()].flatMap((host) => [...host.snapshots.keys()]);
  return {
    options: { activities: fleetActivities(fleet) },
    planted,
    life: [
      { name: 'create', method: 'PUT', body: k3sDocument('s1 s2 s3 a1 a2', { ...secrets, nodes }) },
      { name: 'change', method: 'PUT', body: k3sDocument('s2 s3 s4 a1', changed) },
      ...onlyWhenLong<Act>(
        { name: 'snapshot', method: 'POST', path: '/snapshots?name=kept' },
        { name: 'rotate the certificates', method: 'POST', path: '/rotate?what=certificates' },
        { name: 'rotate the token', method: 'POST', path: '/rotate?what=token' },
        {
          name: 'restore',
          method: 'POST',
          path: () => `/restore?snapshot=${snapshots().find((name) => name.startsWith('kept'))}`,
        },
        { name: 'shrink', method: 'PUT', body: k3sDocument('s2 a1', changed) },
      ),
      { name: 'destroy', method: 'DELETE' },
      { name: 'forget the token', method: 'POST', path: '/forget' },
    ],
    outside: () => stateOf(fleet),
    deeds: () => deedsOf(fleet),
  };
}
