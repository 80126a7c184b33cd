// Passwords that an app's plain inputs hold. They are marked, so that they stay out of histories and plans too.
import { isSecretName, markOnce, markUrlSecrets } from '../document/url-secrets';

const SECRET_WORD = /(^|[-_.])(pass|passphrase|password|pwd|secret)([-_.]|$)/i;
/** Such a name says where a secret is, or is a setting about one. */
const ABOUT_A_SECRET = /(file|path|dir|name|url|host|id|length)$/i;
/** A switch, or a reference to a variable. */
const NO_SECRET = /^(true|false|\d|\$[({]?\w+[)}]?)$/i;

function holdsSecret(name: string): boolean {
  return isSecretName(name) || (SECRET_WORD.test(name) && !ABOUT_A_SECRET.test(name));
}

/** The value of a variable, a header or a flag. */
export function markNamed(name: string, value: string): string {
  const isSecret = holdsSecret(name) || /^(authorization|cookie)$/i.test(name);
  return isSecret && !NO_SECRET.test(value) ? markOnce(value) : markWords(value);
}

/** In URLs, in flags such as `--token=…`, and in connection strings such as `Server=db;Password=…`. */
export function markWords(text: string): string {
  return text.replace(/\S+/g, (word) => {
    const [, flag, value = ''] = /^(--?[\w.-]+)=(.+)$/.exec(word) ?? [];
    if (flag) return `${flag}=${markNamed(flag, value)}`;
    return markUrlSecrets(word).replace(/(?<=(?:^|;)(?:password|pwd)=)[^;]+/gi, markOnce);
  });
}

export function markArguments(words: string[]): string[] {
  return words.map((word, index) => {
    const flag = /^--?[\w.-]+$/.exec(words[index - 1] ?? '')?.[0];
    return flag && !word.startsWith('-') ? markNamed(flag, word) : markWords(word);
  });
}
