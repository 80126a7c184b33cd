// k3s's settings, whether they come from a command line, config.yaml or the environment.
import { isSecretName, markOnce, markUrlSecrets, markUserInfo } from '../document/url-secrets';
import { isRecord } from '../json';
import type { K3sConfig, Role } from './cluster';
import { FLAG_VARIABLES, FLAGS, SHORT_FLAGS } from './flag-table';

export { CRITICAL_FLAGS, FLAGS } from './flag-table';

/** One use of a flag. With no `name`, it is a word that belongs to no flag. */
export interface Setting {
  name?: string;
  value?: string;
  /** The index of its first word. */
  at: number;
}

/** Reads words as k3s does: one dash or two, and the value after `=` or in the next word. */
export function readSettings(words: string[]): Setting[] {
  const settings: Setting[] = [];
  for (let at = 0; at < words.length; at++) {
    const [, written, attached] = /^--?([^-=][^=]*)(?:=(.*))?$/s.exec(words[at] ?? '') ?? [];
    const name = written && (SHORT_FLAGS.get(written) ?? written);
    if (!name) settings.push({ at, value: words[at] });
    else if (attached === undefined && isValueOf(name, words[at + 1])) settings.push({ at, name, value: words[++at] });
    else settings.push({ at, name, value: attached });
  }
  return settings;
}

function isValueOf(name: string, next: string | undefined): boolean {
  const type = FLAGS.get(name)?.type;
  if (next === undefined || type === 'switch') return false;
  if (!next.startsWith('-')) return true;
  // A component's argument may keep its own dashes, and a token may begin with one.
  const isFlag = FLAGS.has(/^-+([^=]*)/.exec(next)?.[1] ?? '');
  return type === 'list' ? !isFlag || next.includes('=') : type === 'text' && !isFlag && !next.startsWith('--');
}

export function parseSwitch(value: string): boolean | undefined {
  if (/^(1|t|true)$/i.test(value)) return true;
  return /^(0|f|false)$/i.test(value) ? false : undefined;
}

export function splitCommas(value: string): string[] {
  return value.split(',').flatMap((part) => part.trim() || []);
}

function configOf(name: string, values: string[]): K3sConfig {
  const last = values.at(-1) ?? '';
  switch (FLAGS.get(name)?.type) {
    case 'switch':
      return { [name]: parseSwitch(last) ?? false };
    case 'csv':
      return { [name]: [...new Set(values.flatMap(splitCommas))] };
    case 'list':
      return { [name]: values };
    default:
      return { [name]: values.length > 1 && !FLAGS.has(name) ? values : last };
  }
}

/** As k3s merges its environment, config.yaml and command line: lists add up, and of the rest the last counts. */
export function mergeConfigs(...configs: K3sConfig[]): K3sConfig {
  const merged = new Map<string, K3sConfig[string]>();
  for (const [name, value] of configs.flatMap((config) => Object.entries(config))) {
    const before = merged.get(name);
    const both = Array.isArray(before) && Array.isArray(value) ? [...before, ...value] : undefined;
    merged.set(name, both && FLAGS.get(name)?.type === 'csv' ? [...new Set(both)] : (both ?? value));
  }
  return Object.fromEntries(merged);
}

/** The flags among `words`, known or not. The program's path and its subcommand are skipped. */
export function parseFlags(words: string[]): K3sConfig {
  return mergeConfigs(...readSettings(words).map(({ name, value = 'true' }) => (name ? configOf(name, [value]) : {})));
}

/** From a config file's content. A drop-in is read over `earlier`: its keys replace those, and `key+` adds to one. */
export function normalizeConfig(parsedYaml: unknown, earlier: K3sConfig = {}): K3sConfig {
  let config = { ...earlier };
  for (const [key, value] of Object.entries(isRecord(parsedYaml) ? parsedYaml : {})) {
    const written = key.replace(/\+$/, '');
    const name = SHORT_FLAGS.get(written) ?? written;
    const values = [value ?? []].flat().map(String);
    if (!key.endsWith('+')) delete config[name];
    if (values.length > 0) config = mergeConfigs(config, configOf(name, values));
  }
  return config;
}

/** The flags that `K3S_*` variables stand for. */
export function environmentConfig(env: Record<string, string>): K3sConfig {
  const configs = Object.entries(env).map(([variable, value]) => {
    const name = FLAG_VARIABLES.get(variable);
    return name && value !== '' ? configOf(name, [value]) : {};
  });
  return mergeConfigs(...configs);
}

export function takesFlag(role: Role, name: string): boolean {
  return (FLAGS.get(name)?.only ?? role) === role;
}

export function listOf(config: K3sConfig, name: string): string[] {
  return [config[name] ?? []].flat().map(String);
}

export function textOf(config: K3sConfig, name: string): string | undefined {
  return listOf(config, name).at(-1) || undefined;
}

/** The value of `key` among a component's arguments, such as those of `kubelet-arg`. */
export function argumentOf(config: K3sConfig, name: string, key: string): string | undefined {
  const values = listOf(config, name).map((argument) => argument.replace(/^-+/, ''));
  return values.findLast((argument) => argument.startsWith(`${key}=`))?.slice(key.length + 1);
}

/** Marks the secrets in one value of a flag. */
export function markFlagValue(name: string, value: string): string {
  if (name === 'vpn-auth' || (isSecretName(name) && name !== 'etcd-s3-config-secret')) return markOnce(value);
  if (name === 'etcd-s3-proxy') return markProxy(value);
  const [, key = '', argument = ''] = (name.endsWith('-arg') && /^([^=]*)=(.*)$/s.exec(value)) || [];
  // etcd's `auth-token` names a kind of token, and switches such as `use-service-account-credentials` hold none.
  const isSecret = isSecretName(key) && !key.endsWith('auth-token') && parseSwitch(argument) === undefined;
  return isSecret ? `${key}=${markOnce(argument)}` : markUrlSecrets(value);
}

function markProxy(value: string): string {
  return value.includes('://') ? markUrlSecrets(value) : markUserInfo(value);
}

export function markConfigSecrets(config: K3sConfig): K3sConfig {
  const mark = (name: string, value: K3sConfig[string]): K3sConfig[string] => {
    if (typeof value === 'boolean') return value;
    return Array.isArray(value) ? value.map((item) => markFlagValue(name, item)) : markFlagValue(name, value);
  };
  return Object.fromEntries(Object.entries(config).map(([name, value]) => [name, mark(name, value)]));
}

export function markEnvSecrets(env: Record<string, string>): Record<string, string> {
  const mark = (variable: string, value: string): string => {
    const flag = FLAG_VARIABLES.get(variable);
    if (flag) return markFlagValue(flag, value);
    if (/_proxy$/i.test(variable)) return markProxy(value);
    return isSecretName(variable) || /_(key|key_id|pass|auth)$/i.test(variable)
      ? markOnce(value)
      : markUrlSecrets(value);
  };
  return Object.fromEntries(Object.entries(env).map(([variable, value]) => [variable, mark(variable, value)]));
}

/** For the content of `registries.yaml`. */
export function markRegistrySecrets<T>(registries: T): T {
  const mark = (value: unknown, key: string): unknown => {
    if (Array.isArray(value)) return value.map((item) => mark(item, key));
    if (isRecord(value))
      return Object.fromEntries(Object.entries(value).map(([name, item]) => [name, mark(item, name)]));
    const isText = typeof value === 'string';
    if (/^(password|auth|(identity_?)?token)$/.test(key) && (isText || typeof value === 'number'))
      return markOnce(String(value));
    return isText ? markUrlSecrets(value) : value;
  };
  return mark(registries, '') as T;
}
