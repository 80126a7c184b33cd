import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Cli } from '../support/cli';

export function k3sDocument(name = 'prod', port = 22): string {
  return `kind: k3s
name: ${name}
spec:
  k3s_version: v1.34.3+k3s1
  connection: { user: ubuntu, password: hunter2-hunter2 }
  servers:
    one:
      ip: 192.0.2.10
      connection: { host: 127.0.0.1, port: ${port} }
`;
}

export function save(cli: Cli, file: string, content: string | Buffer): string {
  const path = join(cli.folder, file);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
  return path;
}
