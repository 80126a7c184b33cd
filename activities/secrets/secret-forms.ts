import { isRecord } from '../../shared/json';

/** Shorter text turns up by chance. */
export const MIN_DISTINCT_LENGTH = 8;

const CERTIFICATE = /-----BEGIN CERTIFICATE-----[\w+/=\s]*-----END CERTIFICATE-----/g;
const ENCODED_CERTIFICATE = Buffer.from('-----BEGIN CERTIFICATE-----').toString('base64');

/** Members of a JSON credential that say whose it is. They are also in addresses and outputs. */
const IDENTIFIER_KEY =
  /(^|[_-])(id|name|at|algorithm|server|type|kind|apiVersion|cluster|user|username|context|namespace)$|[a-z]Id$/;

/** Each captures a part that is a secret by itself. */
const PARTS = [
  // A k3s token's password
  /^K10[0-9a-f]*::[^:]*:(.+)$/gs,
  // A Proxmox token's value
  /^[^\s!]+![^\s=]+=(\S+)$/g,
  // A URL's password
  /:\/\/[^\s/:@]*:([^\s/]+)@/g,
  // A credential in YAML
  /^[ \t]*(?:token|password|client-key-data): *["']?([^\s"']+)/gm,
];

const PEM_LINE = /^[A-Za-z0-9+/]{16,}={0,2}$/gm;

/** The secret and its parts, each with the ways in which a program may write it. */
export function formsOf(secret: string): string[] {
  const parts = partsOf(secret).filter((part) => part.length >= MIN_DISTINCT_LENGTH);
  const whole = isPublic(secret) ? [] : [secret, secret.trim()];
  return [...new Set([...whole, ...parts].flatMap(encodingsOf))];
}

function partsOf(secret: string): string[] {
  const text = secret.replace(CERTIFICATE, '').trim();
  const members = jsonMembersOf(text).filter((member) => !isPublic(member));
  const matched = PARTS.flatMap((pattern) => [...text.matchAll(pattern)].map((match) => match[1] ?? ''));
  const lines = text.includes('-----BEGIN ') ? (text.match(PEM_LINE) ?? []) : [];
  return [...matched, ...lines, ...members.flatMap((member) => [member.trim(), ...partsOf(member)])];
}

function isPublic(text: string): boolean {
  const decoded = text.startsWith(ENCODED_CERTIFICATE) ? Buffer.from(text, 'base64').toString() : text;
  return decoded.replace(CERTIFICATE, '').trim() === '';
}

function jsonMembersOf(text: string): string[] {
  try {
    return /^[[{]/.test(text) ? membersOf(JSON.parse(text)) : [];
  } catch {
    return [];
  }
}

function membersOf(json: unknown): string[] {
  if (typeof json === 'string') return [json];
  if (Array.isArray(json)) return json.flatMap(membersOf);
  if (!isRecord(json)) return [];
  return Object.entries(json).flatMap(([key, member]) =>
    typeof member === 'string' && IDENTIFIER_KEY.test(key) ? [] : membersOf(member),
  );
}

function encodingsOf(text: string): string[] {
  if (text.length < MIN_DISTINCT_LENGTH) return [text];
  const bytes = Buffer.from(text);
  const json = JSON.stringify(text).slice(1, -1);
  // Go, in which k3s and Kubernetes are written, also escapes these three.
  const goJson = json.replace(/[<>&]/g, (character) => `\\u00${character.charCodeAt(0).toString(16)}`);
  // Inside longer base64, the secret starts at any of three offsets and shares its first and last characters.
  const embedded = [0, 1, 2].map((skipped) =>
    bytes.subarray(skipped, bytes.length - ((bytes.length - skipped) % 3)).toString('base64'),
  );
  return [
    text,
    json,
    goJson,
    encodeURIComponent(bytes.toString()),
    new URLSearchParams({ '': text }).toString().slice(1),
    bytes.toString('base64'),
    bytes.toString('base64url'),
    ...embedded,
  ];
}
