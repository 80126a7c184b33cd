import { GarboardError } from '../shared/errors';
import { MAX_PAYLOAD_BYTES } from '../shared/limits';

/** JSON text inside an object, because Microsoft's host rewrites bare strings that look like dates. */
export interface Payload<T> {
  json: string;
  /** Carries the type only. */
  readonly content?: T;
}

// The host wraps a payload in an envelope of its own, and escapes it once more.
const ROOM_FOR_ENVELOPE = 0.85;

export function pack<T>(value: T, subject: string): Payload<T> {
  const payload = { json: JSON.stringify({ value }) };
  const mayBeTooLarge = payload.json.length > MAX_PAYLOAD_BYTES / 8;
  if (mayBeTooLarge && Buffer.byteLength(JSON.stringify(payload)) > MAX_PAYLOAD_BYTES * ROOM_FOR_ENVELOPE) {
    throw new GarboardError({
      code: 'too-large',
      subject,
      cause: 'it does not fit the limit of 1 MB for one workflow message or record',
      remedy: 'Make the document smaller, or split the cluster.',
    });
  }
  return payload;
}

export function unpack<T>(payload: Payload<T>): T {
  return (JSON.parse(payload.json) as { value: T }).value;
}
