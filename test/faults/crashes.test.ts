import { Ordeal } from './ordeal';
import { onlyWhenLong, tally } from './depth';
import { cancels, crashes, duplicates, failures } from './disturbances';
import { worlds } from './worlds';

jest.setTimeout(600_000);

describe.each(Object.entries(worlds))('%s', (kind, makeWorld) => {
  let undisturbed: Awaited<ReturnType<Ordeal['live']>>;

  beforeAll(async () => {
    undisturbed = await new Ordeal(await makeWorld()).live();
  });

  async function liveThrough(what: string, disturb: Parameters<Ordeal['live']>[0]) {
    const ordeal = new Ordeal(await makeWorld());
    const end = await ordeal.live(disturb);
    expect(ordeal.strikes).toBeGreaterThanOrEqual(ordeal.world.life.length);
    tally(`${kind}: ${what}`, ordeal.strikes);
    return end;
  }

  test.each([
    ['a crash at every activity', crashes()],
    ['every activity twice at once', duplicates('at once')],
    ...onlyWhenLong<[string, typeof cancels]>(
      ['a crash before every activity', crashes('before')],
      ['a crash during every activity', crashes('during')],
      ['a crash after every activity', crashes('after')],
      ['every activity twice in turn', duplicates('in turn')],
    ),
  ])('with %s, each operation ends as if undisturbed', async (what, disturb) => {
    expect(await liveThrough(what, disturb)).toEqual({ ...undisturbed, secretsLeft: [] });
  });

  for (const [what, disturb] of onlyWhenLong<[string, typeof cancels]>(
    ['a failure before each step', failures('before')],
    ['a failure after each step', failures('after')],
    ['a cancel at each step', cancels],
  )) {
    test(`with ${what}, the same request goes on to the same end`, async () => {
      const { states, secretsLeft } = await liveThrough(what, disturb);
      expect({ states, secretsLeft }).toEqual({ states: undisturbed.states, secretsLeft: [] });
    });
  }
});
