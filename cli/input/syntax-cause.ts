import type { YAMLError } from 'yaml';

/** Slips that are hard to see, and that the parser's own words do not point to. */
const SLIPS: [RegExp, string][] = [
  [/^ *\t/, 'the line is indented with a tab. Use spaces.'],
  [/\u00a0/, 'the line has a no-break space, as text copied from a web page may. Use a plain space.'],
  [/(^|\s)(\/\/|\/\*)/, 'a comment starts with #, also in JSON.'],
  [/^\s*```/, 'the line is a Markdown code fence. Remove it.'],
  [/^\s*\w+\s*=/, 'the line is not YAML, where a colon follows the key.'],
];

const REWORDED: Partial<Record<YAMLError['code'], string>> = {
  TAG_RESOLVE_FAILED: 'a value that starts with ! is a YAML tag. Put it in quotes if it is text.',
  RESOURCE_EXHAUSTION: 'values are nested too deeply',
  NON_STRING_KEY: 'a key must be text. Put a value that starts with { or [ in quotes if it is text.',
};

/** Never repeats the file's text, which may be a secret. */
export function syntaxCause({ code, message, pos: [offset] }: YAMLError, text: string): string {
  const [line = ''] = text.slice(text.slice(0, offset).lastIndexOf('\n') + 1).split('\n', 1);
  return REWORDED[code] ?? SLIPS.find(([slip]) => slip.test(line))?.[1] ?? message.replace(/: .*/s, '');
}
