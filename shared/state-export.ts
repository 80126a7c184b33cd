// The file that backs a cluster up, or moves it to another service.
import * as z from 'zod';
import { GarboardError, requireFormat } from './errors';
import { isRecord } from './json';

export const EXPORT_FORMAT = 1;
const EXPORT_KIND = 'garboard-state';
const MIN_PASSPHRASE_LENGTH = 12;

export const stateExportSchema = z.object({
  kind: z.literal(EXPORT_KIND),
  format: z.int(),
  cluster: z.string(),
  exportedAt: z.iso.datetime(),
  salt: z.string(),
  data: z.string().describe('The record and its secrets, encrypted under the passphrase.'),
});
export type StateExport = z.infer<typeof stateExportSchema>;

export const exportRequestSchema = z.strictObject({
  passphrase: z.string().describe(`At least ${MIN_PASSPHRASE_LENGTH} characters.`),
});
export const importRequestSchema = z.strictObject({ passphrase: z.string(), export: stateExportSchema });

export function requireStrong(passphrase: string): void {
  if ([...passphrase.trim()].length >= MIN_PASSPHRASE_LENGTH) return;
  throw new GarboardError({
    code: 'weak-passphrase',
    subject: 'the passphrase',
    cause: `it has fewer than ${MIN_PASSPHRASE_LENGTH} characters`,
    remedy: "It guards the cluster's keys, so choose a longer one.",
  });
}

/** The format is read first, as a newer one may have another shape. */
export function parseExport(value: unknown, subject: string): StateExport {
  if (isRecord(value) && value.kind === EXPORT_KIND && typeof value.format === 'number') {
    requireFormat(subject, value.format, EXPORT_FORMAT);
  }
  const { data } = stateExportSchema.safeParse(value);
  if (data) return data;
  const remedy = 'Give the whole file that `garboard state export` wrote.';
  throw new GarboardError({ code: 'invalid-export', subject, cause: 'it is not an export of a cluster', remedy });
}
