import { mapStrings } from './json';

/**
 * A secret has two forms, and both are text, so either can stand alone or inside a flag or a URL.
 * A schema *marks* each secret that it parses. The HTTP layer *seals* the marks: it moves the values to the secret
 * store and leaves references. Only an activity turns a reference back into its value.
 */
export type SecretRef = string;

export const MASK = '(secret)';

// Documents may not contain NUL, so a user's text is never taken for a mark.
const MARK = /\0([\w-]*)\0/g;
const REFERENCE = /secret:[0-9a-f]{32}/g;

export function isSecretRef(text: string): boolean {
  return referencesIn(text)[0] === text;
}

export function referencesIn(value: unknown): SecretRef[] {
  return [...new Set(JSON.stringify(value ?? null).match(REFERENCE))];
}

export function replaceReferences<T>(value: T, replacement: (reference: SecretRef) => string): T {
  return mapStrings(value, (text) => text.replace(REFERENCE, replacement));
}

/** A reference stays as it is, so a document that the service returned can be sent back. */
export function markSecret(value: string): string {
  return isSecretRef(value) ? value : `\0${Buffer.from(value).toString('base64url')}\0`;
}

export function replaceMarks<T>(value: T, replacement: (secret: string) => string): T {
  return mapStrings(value, (text) =>
    text.replace(MARK, (_mark, encoded: string) => replacement(Buffer.from(encoded, 'base64url').toString())),
  );
}

export function unmark<T>(value: T): T {
  return replaceMarks(value, (secret) => secret);
}

export function maskSecrets<T>(value: T): T {
  const mask = (): string => MASK;
  return replaceReferences(replaceMarks(value, mask), mask);
}
