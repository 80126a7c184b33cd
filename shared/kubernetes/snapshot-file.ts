import type { Stored } from './objects';

export interface SnapshotFile {
  name: string;
  /** The server that holds it, or that sent it to S3. */
  node: string;
  /** A `file://` or `s3://` URL. */
  location: string;
  s3: boolean;
  /** In bytes. */
  size: number;
  createdAt: string;
}

/** k3s's `ETCDSnapshotFile`. */
export type SnapshotFileObject = Stored<{
  spec: { snapshotName: string; nodeName: string; location: string; s3?: object };
  status?: { size?: string | number; creationTime?: string; readyToUse?: boolean };
}>;

/** Newest first. k3s also keeps an object for each snapshot that failed, and those are left out. */
export function usableSnapshots(objects: SnapshotFileObject[]): SnapshotFile[] {
  return objects
    .filter(({ status }) => status?.readyToUse !== false)
    .map(({ metadata, spec, status }) => ({
      name: spec.snapshotName,
      node: spec.nodeName,
      location: spec.location,
      s3: spec.s3 !== undefined,
      size: bytesOf(String(status?.size ?? 0)),
      createdAt: status?.creationTime ?? metadata.creationTimestamp ?? '',
    }))
    .sort((a, b) => b.createdAt.localeCompare(a.createdAt));
}

/** A size is a quantity, so 5,000,000 bytes arrive as `5M`. */
function bytesOf(quantity: string): number {
  const [, prefix, binary] = /([kKMGT])(i?)$/.exec(quantity) ?? [];
  const power = prefix ? 'KMGT'.indexOf(prefix.toUpperCase()) + 1 : 0;
  return parseFloat(quantity) * (binary ? 1024 : 1000) ** power;
}
