import { existsSync, readdirSync } from 'node:fs';
import { parse } from 'yaml';
import { aliasesOf, type FlagTable, flagVariables } from './flags';
import { log, read } from './system';

/** What to do with a key of config.yaml that is no flag of the command. */
type UnknownKeys = 'refuse' | 'warn' | 'ignore' | 'skip the file';

export class Config {
  constructor(
    readonly values: Record<string, string[]>,
    readonly operands: string[] = [],
  ) {}

  text(name: string): string | undefined {
    return this.values[name]?.at(-1) || undefined;
  }

  on(name: string): boolean {
    return /^(1|t|true)$/i.test(this.text(name) ?? '');
  }

  list(name: string): string[] {
    return this.values[name] ?? [];
  }

  /** A list whose items may also be joined by commas. */
  items(name: string, fallback: string[] = []): string[] {
    const items = this.list(name)
      .flatMap((value) => value.split(',').map((item) => item.trim()))
      .filter(Boolean);
    return items.length > 0 ? items : fallback;
  }

  /** The value of `name`, or the content of the file that `name-file` names. */
  secret(name: string): string | undefined {
    const file = this.text(`${name}-file`);
    return file ? read(file).trim() : this.text(name);
  }

  get dataDir(): string {
    return this.text('data-dir') ?? '/var/lib/rancher/k3s';
  }
}

function parseArguments(args: string[], flags: FlagTable): Config {
  const values: Record<string, string[]> = {};
  const rest = [...args];
  while (rest[0]?.startsWith('-')) {
    const [, given = '', inline] = /^--?([^=]*)(?:=(.*))?$/s.exec(rest.shift()!)!;
    if (!given) break;
    const name = [given, ...aliasesOf(given)].find((candidate) => Object.hasOwn(flags, candidate));
    if (!name) throw new Error(`flag provided but not defined: -${given}`);
    const value = inline ?? (flags[name] === 'switch' ? 'true' : rest.shift());
    if (value === undefined) throw new Error(`flag needs an argument: -${given}`);
    if (flags[name] === 'switch' && !/^(1|0|t|f|T|F|true|false|TRUE|FALSE|True|False)$/.test(value)) {
      throw new Error(`invalid boolean value "${value}" for -${given}: parse error`);
    }
    (values[name] ??= []).push(value);
  }
  return new Config(values, rest);
}

/** The file and its drop-ins, merged. They are YAML 1.1, so a bare `0644` is 420 and `no` is false. */
function readFiles(file: string): Map<string, unknown[]> {
  const dropIns = existsSync(`${file}.d`) ? readdirSync(`${file}.d`).filter((name) => /\.ya?ml$/i.test(name)) : [];
  const merged = new Map<string, unknown[]>();
  for (const path of [file, ...dropIns.sort().map((name) => `${file}.d/${name}`)].filter(existsSync)) {
    const document = parse(read(path), { version: '1.1', uniqueKeys: false }) ?? {};
    if (typeof document !== 'object' || Array.isArray(document))
      throw new Error(`${path}: cannot unmarshal into a map`);
    for (const [key, value] of Object.entries(document)) {
      const name = key.replace(/\+$/, '');
      merged.set(name, [...(key === name ? [] : (merged.get(name) ?? [])), ...[value].flat()]);
    }
  }
  return merged;
}

/** The command line wins over the files, which win over variables. Lists add up. */
export function loadConfig(args: string[], flags: FlagTable, unknownKeys: UnknownKeys): Config {
  const file =
    parseArguments(args, flags).text('config') ?? process.env.K3S_CONFIG_FILE ?? '/etc/rancher/k3s/config.yaml';
  const fromFiles = [...(unknownKeys === 'skip the file' ? [] : readFiles(file))].flatMap(([key, values]) => {
    if (unknownKeys !== 'refuse' && ![key, ...aliasesOf(key)].some((name) => Object.hasOwn(flags, name))) {
      if (unknownKeys === 'warn') log('warning', `Unknown flag --${key} found in config.yaml, skipping`);
      return [];
    }
    return values.map((value) => `--${key}=${value ?? ''}`);
  });
  const config = parseArguments([...fromFiles, ...args], flags);
  for (const [name, variable] of Object.entries(flagVariables)) {
    if (flags[name] && process.env[variable]) config.values[name] ??= [process.env[variable]];
  }
  return config;
}
