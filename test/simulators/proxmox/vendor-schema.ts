// Checks a request against Proxmox's own API schema, where GARBOARD_VENDOR_SPECS names a folder that has it.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

type Properties = Record<string, any>;

let tree: any[] | undefined;

function operationAt(method: string, path: string): { properties: Properties; inPath: Properties } | undefined {
  let node: any = { children: tree };
  const inPath: Properties = {};
  for (const segment of path.slice(1).split('/').map(decodeURIComponent)) {
    const nameOf = (child: any): string => child.path.split('/').at(-1);
    const children: any[] = node.children ?? [];
    node =
      children.find((child) => nameOf(child) === segment) ?? children.find((child) => nameOf(child).startsWith('{'));
    if (!node) return undefined;
    if (nameOf(node) !== segment) inPath[nameOf(node).slice(1, -1)] = segment;
  }
  return node.info?.[method] && { properties: node.info[method].parameters.properties ?? {}, inPath };
}

function faultsOfValue(name: string, value: string, rule: any): string[] {
  const isNumber = rule.type === 'integer' || rule.type === 'number';
  const fits = [
    rule.type !== 'integer' || /^-?\d+$/.test(value),
    rule.type !== 'boolean' || /^[01]$/.test(value),
    !isNumber || !(Number(value) < Number(rule.minimum) || Number(value) > Number(rule.maximum)),
    !rule.enum || rule.enum.includes(value),
    !rule.pattern || rule.pattern.includes('(?^') || new RegExp(`^(?:${rule.pattern})$`).test(value),
    !(value.length > rule.maxLength),
  ];
  if (!fits.every(Boolean)) return [`${name} cannot be ${value}`];
  if (typeof rule.format !== 'object') return [];
  const defaultKey = Object.keys(rule.format).find((key) => rule.format[key].default_key)!;
  const options = value.split(',').map((option) => (option.includes('=') ? option.split('=') : [defaultKey, option]));
  return faultsOf(Object.fromEntries(options), rule.format).map((fault) => `${name}: ${fault}`);
}

function faultsOf(values: Properties, properties: Properties): string[] {
  const required = Object.keys(properties).filter((name) => !properties[name].optional && !properties[name].alias);
  return [
    ...required.filter((name) => !(name in values)).map((name) => `${name} is missing`),
    ...Object.entries(values).flatMap(([name, value]) => {
      const rule = properties[name] ?? properties[name.replace(/\d+$/, '[n]')];
      return rule ? faultsOfValue(name, value, rule) : [`${name} is not defined`];
    }),
  ];
}

export function schemaFaults(method: string, path: string, parameters: Properties): string[] {
  const folder = process.env.GARBOARD_VENDOR_SPECS;
  if (!folder) return [];
  tree ??= JSON.parse(readFileSync(join(folder, 'proxmox', 'pve-9.1-api-schema.json'), 'utf8'));
  const operation = operationAt(method, path);
  return operation ? faultsOf({ ...operation.inPath, ...parameters }, operation.properties) : ['there is no such call'];
}
