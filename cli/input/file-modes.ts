import { isRecord } from '../../shared/json';

/** An unquoted `0644` is read as text, and no schema turns that into the number that a manifest's volume needs. */
export function withManifestModes(document: unknown): unknown {
  if (!isRecord(document) || !document.manifests) return document;
  return { ...document, manifests: withOctalModes(document.manifests) };
}

function withOctalModes(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withOctalModes);
  if (!isRecord(value)) return value;
  const entries = Object.entries(value).map(([key, item]) => {
    const isMode = key === 'defaultMode' || (key === 'mode' && 'path' in value);
    const [, digits] = (isMode && typeof item === 'string' && /^0o?([0-7]+)$/.exec(item)) || [];
    return [key, digits ? parseInt(digits, 8) : withOctalModes(item)];
  });
  return Object.fromEntries(entries);
}
