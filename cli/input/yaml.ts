// Reads YAML, and so JSON, keeping what the library's own conversion drops: lines, and numbers as they were typed.
import {
  type Alias,
  CST,
  Lexer,
  type Document,
  isAlias,
  isMap,
  isNode,
  isScalar,
  isSeq,
  LineCounter,
  type Node,
  type Pair,
  parseAllDocuments,
  type Scalar,
  visit,
  type YAMLMap,
} from 'yaml';
import { type Failure, GarboardError, type Path, refuseAll } from '../../shared/errors';
import { MAX_REQUEST_BYTES } from '../../shared/limits';
import { syntaxCause } from './syntax-cause';
import { REQUEST_LIMIT } from './text';

/** One document of a file, whatever the file's format. */
export interface Parsed {
  value: unknown;
  /** The line of `path`, or of its nearest parent that is written in the file. */
  lineOf(path: Path): number | undefined;
}

type Entry = Pair<Scalar<string>>;

const MAX_DEPTH = 100;
const MAX_VALUES = 200_000;
/** Each value comes with punctuation, blanks and a line break. */
const MAX_TOKENS = 5 * MAX_VALUES;

export function parseYaml(file: string, saved: string): Parsed[] {
  // In YAML a lone CR ends a line too, but the library would read on, even through a comment.
  const text = saved.replace(/\r\n?/g, '\n');
  refuseCrowded(file, text);
  const lines = new LineCounter();
  const documents = parseAllDocuments(text, {
    schema: 'core',
    stringKeys: true,
    resolveKnownTags: false,
    lineCounter: lines,
    // The library would quote the line, which may hold a secret, and takes quadratic time over duplicate keys.
    prettyErrors: false,
    uniqueKeys: false,
  });
  const reader = new Reader(file, lines);
  for (const document of documents) {
    // Further errors mostly follow from the first.
    const [problem] = [...document.errors, ...document.warnings];
    if (problem) reader.failures.push(reader.failureAt(problem.pos[0], syntaxCause(problem, text)));
    else reader.link(document);
  }
  refuseAll(reader.failures, { code: 'invalid-file', subject: file, cause: 'is not valid YAML or JSON' });

  return documents
    .flatMap(({ contents }): unknown[] => (isSeq(contents) ? contents.items : [contents]))
    .map((root) => ({ value: reader.valueOf(root), lineOf: (path: Path) => reader.lineOf(root, path) }))
    .filter(({ value }) => value !== null);
}

/** Megabytes of tiny values, of punctuation or of nesting would fill the parser's memory, and no document holds them. */
function refuseCrowded(file: string, text: string): void {
  let [values, tokens, depth, run] = [0, 0, 0, 0];
  for (const token of new Lexer().lex(text)) {
    const type = CST.tokenType(token) ?? '';
    if (/scalar$|-start$|^seq-item-ind$|^alias$/.test(type)) values++;
    if (/^flow-(map|seq)-/.test(type)) depth += type.endsWith('start') ? 1 : -1;
    // With no value between them, each of these is another level or another error.
    if (/-ind$|^comma$/.test(type)) run++;
    else if (/scalar$|-end$|^alias$|^newline$/.test(type)) run = 0;
    const limit =
      Math.max(depth, run) > 2 * MAX_DEPTH
        ? `${MAX_DEPTH} levels`
        : (values > MAX_VALUES || ++tokens > MAX_TOKENS) && `${MAX_VALUES.toLocaleString('en')} keys and values`;
    if (!limit) continue;
    const cause = `has more than the limit of ${limit} for a file`;
    throw new GarboardError({ code: 'too-large', subject: file, cause, remedy: 'Split it.' });
  }
}

function offsetOf(node: unknown): number {
  return (isNode(node) ? node.range?.[0] : undefined) ?? 0;
}

function isMergeKey(key: Scalar<string>): boolean {
  return key.value === '<<' && key.type === 'PLAIN';
}

/** `1.30` is not the version 1.3, nor `0644` the mode 644. As text they reach the schema whole. */
function scalarValue({ value, source }: Scalar): unknown {
  return typeof value === 'number' && String(value) !== source ? source : value;
}

class Reader {
  readonly failures: Failure[] = [];
  private readonly targets = new Map<Alias, Node>();
  private readonly entries = new Map<YAMLMap, Map<string, Entry>>();
  private budget = MAX_REQUEST_BYTES;

  constructor(
    private readonly file: string,
    private readonly lines: LineCounter,
  ) {}

  failureAt(offset: number, cause: string): Failure {
    return { code: 'invalid-file', subject: `${this.file}:${this.lines.linePos(offset).line}`, cause };
  }

  /** Finds each alias's anchor, and reports those that have none and keys that are given twice. */
  link(document: Document): void {
    const anchors = new Map<string, Node>();
    const fail = (node: unknown, cause: string): void => void this.failures.push(this.failureAt(offsetOf(node), cause));
    visit(document, {
      Alias: (_key, alias, parents) => {
        const target = anchors.get(alias.source);
        if (!target) fail(alias, 'this alias has no anchor above it in its document. Put it in quotes if it is text.');
        else if (parents.includes(target)) fail(alias, `*${alias.source} is inside its own anchor`);
        else this.targets.set(alias, target);
      },
      Value: (_key, node) => {
        if (node.anchor) anchors.set(node.anchor, node);
        if (!isMap(node)) return;
        const seen = new Map<string, number>();
        for (const { key } of node.items as Entry[]) {
          const first = seen.get(key.value);
          if (first === undefined) seen.set(key.value, this.lines.linePos(offsetOf(key)).line);
          else fail(key, `the key "${key.value}" is a duplicate of the one on line ${first}`);
        }
      },
    });
  }

  valueOf(written: unknown, depth = 0): unknown {
    const node = this.resolve(written);
    this.spend(written, isScalar(node) ? String(node.value).length + 2 : 8, depth);
    if (isSeq(node)) return node.items.map((item) => this.valueOf(item, depth + 1));
    if (!isMap(node)) return isScalar(node) ? scalarValue(node) : null;
    return Object.fromEntries(
      [...this.entriesOf(node, depth).values()].map(({ key, value }) => [
        this.valueOf(key, depth),
        this.valueOf(value, depth + 1),
      ]),
    );
  }

  lineOf(root: unknown, path: Path): number {
    let [node, nearest] = [root, root];
    for (const step of path) {
      const parent = this.resolve(node);
      const entry = isMap(parent) ? this.entriesOf(parent, 0).get(String(step)) : undefined;
      node = isSeq(parent) ? parent.items[Number(step)] : entry?.value;
      nearest = entry?.key ?? node ?? nearest;
    }
    return this.lines.linePos(offsetOf(nearest)).line;
  }

  private resolve(node: unknown): unknown {
    return isAlias(node) ? this.targets.get(node) : node;
  }

  /** A map's own entries win over those that `<<` brings, and earlier ones of these over later ones. */
  private entriesOf(map: YAMLMap, depth: number): Map<string, Entry> {
    const known = this.entries.get(map);
    if (known) return known;
    const entries = new Map<string, Entry>();
    for (const entry of map.items as Entry[]) {
      if (!isMergeKey(entry.key)) {
        entries.set(entry.key.value, entry);
        continue;
      }
      const merged = this.resolve(entry.value);
      for (const source of isSeq(merged) ? merged.items.map((item) => this.resolve(item)) : [merged]) {
        if (!isMap(source)) throw new GarboardError(this.failureAt(offsetOf(entry.key), '<< takes only maps'));
        const inherited = this.entriesOf(source, depth + 1);
        this.spend(entry.key, inherited.size, depth);
        for (const [key, value] of inherited) if (!entries.has(key)) entries.set(key, value);
      }
    }
    this.entries.set(map, entries);
    return entries;
  }

  /** Aliases are bounded by what they expand to, not by their number: a thousand nodes may share one. */
  private spend(node: unknown, size: number, depth: number): void {
    this.budget -= size;
    if (this.budget >= 0 && depth <= MAX_DEPTH) return;
    const cause =
      this.budget < 0
        ? `with its aliases written out, the file is larger than ${REQUEST_LIMIT}`
        : `values are nested deeper than the limit of ${MAX_DEPTH} levels`;
    throw new GarboardError(this.failureAt(offsetOf(node), cause));
  }
}
