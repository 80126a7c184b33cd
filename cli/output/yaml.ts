import { stringify } from 'yaml';

/** Quotes `no`, `on` and `23:00`, which kubectl and other YAML 1.1 readers would not take for text. */
export function toYaml(value: unknown): string {
  return stringify(value, { compat: 'yaml-1.1', lineWidth: 0, aliasDuplicateObjects: false });
}
