// Turns what inspect.sh says of a host's k3s into an `Installation`.
import { X509Certificate } from 'node:crypto';
import { sha256 } from '../../shared/json';
import type { Installation } from '../../shared/k3s/host';
import { isTag } from '../../shared/k3s/version';
import { caHash } from '../pki';
import type { Scope } from '../scope';
import type { Report } from './report';
import { hasOwnUnit, isOwnSetup, nameSecrets, readSettings } from './settings';

export const STATE_FOLDER = '/var/lib/garboard';
const STARTED_NOTE = '/run/garboard/started';

/** A damaged certificate is k3s's to complain of; it must not hide the rest of the host. */
function fromCertificate<T>(pem: string | undefined, read: (pem: string) => T): T | undefined {
  try {
    return pem === undefined ? undefined : read(pem);
  } catch {
    return undefined;
  }
}

function earliestExpiry(said: Report): string | undefined {
  const expiries = said
    .filesIn(said.text('data'))
    .filter((path) => /(?<!-ca|-ca\.nochain)\.crt$/.test(path))
    .flatMap((path) => fromCertificate(said.get(path), (pem) => new X509Certificate(pem)) ?? [])
    .filter((certificate) => !certificate.ca)
    .map((certificate) => new Date(certificate.validTo).toISOString());
  return expiries.sort()[0];
}

/**
 * A file that is as it is wanted, or as it was written, goes by the hash of its sealed text. The two hashes differ
 * once the cluster has moved to another secret store.
 */
async function manifestsOf(
  said: Report,
  wanted: Record<string, string>,
  scope: Scope,
): Promise<Record<string, string>> {
  const asWanted = Object.entries(await scope.secrets.reveal(wanted)).map(([name, text]) => [
    sha256(text),
    sha256(wanted[name] ?? ''),
    name,
  ]);
  const written = [...asWanted, ...said.lines(`${STATE_FOLDER}/manifests`).map((line) => line.split(' '))];
  const hashes = said.all('manifest').map((line): [string, string] => {
    const [, hash = '', name = ''] = /^(\w+) +- (.*)$/.exec(line) ?? [];
    return [name, written.find(([plain, , ...words]) => plain === hash && words.join(' ') === name)?.[1] ?? hash];
  });
  return Object.fromEntries(hashes);
}

function serviceOf(said: Report): Installation['service'] {
  const active = said.text('active');
  if (said.text('job') || active === 'activating') return 'starting';
  return active === 'active' ? 'active' : 'stopped';
}

export async function readInstallation(
  said: Report,
  scope: Scope,
  wantedManifests: Record<string, string> = {},
): Promise<Installation> {
  const { readable, ...settings } = readSettings(said);
  const data = said.text('data');
  const version = said.text('version');
  const service = serviceOf(said);
  const ownUnit = hasOwnUnit(said);
  const serverCa = said.get(`${data}/server/tls/server-ca.crt`) ?? said.get(`${data}/agent/server-ca.crt`);
  const datastore = settings.config['datastore-endpoint'] ? 'external' : said.all('datastore').at(-1);
  const [started, onDisk] = [STARTED_NOTE, 'fingerprint'].map((name) => said.lines(name).slice(1).join());
  return {
    ...(await nameSecrets(settings, scope)),
    version: isTag(version) ? version : undefined,
    standard: isOwnSetup(said) && readable && said.lines('modes').join() === '600,600',
    service,
    enabled: said.has('enabled'),
    restartPending: ownUnit && service !== 'stopped' && started !== onDisk,
    rollbackPending: said.has('rollback'),
    manifests: await manifestsOf(said, wantedManifests, scope),
    datastore: datastore === 'external' && !said.has('server') ? undefined : (datastore as Installation['datastore']),
    caHash: fromCertificate(serverCa, caHash),
    certificatesExpireAt: earliestExpiry(said),
  };
}
