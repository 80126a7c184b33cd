import { quote as shlexQuote } from 'shlex';

/** `text` as one literal argument of a POSIX shell command. */
export function quote(text: string): string {
  // A shell drops the byte without a word, so the command would get another value.
  if (text.includes('\0')) throw new RangeError('a shell argument cannot contain a NUL character');
  return shlexQuote(text);
}
