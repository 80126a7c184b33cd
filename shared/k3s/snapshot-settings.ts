import type * as z from 'zod';
import { object, optional } from '../document/structures';
import { markUrlSecrets } from '../document/url-secrets';
import { boolean, duration, integer, oneOf, parsed, Refusal, secret, text } from '../document/values';
import type { K3sConfig } from './cluster';
import { isCronSchedule } from './flag-rules';
import { normalizeConfig } from './flags';

export interface SnapshotSettings {
  enabled?: boolean;
  schedule?: string;
  retention?: number;
  compress?: boolean;
  dir?: string;
  /** Each key is an `--etcd-s3-` flag. */
  s3?: Record<string, string | number | boolean | undefined>;
}

function readEndpoint(value: string): string | Refusal {
  const endpoint = value.trim().replace(/^https:\/\/|\/$/g, '');
  if (endpoint.startsWith('http://')) return new Refusal('takes no scheme', 'Remove http:// and set insecure to true');
  return /^[\w.:[\]-]+$/.test(endpoint) ? endpoint : new Refusal('must be a host, or host:port');
}

export function snapshotSettingsSchema(): z.ZodType<SnapshotSettings> {
  const path = parsed((value) => (/^\/\P{Cc}+$/u.test(value) ? value : undefined), 'an absolute path');
  const s3 = object(
    {
      bucket: text().describe('The bucket, which must exist.'),
      endpoint: optional(text(readEndpoint), 'The service, as `host` or `host:port`.', 's3.amazonaws.com'),
      region: optional(text(), "The bucket's region.", 'us-east-1'),
      folder: optional(text(), 'A folder in the bucket.'),
      access_key: optional(secret(), "The access key's id. With none, each server uses its own cloud identity."),
      secret_key: optional(secret(), "The access key's secret."),
      session_token: optional(secret(), 'For a temporary access key.'),
      insecure: optional(boolean(), 'Use HTTP, not HTTPS.', false),
      skip_ssl_verify: optional(boolean(), "Do not check the endpoint's certificate.", false),
      endpoint_ca: optional(path, "The path, on each server, of the endpoint's CA."),
      bucket_lookup_type: optional(oneOf(['auto', 'dns', 'path']), 'How the bucket is named in URLs.', 'auto'),
      proxy: optional(text(markUrlSecrets), 'The URL of a proxy for S3 alone.'),
      retention: optional(integer(1), 'How many scheduled snapshots to keep in the bucket.'),
      timeout: optional(duration({ zero: false }), 'How long a transfer may take.', '5m'),
    },
    { blankIsAbsent: true },
  );
  const schedule = parsed(
    (value) => (isCronSchedule(value) ? value : undefined),
    'a cron schedule',
    'Give five fields, such as "0 */6 * * *"',
  );
  return object(
    {
      enabled: optional(boolean(), 'Take snapshots on a schedule.', true),
      schedule: optional(schedule, "When, in cron form and the server's time zone.", '0 */12 * * *'),
      retention: optional(integer(1), 'How many scheduled snapshots each server keeps.', 5),
      compress: optional(boolean(), 'Compress snapshots.', false),
      dir: optional(path, "Where each server keeps them. By default, `server/db/snapshots` in k3s's data folder."),
      s3: optional(s3, 'Also copy snapshots to an S3 bucket.'),
    },
    { blankIsAbsent: true },
  );
}

export function snapshotFlags({ enabled, schedule, retention, compress, dir, s3 }: SnapshotSettings = {}): K3sConfig {
  return normalizeConfig({
    'etcd-disable-snapshots': enabled === false || undefined,
    'etcd-snapshot-schedule-cron': schedule,
    'etcd-snapshot-retention': retention,
    'etcd-snapshot-compress': compress,
    'etcd-snapshot-dir': dir,
    'etcd-s3': s3 && true,
    ...Object.fromEntries(
      Object.entries(s3 ?? {}).map(([key, value]) => [`etcd-s3-${key.replaceAll('_', '-')}`, value]),
    ),
  });
}
