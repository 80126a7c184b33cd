// Reads HCL. The library parses and does not evaluate: an expression comes back as text, inside `${…}`.
import { formatPath } from '../../shared/document/findings';
import { GarboardError, messageOf, type Path } from '../../shared/errors';
import { isRecord } from '../../shared/json';
import type { Parsed } from './yaml';

export type Piece = string | { expression: string } | { directive: string };

export function isTfvars(file: string): boolean {
  return /\.tfvars$/i.test(file);
}

export async function parseHcl(file: string, saved: string): Promise<Parsed & { value: Record<string, unknown> }> {
  // A heredoc would keep its CRs, and cannot end on a last line that has no newline.
  const text = `${saved.replace(/\r\n?/g, '\n')}\n`;
  const { parse } = await import('@cdktn/hcl2json');
  const value = await parse('', text).catch((error: unknown) => {
    // Further errors mostly follow from the first.
    const [, line, cause] = /:(\d+),[\d,-]+: (.*?)(?= :\d+,[\d,-]+: |]$)/s.exec(messageOf(error)) ?? [];
    const subject = line ? `${file}:${line}` : file;
    const worded = (cause ?? messageOf(error)).replace(/ :(\d+),[\d,-]+\d/g, ' line $1');
    throw new GarboardError({ code: 'invalid-file', subject, cause: `is not valid HCL: ${worded}` });
  });
  return { value, lineOf: (path) => lineOf(text, path) };
}

/** A `.tfvars` file, which holds only plain values. */
export async function parseTfvars(file: string, text: string): Promise<Parsed> {
  const parsed = await parseHcl(file, text);
  const plainText = (template: string, path: Path): string => {
    const pieces = piecesOf(template);
    if (pieces.every((piece) => typeof piece === 'string')) return pieces.join('');
    throw new GarboardError({
      code: 'invalid-file',
      subject: `${file}:${parsed.lineOf(path) ?? 1}: ${formatPath(path)}`,
      cause: 'is an expression, where a plain value is needed',
      remedy: 'Write its result, with text in quotes.',
    });
  };
  const plain = (value: unknown, path: Path): unknown => {
    if (typeof value === 'string') return plainText(value, path);
    if (Array.isArray(value)) return value.map((item, index) => plain(item, [...path, index]));
    if (!isRecord(value)) return value;
    return Object.fromEntries(
      Object.entries(value).map(([key, item]) => [plainText(key, path), plain(item, [...path, key])]),
    );
  };
  return { ...parsed, value: plain(parsed.value, []) };
}

/** Splits a string of the library's into its literal text, unescaped, and what stands in `${…}` and `%{…}`. */
export function piecesOf(template: string): Piece[] {
  const opening = /\$\$\{|%%\{|[$%]\{/g;
  const pieces: Piece[] = [];
  let at = 0;
  for (let match; (match = opening.exec(template)); opening.lastIndex = at) {
    pieces.push(template.slice(at, match.index));
    at = opening.lastIndex;
    if (match[0].length === 3) {
      pieces.push(match[0].slice(1));
      continue;
    }
    const end = closingBrace(template, at);
    const inside = template.slice(at, end);
    pieces.push(match[0] === '${' ? { expression: inside } : { directive: inside });
    at = end + 1;
  }
  return [...pieces, template.slice(at)].filter((piece) => piece !== '');
}

function closingBrace(text: string, from: number): number {
  const tokens = /\\.|\$\$\{|%%\{|[$%]?\{|[}"]/g;
  const open = ['{'];
  tokens.lastIndex = from;
  for (let match; (match = tokens.exec(text));) {
    const [token] = match;
    const inQuotes = open.at(-1) === '"';
    if (token === (inQuotes ? '"' : '}')) open.pop();
    else if (inQuotes ? /^[$%]\{$/.test(token) : token === '"' || token.endsWith('{')) open.push(token);
    if (open.length === 0) return match.index;
  }
  return text.length;
}

/** The library keeps no positions, so this looks for each key after the one above it, least indented first. */
function lineOf(text: string, path: Path): number | undefined {
  let found: number | undefined;
  for (const key of path) {
    if (typeof key === 'number') break;
    const name = key.replace(/\W/g, '\\$&');
    const pattern = found === undefined ? `^[ \\t]*${name}\\s*[={]` : `(?<![\\w-])"?${name}"?\\s*[=:{]`;
    const matches = [...text.slice(found).matchAll(new RegExp(pattern, 'gm'))];
    const [match] = found === undefined ? matches.sort((a, b) => a[0].search(/\S/) - b[0].search(/\S/)) : matches;
    if (!match) break;
    found = (found ?? 0) + match.index;
  }
  return found === undefined ? undefined : text.slice(0, found).split('\n').length;
}
