// AKS takes a Kubernetes version as a minor (1.35) or as a patch (1.35.2).

function partsOf(version: string): number[] {
  return version.split('.').map(Number);
}

/** Negative if `a` is older. A minor equals each of its patches. */
export function compareVersions(a: string, b: string): number {
  const [x, y] = [partsOf(a), partsOf(b)];
  return x.map((part, index) => part - (y[index] ?? part)).find((difference) => difference !== 0) ?? 0;
}

export function minorsBetween(from: string, to: string): number {
  return (partsOf(to)[1] ?? 0) - (partsOf(from)[1] ?? 0);
}

export function nextMinor(version: string): string {
  const [major, minor = 0] = partsOf(version);
  return `${major}.${minor + 1}`;
}

export const MAX_POOL_LAG = 3;
