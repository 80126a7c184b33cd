const UNIT_MS = { h: 3_600_000, m: 60_000, s: 1000, ms: 1, us: 1e-3, µs: 1e-3, ns: 1e-6 };
const PART = /(\d+(?:\.\d+)?|\.\d+)(ms|us|µs|ns|h|m|s)/gy;

/** Milliseconds in a duration as Go, Terraform and kubectl write it: `90s`, `1h30m`, `0`. */
export function parseDuration(text: string): number | undefined {
  if (text === '0') return 0;
  const parts = [...text.matchAll(PART)];
  if (parts.length === 0 || parts.map(([part]) => part).join('') !== text) return undefined;
  const ms = parts.reduce((sum, [, count, unit]) => sum + Number(count) * UNIT_MS[unit as keyof typeof UNIT_MS], 0);
  // Zero means "no deadline", so a tiny duration must not round to it.
  const whole = ms > 0 ? Math.max(1, Math.round(ms)) : 0;
  return Number.isSafeInteger(whole) ? whole : undefined;
}

/** For a duration that a schema has accepted. */
export function durationMs(text: string): number {
  const ms = parseDuration(text);
  if (ms === undefined) throw new RangeError(`${text} is not a duration`);
  return ms;
}

export function formatDuration(ms: number): string {
  let rest = Math.round(ms);
  const parts = (['h', 'm', 's', 'ms'] as const).map((unit) => {
    const count = Math.floor(rest / UNIT_MS[unit]);
    rest %= UNIT_MS[unit];
    return count > 0 ? `${count}${unit}` : '';
  });
  return parts.join('') || '0s';
}
