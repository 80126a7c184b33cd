// Looks up what an expression names: a variable, a local or a file. Whatever needs computing is left to Terraform.
import { resolve } from 'node:path';
import { getExpressionAst, parse } from '@cdktn/hcl2json';
import { isRecord } from '../../shared/json';
import { type Piece, piecesOf } from '../input/hcl';
import { expandTilde } from '../service/home';

export class Unresolved {
  constructor(readonly expression: string) {}
}

export class FileContent {
  constructor(
    /** Absolute. */
    readonly path: string,
    readonly expression: string,
  ) {}
}

/** What a Terraform folder defines. */
export interface Scope {
  folder: string;
  /** Plain values. */
  variables: Map<string, unknown>;
  /** As written. */
  locals: Map<string, unknown>;
}

const isPlain = (value: unknown): boolean => !(value instanceof Unresolved || value instanceof FileContent);

/** `written` with each expression replaced by its value, a `FileContent` or an `Unresolved`. */
export async function resolveValue(written: unknown, scope: Scope): Promise<unknown> {
  if (typeof written === 'string') return resolveTemplate(piecesOf(written), scope);
  if (Array.isArray(written)) return Promise.all(written.map((item) => resolveValue(item, scope)));
  if (!isRecord(written)) return written;
  const entries = await Promise.all(
    Object.entries(written).map((entry) => Promise.all(entry.map((part) => resolveValue(part, scope)))),
  );
  const keysAreKnown = entries.every(([key]) => typeof key !== 'object');
  return keysAreKnown ? Object.fromEntries(entries) : new Unresolved(sourceOf(written));
}

async function resolveTemplate(pieces: Piece[], scope: Scope): Promise<unknown> {
  const values = await Promise.all(
    pieces.map((piece) => {
      if (typeof piece === 'string') return piece;
      return 'expression' in piece ? resolveExpression(piece.expression, scope) : new Unresolved(piece.directive);
    }),
  );
  if (values.length === 1) return values[0];
  return values.every((value) => typeof value !== 'object') ? values.join('') : new Unresolved(templateSource(pieces));
}

async function resolveExpression(expression: string, scope: Scope): Promise<unknown> {
  const tree = await getExpressionAst('', expression.replace(/^\((.*)\)$/, '$1')).catch(() => null);
  let value: unknown;
  if (tree?.type === 'scopeTraversal') {
    const steps = tree.meta.traversal.map(({ segment }) => segment.replace(/^"(.*)"$/, '$1'));
    value = await lookUp(steps, scope);
  } else if (tree?.type === 'function' && tree.children.length === 1) {
    const { argument } = await parse('', `argument = ${tree.children[0]?.meta.value}\n`).catch(() => ({
      argument: null,
    }));
    const path = await resolveValue(argument, scope);
    if (typeof path === 'string' && tree.meta.name === 'pathexpand') value = expandTilde(path);
    if (typeof path === 'string' && tree.meta.name === 'file') {
      value = new FileContent(resolve(scope.folder, expandTilde(path)), expression);
    }
  }
  return value === undefined ? new Unresolved(expression) : value;
}

async function lookUp([root, name = '', ...steps]: string[], scope: Scope): Promise<unknown> {
  let value: unknown;
  if (root === 'path' && ['module', 'root'].includes(name)) value = '.';
  if (root === 'var') value = scope.variables.get(name);
  if (root === 'local') {
    // Without itself in scope, a local that is defined in a circle stays unresolved.
    const others = new Map([...scope.locals].filter(([other]) => other !== name));
    value = await resolveValue(scope.locals.get(name), { ...scope, locals: others });
  }
  for (const step of steps) {
    const holds = typeof value === 'object' && value !== null && isPlain(value) && Object.hasOwn(value, step);
    value = holds ? (value as Record<string, unknown>)[step] : undefined;
  }
  return value instanceof Unresolved ? undefined : value;
}

/** A value of the library's as HCL again. */
function sourceOf(written: unknown): string {
  if (typeof written === 'string') return templateSource(piecesOf(written));
  if (Array.isArray(written)) return `[${written.map(sourceOf).join(', ')}]`;
  if (!isRecord(written)) return String(written);
  return `{ ${Object.entries(written)
    .map((entry) => entry.map(sourceOf).join(' = '))
    .join(', ')} }`;
}

function templateSource(pieces: Piece[]): string {
  const parts = pieces.map((piece) => {
    if (typeof piece === 'string')
      return JSON.stringify(piece)
        .slice(1, -1)
        .replace(/([$%])\{/g, '$1$1{');
    return 'expression' in piece ? `\${${piece.expression}}` : `%{${piece.directive}}`;
  });
  return `"${parts.join('')}"`;
}

/** `terraform console` reads a pipe line by line. Between the entries of a map, a comma stands for the newline. */
export function onOneLine(expression: string): string {
  return expression
    .replace(/("(?:\\.|[^"\\\n])*")|#.*|\/\/.*|\/\*[^]*?\*\//g, '$1')
    .replace(/(?<=[^\s{[(,?:=>])\s*\n\s*(?=([\w-]+|"[^"\n]*"|\([^()\n]*\))\s*(=(?![=>])|:))/g, ', ')
    .replace(/\s*\n\s*/g, ' ')
    .trim();
}
