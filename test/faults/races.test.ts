import { addressOf, k3sDocument, startWithFleet } from '../fakes';
import { delayMessages, staleReads } from '../support/host-controls';
import { byDepth, dice, seed } from './depth';

const unreliable = (round: number) => ({ also: [delayMessages(seed + round), staleReads()] });
const rounds = [...Array(byDepth(1, 10)).keys()];

test.each(rounds)('of 50 PUTs and DELETEs at once, one at a time runs, and the rest are told (%i)', async (round) => {
  const { service, fleet } = await startWithFleet(unreliable(round));
  await service.apply(k3sDocument('s1'));
  const documents = [undefined, k3sDocument('s1 a1'), k3sDocument('s1 a2'), k3sDocument('s1 s2 s3')];
  const picks = dice(50 + round, documents.length - 1).slice(round);

  const answers = await Promise.all(
    picks.map((pick) =>
      service.request(documents[pick] ? 'PUT' : 'DELETE', 'clusters/prod?approve=all', documents[pick]),
    ),
  );

  expect(answers.filter(({ status }) => ![202, 404, 409].includes(status))).toEqual([]);
  expect(answers.filter(({ status, body }) => status === 409 && !body.operation)).toEqual([]);
  const ids = new Set(answers.filter(({ status }) => status === 202).map(({ body }) => body.id));
  const operations = await Promise.all([...ids].map((id) => service.ended(id)));
  expect(operations.length).toBeGreaterThan(0);
  expect(operations.flatMap(({ problem }) => problem?.detail ?? [])).toEqual([]);
  const spans = await Promise.all([...ids].map(async (id) => (await service.follow(id)).map(({ time }) => time)));
  const times = spans.sort((a, b) => a[0].localeCompare(b[0])).flatMap((span) => [span[0], span.at(-1)]);
  expect(times).toEqual(times.toSorted());

  await service.apply(k3sDocument('s1 a1'), '?approve=all');
  await service.destroy('prod');
  expect([...fleet.hosts.values()].filter(({ claim, k3s }) => claim ?? k3s)).toEqual([]);
  expect(fleet.breaches).toEqual([]);
});

test('a host that two new clusters name at once goes to one, and the other never touches it', async () => {
  // Both have found the host free before either installs anything.
  let inspections = 0;
  let bothHaveLooked!: () => void;
  const looked = new Promise<void>((resolve) => (bothHaveLooked = resolve));
  const { service, fleet } = await startWithFleet({
    also: [
      {
        async activity({ name }, run) {
          if (name === 'installNode') await looked;
          return run().finally(() => name === 'inspectHost' && ++inspections === 4 && bothHaveLooked());
        },
      },
    ],
  });
  const documents = ['s1', 's2'].map((server) => ({ ...k3sDocument(`${server} a1`), name: `of-${server}` }));

  const operations = await Promise.all(documents.map((document) => service.tryApply(document)));

  const winner = documents.find(({ name }) => name === fleet.host(addressOf('a1')).claim!.clusterName)!;
  const [lost, ...others] = operations.filter(({ status }) => status !== 'succeeded');
  expect([lost.problem!.type, others]).toEqual([expect.stringContaining('host-claimed'), []]);
  await service.destroy(lost.cluster);
  expect((await service.plan(winner)).changes).toEqual([]);
  expect(fleet.host(addressOf('a1')).starts).toBe(1);
});
