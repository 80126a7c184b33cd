// The strictest limits among Microsoft's backends, so that what runs here runs on any of them.

export const maxPayloadBytes = 1024 * 1024;
const maxCustomStatusBytes = 16 * 1024;
const maxIdLength = 100;

export function unsupported(feature: string): Error {
  return new Error(`The embedded host does not support ${feature}.`);
}

/** JSON text, or null for no value. */
export type Payload = string | null;

export function toPayload(subject: string, value: unknown): Payload {
  return value == null ? null : checkSize(subject, JSON.stringify(value));
}

export function checkSize(subject: string, text: string): string {
  const bytes = Buffer.byteLength(text);
  if (bytes > maxPayloadBytes) throw new Error(`${subject} is ${bytes} bytes, over the limit of 1 MB.`);
  return text;
}

export function checkCustomStatus(text: string): string {
  const bytes = Buffer.byteLength(text, 'utf16le');
  if (bytes > maxCustomStatusBytes) {
    throw new Error(`The custom status is ${bytes} bytes as UTF-16, over the limit of 16 KB.`);
  }
  return text;
}

function checkId(subject: string, id: string): string {
  if (id.length > maxIdLength) throw new Error(`${subject} is longer than ${maxIdLength} characters.`);
  if (!/^[ -~]+$/.test(id) || /[/\\#?]/.test(id)) {
    throw new Error(`${subject} ${JSON.stringify(id)} must be printable ASCII without / \\ # or ?.`);
  }
  return id;
}

export function checkInstanceId(id: string): string {
  if (id.startsWith('@')) throw new Error(`The instance id ${JSON.stringify(id)} must not start with @.`);
  return checkId('The instance id', id);
}

export function toEntityId(name: string, key: string): string {
  return checkId('The entity id', `@${name.toLowerCase()}@${key}`);
}

export function fromEntityId(id: string): { name: string; key: string } {
  const cut = id.indexOf('@', 1);
  return { name: id.slice(1, cut), key: id.slice(cut + 1) };
}
