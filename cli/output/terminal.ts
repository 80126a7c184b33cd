// All text reaches the user through here, so that none of it can steer their terminal.

const STYLES = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33, cyan: 36 };

export type Style = keyof typeof STYLES;
export type Line = string | { text: string; style?: Style };

const CONTROL_OR_REORDERING = /(?!\t)[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu;
const CONTROL_WITHIN_LINES = /(?![\t\n])\p{Cc}/gu;

function spellOut(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
}

export function neutralise(line: string): string {
  return line.replace(CONTROL_OR_REORDERING, spellOut);
}

/** JSON and YAML hold control characters only inside double quotes, where this spelling means the same. */
export function neutraliseData(text: string): string {
  return text.replace(CONTROL_WITHIN_LINES, spellOut);
}

export function linesOf(text: string, style?: Style): Line[] {
  return text.split(/\r?\n/).map((line) => ({ text: line, style }));
}

export function paint(stream: NodeJS.WriteStream, lines: Line[], width = Infinity): string {
  const coloured = stream.isTTY && !process.env.NO_COLOR && stream.hasColors();
  const painted = lines.map((line) => {
    const { text, style } = typeof line === 'string' ? { text: line, style: undefined } : line;
    const safe = neutralise(text);
    const fitted = safe.length > width ? `${safe.slice(0, width - 1)}…` : safe;
    return coloured && style ? `\x1b[${STYLES[style]}m${fitted}\x1b[0m\n` : `${fitted}\n`;
  });
  return painted.join('');
}

/** A result, on stdout. */
export function print(lines: Line[]): void {
  process.stdout.write(paint(process.stdout, lines));
}

/** Progress, a warning or a hint, on stderr. */
export function inform(...lines: (Line | Line[])[]): void {
  process.stderr.write(paint(process.stderr, lines.flat()));
}

export function warn(text: string): void {
  inform(linesOf(`warning: ${text}`, 'yellow'));
}

export function hint(text: string): void {
  inform({ text, style: 'cyan' });
}

export function table(rows: string[][]): string[] {
  const widths: number[] = [];
  for (const row of rows) row.forEach((cell, column) => (widths[column] = Math.max(widths[column] ?? 0, cell.length)));
  return rows.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join('  ')
      .trimEnd(),
  );
}
