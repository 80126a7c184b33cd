// The part of a user's kubeconfig that counts, if it is safe to use.
import { parseDocument } from 'yaml';
import { GarboardError } from '../errors';
import { isRecord } from '../json';

const USE_A_TOKEN = "Use a service account's token, or a client certificate.";
const EMBED = 'Embed it: `kubectl config view --minify --flatten`.';
const EMBED_TOKEN = 'Put the token itself in `token`.';

/** A kubeconfig comes with a request, so it must not reach the service's programs or files. */
const REFUSED: Record<string, [cause: string, remedy: string]> = {
  exec: ['would run a program on the service', USE_A_TOKEN],
  'auth-provider': ['would run a plug-in on the service', USE_A_TOKEN],
  tokenFile: ['would read a file on the service', EMBED_TOKEN],
  'token-file': ['would read a file on the service', EMBED_TOKEN],
  'client-certificate': ['would read a file on the service', EMBED],
  'client-key': ['would read a file on the service', EMBED],
  'certificate-authority': ['would read a file on the service', EMBED],
  'insecure-skip-tls-verify': ['would send credentials to an unverified server', 'Give `certificate-authority-data`.'],
};

export function readKubeconfig(kubeconfig: string): { cluster: Entry; user: Entry; url: URL } {
  const { cluster, user } = currentEntries(kubeconfig);
  for (const [key, [cause, remedy]] of Object.entries(REFUSED)) {
    if (cluster[key] || user[key]) throw invalid(`\`${key}\` ${cause}`, remedy);
  }
  const url = URL.parse(String(cluster.server));
  if (url?.protocol !== 'https:') throw invalid('its `server` is not an https URL');
  return { cluster, user, url };
}

type Entry = Record<string, unknown>;

function currentEntries(kubeconfig: string): { cluster: Entry; user: Entry } {
  const document = parseDocument(kubeconfig);
  // The parser's own message would quote the text, which is secret.
  const [error] = document.errors;
  if (error) throw invalid(`it is not valid YAML (line ${error.linePos?.[0].line})`);
  const config: unknown = document.toJS();
  if (!isRecord(config)) throw invalid('it is not a kubeconfig', "Give the file's content, or `{ file: PATH }`.");

  const entries = (kind: string): Entry[] => [config[`${kind}s`]].flat().filter(isRecord);
  const find = (kind: string, name: unknown): Entry => {
    const found = entries(kind).find((entry) => entry.name === name)?.[kind];
    if (!isRecord(found)) throw invalid(`it has no ${kind} named ${JSON.stringify(name ?? '')}`);
    return found;
  };
  const contexts = entries('context');
  const current = config['current-context'] || (contexts.length === 1 && contexts[0]?.name);
  if (!current) throw invalid('it has no `current-context`', 'Choose one: `kubectl config use-context NAME`.');
  const context = find('context', current);
  return { cluster: find('cluster', context.cluster), user: find('user', context.user) };
}

function invalid(cause: string, remedy?: string): GarboardError {
  return new GarboardError({ code: 'invalid-kubeconfig', subject: 'kubeconfig', cause, remedy });
}
