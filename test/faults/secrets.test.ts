import { Ordeal } from './ordeal';
import { createServices } from '../../activities/services';
import { jsonSchemaOf } from '../../shared/document/json-schema';
import { GarboardError } from '../../shared/errors';
import type { KindName } from '../../shared/kinds';
import { record } from '../support/host-controls';
import { tally } from './depth';
import { worlds } from './worlds';
import type { World } from './worlds/world';

jest.setTimeout(300_000);

/** Inputs that a file may stand for, though they are no secret. */
const PUBLIC_INPUTS = /^((bastion_)?(certificate|host_key)|username|endpoint_ca|ca|cacert|\w*ssh_keys?)$/;

/** Each base64 form is the part that is the same whatever comes before and after. */
function encodings(secret: string): string[] {
  const inBase64 = ['', '.', '..'].flatMap((before) =>
    (['base64', 'base64url'] as const).map((as) =>
      Buffer.from(before + secret)
        .toString(as)
        .slice(4, -4),
    ),
  );
  return [secret, encodeURIComponent(secret), Buffer.from(secret).toString('hex'), ...inBase64];
}

/** A secret is also given away by a line of its key, or the password of its token. */
const piecesOf = (secret: string) => secret.split(/\\n|\n|::\w+:/).filter((piece) => !/^(-----|K10)/.test(piece));

function leaks(secrets: Iterable<string>, texts: string[]): string[] {
  // JSON inside JSON only adds backslashes, and a failure that is retried travels in base64.
  const whole = texts.join('\n');
  const failures = [...whole.matchAll(/\[failure:([\w-]+)/g)].map(([, text]) => Buffer.from(text, 'base64url'));
  const seen = [whole, ...failures].join('\n').replaceAll('\\', '');
  const pieces = [...secrets].flatMap(piecesOf).filter((piece) => piece.length >= 12);
  return [...new Set(pieces)].filter((piece) => encodings(piece).some((form) => seen.includes(form)));
}

/** Each activity fails twice with an error that quotes every secret of its input: first for now, then for good. */
function indiscreet({ options }: World, ordeal: () => Ordeal) {
  const failed = new Map<string, number>();
  const activities = Object.entries<any>({
    ...createServices(options.settings ?? {}).activities,
    ...options.activities,
  });
  return activities.map(([name, activity]) => [
    name,
    async (input: unknown, scope: any) => {
      const times = failed.get(name) ?? 0;
      if (times === 2) return activity(input, scope);
      failed.set(name, times + 1);
      ordeal().strikes++;
      const references = JSON.stringify(input).match(/secret:[\da-f]{32}/g) ?? [];
      const values: string[] = await scope.secrets.reveal(references);
      const quoted = values.flatMap((it) => [it, JSON.stringify(it), btoa(it), encodeURIComponent(it)]).join(' ');
      if (times === 0) throw new Error(`the other side said ${quoted}`);
      throw new GarboardError({ code: 'injected', subject: name, cause: quoted, remedy: quoted, log: [quoted] });
    },
  ]);
}

function inputsWithSource(schema: any, name = ''): string[] {
  if (typeof schema !== 'object' || schema === null) return [];
  const { properties = {}, ...rest } = schema;
  return [
    ...(schema['x-source'] ? [name] : []),
    ...Object.entries(properties).flatMap(([key, part]) => inputsWithSource(part, key)),
    ...Object.values(rest).flatMap((part) => inputsWithSource(part, name)),
  ];
}

test('the search finds a secret in each encoding', () => {
  const secret = 'planted-"a b"&7Qx';
  const texts = [JSON.stringify(JSON.stringify(secret)), btoa(`user:${secret}!`), encodeURIComponent(secret)];
  expect(texts.map((text) => leaks([secret], [text]))).toEqual(texts.map(() => [secret]));
});

test('every secret input of every kind has a planted value', async () => {
  let documents = '';
  for (const makeWorld of Object.values(worlds)) {
    const world = await makeWorld();
    documents += JSON.stringify(world.life);
    await world.stop?.();
  }
  const inputs = new Set(Object.keys(worlds).flatMap((kind) => inputsWithSource(jsonSchemaOf(kind as KindName))));
  expect(inputs).toContain('sudo_password');
  expect([...inputs].filter((name) => !PUBLIC_INPUTS.test(name) && !documents.includes(`"${name}":`))).toEqual([]);
});

test.each(Object.entries(worlds))(
  '%s: no secret reaches history, entities, events, logs or responses, though every activity fails quoting them',
  async (kind, makeWorld) => {
    const world = await makeWorld();
    const [stored, texts, secrets] = [record(), [] as string[], new Set(world.planted)];
    const ordeal: Ordeal = new Ordeal(world, {
      activities: Object.fromEntries(indiscreet(world, () => ordeal)),
      log: (_level, message) => texts.push(message),
    });
    async function readEverything() {
      for (const secret of await ordeal.service.secretsOf('prod')) {
        if (!/^-----BEGIN CERTIFICATE-----[^-]*-----END CERTIFICATE-----\s*$/.test(secret)) secrets.add(secret);
      }
      const { id } = ordeal.operations.at(-1)!;
      const paths = ['clusters', 'clusters/prod', 'clusters/prod/operations', `operations/${id}`];
      for (const path of [...paths, `operations/${id}/events`]) {
        texts.push(JSON.stringify((await ordeal.service.request('GET', path)).body));
      }
    }

    await ordeal.live(() => ({ ...stored, endsOperations: true, afterOperation: readEverything }));

    expect(texts.join()).toContain('injected');
    expect(stored.payloads.join()).toContain('injected');
    expect(leaks(secrets, [...stored.payloads, ...texts])).toEqual([]);
    tally(`${kind}: secrets`, secrets.size);
    tally(`${kind}: indiscreet failures`, ordeal.strikes);
  },
);
