import type Ssh2 from 'ssh2';

export async function loadSsh2(): Promise<typeof Ssh2> {
  return (await import('ssh2')).default;
}
