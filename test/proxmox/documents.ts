import { generateKeyPairSync } from 'node:crypto';
import { utils, type ParsedKey } from 'ssh2';

export const PUBLIC_KEY = 'ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIFirst+Key/ForTests ops@example.com';
export const PASSWORD = 'a planted cloud-init password';

export function newKeyPair(passphrase?: string) {
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const locked = passphrase && { cipher: 'aes-128-cbc', passphrase };
  const pem = privateKey.export({ type: 'sec1', format: 'pem', ...locked }) as string;
  const key = utils.parseKey(pem, passphrase) as ParsedKey;
  return { privateKey: pem, publicKey: `${key.type} ${key.getPublicSSH().toString('base64')}` };
}

export const group = (more = {}) => ({
  image: 'debian',
  ssh_user: 'debian',
  user_password: PASSWORD,
  ssh_keys: PUBLIC_KEY,
  subnet: '192.0.2.0/24',
  gw: '192.0.2.1',
  ...more,
});

export const pool = (name: string, workers: number, more = {}) => group({ name, workers, ...more });

export function proxmoxSpec({ masters = {}, ...spec }: Record<string, any> = {}): Record<string, any> {
  const common = { cluster_name: 'k', k3s_version: 'v1.34.3+k3s1', proxmox_nodes: ['pve1', 'pve2', 'pve3'] };
  return { ...common, masters: group(masters), pools: [], ...spec };
}

export const master = (index: number) => `k-control-node-${index}`;
export const worker = (poolName: string, index: number) => `k-${poolName}-worker-node-${index}`;
