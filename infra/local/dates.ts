// A whole string value of compact JSON: neither a key nor part of a longer string.
const dateValue = /"(?<=(?:^|[:,[])")(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(\.\d{1,7})?(Z|[+-]\d\d:\d\d)?"(?!:)/g;

/**
 * Microsoft's host reads JSON with Json.NET, which turns date-like strings into dates and writes them back in its own
 * form: without trailing zeros, and with an offset converted to the machine's zone, here UTC.
 */
export function rewriteDates(json: string): string {
  return json.replace(dateValue, (original, seconds: string, fraction: string = '', zone: string = '') => {
    const time = new Date(seconds + (zone || 'Z'));
    if (Number.isNaN(time.getTime())) return original;
    const digits = fraction.replace(/\.?0*$/, '');
    return zone.length > 1 ? `"${time.toISOString().slice(0, 19)}${digits}+00:00"` : `"${seconds}${digits}${zone}"`;
  });
}
