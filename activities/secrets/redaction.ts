import { mapStrings } from '../../shared/json';
import { MASK, referencesIn } from '../../shared/secrets';
import { MIN_DISTINCT_LENGTH } from './secret-forms';

type Span = [start: number, end: number];

/** What is a secret by its look: a private key, whole or cut off, the same in base64, and a k3s token. */
const EVIDENT_SECRETS = [
  /-----BEGIN [A-Z ]*PRIVATE KEY-----[\w+/=\s\\:,]*(?:-(?!-)[\w+/=\s\\:,]*){0,4}(?:-----END [A-Z ]*PRIVATE KEY-----)?/g,
  new RegExp(`(?:${['', 'RSA ', 'EC ', 'OPENSSH '].map(encodedKeyHeader).join('|')})[\\w+/]*=*`, 'g'),
  /K10[0-9a-f]{64}::[^\s"']+/g,
];

function encodedKeyHeader(type: string): string {
  return Buffer.from(`-----BEGIN ${type}PRIVATE KEY-----`).toString('base64').slice(0, -4);
}

export function redactText(text: string, forms: string[]): string {
  return mask(text, secretSpans(text, forms));
}

/** Workflows act on results, so text that only happens to equal a secret must stay as it is. */
export function redactData<T>(result: T, input: unknown, forms: string[]): T {
  const whole = allText(result);
  const found = forms.filter((form) => form.length >= MIN_DISTINCT_LENGTH && whole.includes(form));
  let known: string | undefined;
  const isKnown = (text: string): boolean =>
    (known ??= JSON.stringify(input ?? null)).includes(JSON.stringify(text).slice(1, -1));
  return mapStrings(result, (text) =>
    mask(
      text,
      secretSpans(text, found).filter((span) => !isKnown(text.slice(...span))),
    ),
  );
}

function allText(value: unknown): string {
  const texts: string[] = [];
  mapStrings(value, (text) => (texts.push(text), text));
  return texts.join('"');
}

function secretSpans(text: string, forms: string[]): Span[] {
  const evident = EVIDENT_SECRETS.flatMap((pattern) => [...text.matchAll(pattern)]);
  return [
    ...evident.map(({ index, 0: match }): Span => [index, index + match.length]),
    ...forms.flatMap((form) => spansOf(form, text).filter((span) => !isWord(form) || standsAlone(span, text))),
  ];
}

/** Works on spans, as replacing one secret after another would leave the rest of one that overlaps. */
function mask(text: string, spans: Span[]): string {
  if (spans.length === 0) return text;
  const spared = [MASK, ...referencesIn(text)].flatMap((harmless) => spansOf(harmless, text));
  let masked = '';
  let done = 0;
  for (const [start, end] of spans.sort(([a], [b]) => a - b)) {
    if (spared.some(([from, to]) => from <= start && end <= to)) continue;
    if (start >= done) masked += text.slice(done, start) + MASK;
    done = Math.max(done, end);
  }
  return masked + text.slice(done);
}

function spansOf(form: string, text: string): Span[] {
  const spans: Span[] = [];
  for (let at = text.indexOf(form); at >= 0; at = text.indexOf(form, at + form.length))
    spans.push([at, at + form.length]);
  return spans;
}

/** A password such as `ubuntu` or `kubernetes` is also part of names such as `ubuntu-1` and `kubernetes.io`. */
function isWord(form: string): boolean {
  return form.length < MIN_DISTINCT_LENGTH || /^[a-z]{1,12}$/.test(form);
}

function standsAlone([start, end]: Span, text: string): boolean {
  const [before, after] = [text.slice(Math.max(0, start - 2), start), text.slice(end, end + 2)];
  return !/\w[.-]?$/.test(before) && !/^[.-]?\w/.test(after);
}
