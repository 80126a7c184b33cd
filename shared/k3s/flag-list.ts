// A document's list of flags: shell fragments, as the Terraform module pasted them into one command line.
import { quote, split } from 'shlex';
import * as z from 'zod';
import { Refusal, report, sourced } from '../document/values';
import { replaceMarks } from '../secrets';
import type { K3sConfig, Role } from './cluster';
import { checkFlag } from './flag-rules';
import { FLAGS, markFlagValue, parseFlags, readSettings, type Setting, takesFlag } from './flags';

const MAX_LENGTH = 32 * 1024;

/** Comes out as one `--name=value` an item, quoted where need be, with secrets marked. */
export function flagList(role?: Role): z.ZodType<string[]> {
  return z.array(sourced().nullable()).transform((items, context) => {
    const { flags, refusals } = normalizeFlags(
      items.map((item) => item ?? ''),
      role,
    );
    for (const refusal of refusals) report(context, refusal);
    return flags;
  });
}

/** From a list that `flagList` returned. */
export function configOfFlags(flags: string[] = []): K3sConfig {
  return parseFlags(flags.flatMap((flag) => split(flag)));
}

/** With no `role`, the flags are for every node. Each refusal's path is the index of an item. */
export function normalizeFlags(items: string[], role?: Role): { flags: string[]; refusals: Refusal[] } {
  if (items.join('').length > MAX_LENGTH) {
    return { flags: [], refusals: [new Refusal(`holds more than ${MAX_LENGTH / 1024} KiB of flags`)] };
  }
  const { words, refusals } = splitItems(items);
  const settings = readSettings(words.map(({ word }) => word));
  for (const [index, setting] of settings.entries()) {
    const refusal = checkSetting(setting, settings[index - 1], role);
    if (refusal) refusals.push({ ...refusal, path: [words[setting.at]?.item ?? 0] });
  }
  return { flags: settings.map(formatSetting), refusals };
}

function splitItems(items: string[]): { words: { word: string; item: number }[]; refusals: Refusal[] } {
  const words = [];
  const refusals = [];
  for (let item = 0; item < items.length; item++) {
    const first = item;
    let fragment = items[item] ?? '';
    if (!tryToSplit(fragment)) {
      // A quote may be closed in a later item.
      fragment = items.slice(first).join(' ');
      item = items.length;
    }
    const found = tryToSplit(fragment);
    const refusal = checkFragment(fragment, found);
    if (refusal) refusals.push({ ...refusal, path: [first] });
    else words.push(...(found ?? []).map((word) => ({ word, item: first })));
  }
  return { words, refusals };
}

function tryToSplit(fragment: string): string[] | undefined {
  try {
    return split(fragment.replaceAll('\r\n', '\n'));
  } catch {
    return undefined;
  }
}

function checkFragment(fragment: string, words: string[] | undefined): Refusal | undefined {
  if (!words) return new Refusal('has a quote that is never closed, or ends in a backslash');
  if (words.some((word) => word.includes('\0'))) return new Refusal('contains a NUL character');
  const expanded = fragment.replace(/\\.|'[^']*'|"((?:\\.|[^"\\])*)"/gs, (_part, inDoubleQuotes = '') =>
    (inDoubleQuotes as string).replace(/\\./gs, ''),
  );
  if (!/\$\(|`/.test(expanded)) return undefined;
  return new Refusal(
    'has a command substitution, $(…) or `…`, but no shell runs these flags',
    'Write the value itself, or put it in single quotes to pass it as it is',
  );
}

function checkSetting({ name, value }: Setting, previous: Setting | undefined, role?: Role): Refusal | undefined {
  if (!name) {
    // Stray words are not echoed, as they may be the rest of a secret. One refusal covers a run of them.
    if (!previous) return new Refusal('does not begin with a flag', 'Write each as --name or --name=value');
    if (!previous.name || checkFlag(previous.name, previous.value)) return undefined;
    const isSwitch = FLAGS.get(previous.name)?.type === 'switch';
    return new Refusal(
      `a word after --${previous.name} belongs to no flag`,
      isSwitch ? `Write --${previous.name} or --${previous.name}=false` : 'Put a value that has spaces in quotes',
    );
  }
  if (role && !takesFlag(role, name)) {
    const other = role === 'agent' ? 'servers' : 'agents';
    return new Refusal(`--${name} is only for ${other}`, `Move it to the ${other}' flags or to global_flags`);
  }
  return checkFlag(name, value);
}

function formatSetting({ name = '', value }: Setting): string {
  if (value === undefined) return `--${name}`;
  const marked = markFlagValue(name, value);
  // A mark becomes a reference, which needs no quotes, and both must give the same text around them.
  const plain = replaceMarks(marked, () => 'secret');
  return `--${name}=${quote(plain) === plain ? marked : quote(marked)}`;
}
