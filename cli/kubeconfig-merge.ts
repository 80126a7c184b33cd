import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import { parse } from 'yaml';
import { GarboardError } from '../shared/errors';
import { isRecord } from '../shared/json';
import { toYaml } from './output/yaml';
import { writePrivateFile } from './private-file';

export interface MergeOptions {
  use?: boolean;
  overwrite?: boolean;
}

interface Entry {
  name: string;
  cluster?: Record<string, unknown>;
  context?: { cluster?: string; user?: string; namespace?: string };
}

const SECTIONS = ['clusters', 'contexts', 'users'] as const;

type Kubeconfig = Partial<Record<(typeof SECTIONS)[number], Entry[] | null>> & { 'current-context'?: string };

/** Adds a cluster's entries to the user's kubeconfig, keeping all others. */
export async function mergeKubeconfig(
  text: string,
  { use, overwrite }: MergeOptions,
): Promise<{ file: string; context: string; current: boolean }> {
  const file = usersKubeconfig();
  const ours = parse(text) as Kubeconfig;
  const theirs = await readKubeconfig(file);
  const context = ours['current-context'] ?? ours.contexts?.[0]?.name ?? '';
  if (!overwrite && wouldDisplace(ours, theirs)) {
    throw new GarboardError({
      code: 'name-taken',
      subject: file,
      cause: `the entries for ${context} would replace those of another cluster`,
      remedy: 'Rename those, or pass --overwrite.',
    });
  }

  const merged: Kubeconfig = { ...ours, ...theirs };
  for (const section of SECTIONS) {
    const entries = new Map(theirs[section]?.map((entry) => [entry.name, entry]));
    for (const entry of ours[section] ?? []) {
      // The namespace that the user chose for the context stays.
      const context = entry.context && { ...entries.get(entry.name)?.context, ...entry.context };
      entries.set(entry.name, { ...entry, context });
    }
    merged[section] = [...entries.values()];
  }
  merged['current-context'] = use ? context : theirs['current-context'] || context;
  await writePrivateFile(file, toYaml(merged));
  return { file, context, current: merged['current-context'] === context };
}

/** The file in which kubectl itself would put a new entry. */
function usersKubeconfig(): string {
  const files = (process.env.KUBECONFIG ?? '').split(delimiter).filter(Boolean);
  return files.find((file) => existsSync(file)) ?? files.at(-1) ?? join(homedir(), '.kube', 'config');
}

async function readKubeconfig(file: string): Promise<Kubeconfig> {
  if (!existsSync(file)) return {};
  const text = await readFile(file, 'utf8');
  const refusal = (cause: string): GarboardError =>
    new GarboardError({ code: 'invalid-file', subject: file, cause, remedy: 'It was left as it is.' });
  let config: unknown;
  try {
    config = parse(text, { merge: true }) ?? {};
  } catch {
    throw refusal('is not valid YAML');
  }
  if (!isRecord(config) || SECTIONS.some((section) => !Array.isArray(config[section] ?? []))) {
    throw refusal('is not a kubeconfig');
  }
  return config;
}

/** A cluster of the same name is the same one if it has the same address or the same CA. */
function wouldDisplace(ours: Kubeconfig, theirs: Kubeconfig): boolean {
  const named = (section: (typeof SECTIONS)[number], name?: string): Entry | undefined =>
    ours[section]?.find((entry) => entry.name === name);
  const otherCluster = ({ name, cluster = {} }: Entry): boolean => {
    const incoming = named('clusters', name)?.cluster;
    return (
      incoming !== undefined &&
      !['server', 'certificate-authority-data'].some((key) => key in cluster && cluster[key] === incoming[key])
    );
  };
  const otherContext = ({ name, context }: Entry): boolean =>
    Boolean(named('contexts', name) ?? named('users', context?.user)) && !named('clusters', context?.cluster);
  return (theirs.clusters ?? []).some(otherCluster) || (theirs.contexts ?? []).some(otherContext);
}
