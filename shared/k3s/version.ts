export interface Tag {
  major: number;
  minor: number;
  patch: number;
  /** The N of `-rcN`. */
  candidate?: number;
  /** The N of `+k3sN`. */
  revision: number;
}

const TAG = /^v(\d{1,4})\.(\d{1,4})\.(\d{1,4})(?:-rc\.?(\d{1,4}))?\+k3s(\d{1,4})$/;

export function isTag(text: string): boolean {
  return TAG.test(text);
}

/** Throws unless `isTag(text)`. */
export function parseTag(text: string): Tag {
  const [, major, minor, patch, candidate, revision] = TAG.exec(text) ?? [];
  if (!revision) throw new RangeError(`${JSON.stringify(text)} is not a k3s release tag`);
  return {
    major: Number(major),
    minor: Number(minor),
    patch: Number(patch),
    ...(candidate && { candidate: Number(candidate) }),
    revision: Number(revision),
  };
}

/** Negative if `a` is older. `v1.34.1-rc1+k3s2` leads up to `+k3s2`, so it is newer than `v1.34.1+k3s1`. */
export function compareTags(a: string, b: string): number {
  const [x, y] = [parseTag(a), parseTag(b)];
  const stage = ({ candidate = Number.MAX_SAFE_INTEGER }: Tag): number => candidate;
  return Math.sign(
    x.major - y.major || x.minor - y.minor || x.patch - y.patch || x.revision - y.revision || stage(x) - stage(y),
  );
}
