// The pages of docs/reference/: one for each kind, from its schema, and one from the route table.
import type * as z from 'zod';
import { routes } from '../functions/http/routes';
import { jsonSchemaOf } from '../shared/document/json-schema';
import { canonicalJson } from '../shared/json';
import { type KindName, kinds } from '../shared/kinds';

type Schema = z.core.JSONSchema.JSONSchema;

const NOTICE = '<!-- Written by `npm run docs`. Change the source, not this page. -->';
const TYPE_NAMES: Record<string, string> = { string: 'text', integer: 'whole number', boolean: 'true or false' };

export function referencePages(): Record<string, string> {
  // A block that several places share is described once, at the first. Apps are shared by all kinds.
  const described = new Map<string, string>();
  const names = (Object.keys(kinds) as KindName[]).sort((a, b) => Number(b === 'app') - Number(a === 'app'));
  return {
    ...Object.fromEntries(names.map((kind) => [`${kind}.md`, kindPage(kind, described)])),
    'routes.md': routesPage(),
  };
}

function kindPage(kind: KindName, described: Map<string, string>): string {
  const sections: [title: string, schema: Schema][] = [['The document', jsonSchemaOf(kind)]];

  function blockLink(schema: Schema, path: string): string {
    const identity = canonicalJson(schema.properties);
    if (!described.has(identity)) {
      const title = sections.some(([taken]) => taken === code(path)) ? `${code(path)}, other form` : code(path);
      described.set(
        identity,
        `${kind}.md#${title
          .toLowerCase()
          .replace(/[^\w -]/g, '')
          .replaceAll(' ', '-')}`,
      );
      sections.push([title, schema]);
    }
    return `[block](${described.get(identity)?.replace(`${kind}.md`, '')})`;
  }

  function typeOf(schema: Schema, path: string): string {
    if (schema['x-source']) return 'text, `{ file }` or `{ env }`';
    const choices = schema.const === undefined ? schema.enum : [schema.const];
    if (choices) return choices.flatMap((choice) => (choice === null ? [] : code(String(choice)))).join(', ');
    const forms = (schema.anyOf ?? schema.oneOf)?.filter(({ type }) => type !== 'null');
    if (forms) return [...new Set(forms.map((form) => typeOf(form, path)))].join('; or ');
    const [type = 'any'] = [schema.type ?? []].flat();
    const { items, properties = {}, additionalProperties: values } = schema;
    if (type === 'array') return `list of ${typeOf((items ?? {}) as Schema, `${path}[]`)}`;
    if (type !== 'object') return TYPE_NAMES[type] ?? type;
    if (Object.keys(properties).length > 0) return blockLink(schema, path);
    return typeof values === 'object' ? `map of ${typeOf(values, `${path}.KEY`)}` : 'map';
  }

  const parts = [];
  const firstForms = new Map<string | undefined, Set<string>>();
  // The list grows as blocks are found.
  for (const [title, { properties = {}, required = [] }] of sections) {
    const [, parent] = /^`(.*)`/.exec(title) ?? [];
    const rows = Object.entries(properties as Record<string, Schema>).map(([name, schema]) => [
      code(name),
      typeOf(schema, parent ? `${parent}.${name}` : name),
      required.includes(name)
        ? '**required**'
        : schema.default === undefined
          ? ''
          : code(JSON.stringify(schema.default)),
      schema.description ?? '',
    ]);
    const first = firstForms.get(parent);
    if (!first) firstForms.set(parent, new Set(rows.map(String)));
    const differing = rows.filter((row) => !first?.has(String(row)));
    const note = differing.length < rows.length ? ['Inputs that are not listed are as in the first form.'] : [];
    parts.push(`## ${title}`, ...note, table(['Input', 'Type', 'Default', 'Meaning'], differing));
  }
  const intro = `\`garboard schema ${kind}\` prints the same as a JSON Schema. [Values](../terraform.md#values) convert as in Terraform.`;
  return page(`Inputs of \`kind: ${kind}\``, intro, parts);
}

function routesPage(): string {
  const rows = routes.map(({ method, path, access, answer, summary, query = {}, headers = {}, body }) => [
    code(`${method} /${path}`),
    access === 'public' ? 'none' : access,
    body ? `${body.required ? '' : 'optional '}${typeof body.of === 'string' ? `${body.of} document` : 'JSON'}` : '',
    String(answer.status),
    [summary, ...meanings(query, '?'), ...meanings(headers)].join('<br>'),
  ]);
  const intro = 'All are under `/api`. [The HTTP API](../api.md) explains keys, operations and errors.';
  return page('Routes', intro, [table(['Route', 'Key', 'Body', 'Status', 'Does'], rows)]);
}

function meanings(parameters: Record<string, string>, prefix = ''): string[] {
  return Object.entries(parameters).map(([name, meaning]) => `${code(prefix + name)}: ${meaning}`);
}

function page(title: string, intro: string, parts: string[]): string {
  return `${[NOTICE, `# ${title}`, intro, ...parts].join('\n\n')}\n`;
}

function table(head: string[], rows: string[][]): string {
  const line = (cells: string[]): string => `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |`;
  return [head, head.map(() => '---'), ...rows].map(line).join('\n');
}

function code(text: string): string {
  return `\`${text}\``;
}
