import { existsSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import type { Config } from '../config';
import { Client } from '../http';
import { read, write } from '../system';
import type { Settings } from './settings';

export interface Snapshot {
  name: string;
  location: string;
  size: number;
  at: Date;
}

export interface Store {
  /** The node that holds its snapshots, or `s3`. */
  holder: string;
  s3?: object;
  list(): Promise<Snapshot[]>;
  get(name: string): Promise<Buffer>;
  put(name: string, bytes: Buffer): Promise<unknown>;
  delete(name: string): Promise<unknown>;
}

export function localStore({ folder, node }: Settings, config: Config): Store {
  const root = config.text('etcd-snapshot-dir') ?? `${folder}/db/snapshots`;
  const describe = (name: string): Snapshot => {
    const { size, mtime } = statSync(`${root}/${name}`);
    return { name, location: `file://${root}/${name}`, size, at: mtime };
  };
  return {
    holder: node.name,
    list: async () => (existsSync(root) ? readdirSync(root).map(describe) : []),
    get: async (name) => readFileSync(`${root}/${name}`),
    put: async (name, bytes) => write(`${root}/${name}`, bytes),
    delete: async (name) => rmSync(`${root}/${name}`),
  };
}

/** Speaks to the bucket on the lab's mirror. */
export function s3Store(config: Config): Store {
  const option = (name: string): string | undefined => config.text(`etcd-s3-${name}`);
  const [endpoint, bucket, prefix] = [option('endpoint') ?? 's3.amazonaws.com', option('bucket'), option('folder')];
  if (!bucket) throw new Error('failed to initialize S3 client: s3 bucket name was not set');
  if (endpoint.includes('/'))
    throw new Error('failed to initialize S3 client: Endpoint url cannot have fully qualified paths.');
  const client = new Client(`${config.on('etcd-s3-insecure') ? 'http' : 'https'}://${endpoint}`, {
    ca: read('/etc/ssl/certs/ca-certificates.crt'),
    auth: `${option('access-key')}:${option('secret-key')}`,
  });
  const keyOf = (name: string): string => (prefix ? `${prefix.replace(/\/$/, '')}/${name}` : name);
  const pathOf = (name: string): string => encodeURI(`/${bucket}/${keyOf(name)}`);
  return {
    holder: 's3',
    s3: { endpoint, bucket, prefix, region: option('region') ?? 'us-east-1' },
    list: async () =>
      (await client.get(`/${bucket}`))
        .map(({ key, size, at }: any) => ({
          name: key.split('/').at(-1),
          location: `s3://${bucket}/${key}`,
          size,
          at: new Date(at),
        }))
        .filter(({ name, location }: Snapshot) => location === `s3://${bucket}/${keyOf(name)}`),
    get: (name) => client.bytes('GET', pathOf(name)),
    put: (name, bytes) => client.bytes('PUT', pathOf(name), bytes, 'application/octet-stream'),
    delete: (name) => client.bytes('DELETE', pathOf(name)),
  };
}
