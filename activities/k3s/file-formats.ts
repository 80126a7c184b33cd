// The formats of the files that k3s and systemd read.
import { split } from 'shlex';
import { parse, stringify } from 'yaml';
import { GarboardError } from '../../shared/errors';
import { isRecord } from '../../shared/json';
import type { K3sConfig } from '../../shared/k3s/cluster';

// JSON leaves these as they are, but YAML 1.1 takes them for line breaks or refuses them.
const UNFIT_FOR_YAML = /[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]/g;

function fitForYaml(text: string): string {
  return text.replace(UNFIT_FOR_YAML, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

/** One line a key, which scripts rely on. k3s reads YAML 1.1, where a bare `0644` or `no` is not text. */
export function renderConfig(config: K3sConfig): string {
  const lines = Object.entries(config).map(([name, value]) => {
    const key = /^[a-z][a-z0-9-]*$/.test(name) ? name : JSON.stringify(name);
    return `${key}: ${JSON.stringify(value)}\n`;
  });
  return fitForYaml(lines.join(''));
}

export function renderRegistries(registries: Record<string, unknown>): string {
  const options = { aliasDuplicateObjects: false, doubleQuotedAsJSON: true, lineWidth: 0 };
  return fitForYaml(stringify(registries, { ...options, defaultStringType: 'QUOTE_DOUBLE' }));
}

/** Undefined unless `text` is a YAML map or empty. The parser's message is dropped, as it quotes the file. */
export function parseYamlMap(text: string): Record<string, unknown> | undefined {
  try {
    const value: unknown = parse(text, { version: '1.1', uniqueKeys: false, logLevel: 'error' }) ?? {};
    return isRecord(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

/** systemd and a shell read this form alike. */
export function renderEnvFile(env: Record<string, string>): string {
  const lines = Object.entries(env).map(([name, value]) => {
    if (!/^[A-Za-z_]\w*$/.test(name)) {
      throw new GarboardError({ code: 'invalid-variable', subject: name, cause: 'is not the name of a variable' });
    }
    return `${name}="${value.replace(/["\\`$]/g, '\\$&')}"\n`;
  });
  return lines.join('');
}

const ASSIGNMENT = /^[ \t]*([A-Za-z_]\w*)[ \t]*=[ \t]*(?:"((?:[^"\\]|\\[^])*)"|'([^']*)'|((?:[^\n\\]|\\[^])*))/gm;

export function parseEnvFile(text: string): Record<string, string> {
  const entries = [...text.matchAll(ASSIGNMENT)].map(([, name = '', double, single, bare = '']): [string, string] => [
    name,
    double?.replace(/\\(?:\n|(["\\`$]))/g, '$1') ?? single ?? bare.trimEnd().replace(/\\(?:\n|(.))/g, '$1'),
  ]);
  return Object.fromEntries(entries);
}

function wordsOf(line: string): string[] {
  try {
    return split(line.replaceAll('%%', '%'));
  } catch {
    return line.split(/\s+/);
  }
}

/** The command and the variables that a unit and its drop-ins, given in order, add up to. */
export function parseUnit(texts: string[]): { command: string[]; env: Record<string, string> } {
  let command: string[] = [];
  let env: Record<string, string> = {};
  const joined = texts.map((text) => text.replace(/^\s*[#;].*\n/gm, '').replaceAll('\\\n', ' ')).join('\n');
  for (const [, key, value = ''] of joined.matchAll(/^[ \t]*(ExecStart|Environment)[ \t]*=(.*)$/gm)) {
    const words = wordsOf(value);
    if (key === 'ExecStart') command = words;
    else if (words.length === 0) env = {};
    else for (const word of words) env[word.replace(/=[^]*/, '')] = word.replace(/^[^=]*=/, '');
  }
  return { command, env };
}

/** Fills in variables as systemd does: `$NAME` on its own becomes words, `${NAME}` part of one. */
export function expandCommand(command: string[], env: Record<string, string>): string[] {
  return command.flatMap((word) =>
    /^\$\w+$/.test(word)
      ? wordsOf(env[word.slice(1)] ?? '')
      : word.replace(/\$\$|\$\{(\w+)\}/g, (_match, name?: string) => (name ? (env[name] ?? '') : '$')),
  );
}
