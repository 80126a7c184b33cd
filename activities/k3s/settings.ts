// What k3s runs with, worked out from the unit, its environment and the config files, as k3s and systemd do it.
import type { HostSetup, K3sConfig } from '../../shared/k3s/cluster';
import { FLAG_VARIABLES } from '../../shared/k3s/flag-table';
import {
  environmentConfig,
  markConfigSecrets,
  markEnvSecrets,
  markRegistrySecrets,
  mergeConfigs,
  normalizeConfig,
  parseFlags,
} from '../../shared/k3s/flags';
import { replaceMarks } from '../../shared/secrets';
import type { Scope } from '../scope';
import { expandCommand, parseEnvFile, parseUnit, parseYamlMap } from './file-formats';
import type { Report } from './report';

type Settings = Omit<HostSetup, 'manifests'>;

const REGISTRIES = '/etc/rancher/k3s/registries.yaml';
const LOG_LINES = 25;
const LOG_LINE_LENGTH = 1000;

/** A token that comes from a file is given as the token, which is how Garboard would write it. */
function withTokens(config: K3sConfig, said: Report): K3sConfig {
  const result = { ...config };
  for (const name of ['token', 'agent-token']) {
    const token = said.text(String(result[`${name}-file`]));
    if (!token) continue;
    result[name] = token;
    delete result[`${name}-file`];
  }
  return result;
}

/** Secrets are in plain. `readable` is false if a file is broken, and then counts as empty. */
export function readSettings(said: Report): Settings & { readable: boolean } {
  const textsOf = (paths: string[]): string[] => paths.map((path) => said.get(path) ?? '');
  const unit = parseUnit(textsOf([...said.lines('unit'), ...said.lines('drop-ins')]));
  const env = { ...unit.env, ...parseEnvFile(textsOf(said.lines('env-files')).join('\n')) };
  const [, subcommand, ...words] = expandCommand(unit.command, env);
  const role = subcommand === 'agent' || (subcommand !== 'server' && !said.has('server')) ? 'agent' : 'server';

  const path = said.text('config');
  const files = textsOf([path, ...said.filesIn(`${path}.d`)]).map(parseYamlMap);
  const registries =
    said.has(REGISTRIES) && !said.has('owners-registries') ? parseYamlMap(said.text(REGISTRIES)) : null;
  const config = files.reduce<K3sConfig>((earlier, file) => normalizeConfig(file, earlier), {});
  const readable = !files.includes(undefined) && registries !== undefined;
  const settings = { role, readable, config, env, ...(registries && { registries }) } as const;
  if (isOwnSetup(said)) return settings;

  const { config: _path, ...merged } = mergeConfigs({ ...environmentConfig(env), ...config }, parseFlags(words));
  const rest = Object.entries(env).filter(([name]) => !FLAG_VARIABLES.has(name));
  return { ...settings, config: withTokens(merged, said), env: Object.fromEntries(rest) };
}

export function hasOwnUnit(said: Report): boolean {
  return said.all('standard-unit').includes(said.get(said.text('unit')) ?? '');
}

/** Nothing but Garboard's own files has a say. */
export function isOwnSetup(said: Report): boolean {
  return hasOwnUnit(said) && !said.text('overrides');
}

/** Replaces each secret by the reference that it has or would have. Nothing is stored. */
export async function nameSecrets({ role, config, env, registries }: Settings, scope: Scope): Promise<Settings> {
  const marked = {
    role,
    config: markConfigSecrets(config),
    env: markEnvSecrets(env),
    ...(registries && { registries: markRegistrySecrets(registries) }),
  };
  const names = new Map<string, string>();
  replaceMarks(marked, (secret) => (names.set(secret, ''), ''));
  for (const secret of names.keys()) names.set(secret, await scope.secrets.nameOf(secret));
  return replaceMarks(marked, (secret) => names.get(secret) ?? '');
}

/** The last lines of `text`. The host's secrets are named first, as this process may never have seen them. */
export async function redactedLog(text: string, said: Report, scope: Scope): Promise<string[]> {
  if (!text) return [];
  await nameSecrets(readSettings(said), scope);
  const lines = scope.secrets.redact(text).split('\n').filter(Boolean);
  return lines.slice(-LOG_LINES).map((line) => line.slice(0, LOG_LINE_LENGTH));
}
