import { Fleet, k3sDocument, startWithFleet } from '../fakes';
import { decryptExport, encryptExport } from '../../activities/secrets/export-cipher';
import { referencesIn } from '../../shared/secrets';
import { aroundActivities, record, staleReads } from '../support/host-controls';
import type { TestService } from '../support/service';
import { fixture } from './fixture';

const { passphrase } = fixture;
const token = 'a-planted-server-token';
const documentWith = (token: string, ...global_flags: string[]) =>
  k3sDocument('s1 a1', { global_flags, nodes: { s1: { flags: [`--token ${token}`] } } });
const document = documentWith(token);

const exportFrom = (service: TestService, body: object = { passphrase }) =>
  service.request('POST', 'clusters/prod/export', body);
const importInto = (service: TestService, file: unknown, more = {}) =>
  service.request('POST', 'clusters/prod/import', { passphrase, export: file, ...more });

test('a moved cluster has an empty plan and the same credentials, and no secret enters a history', async () => {
  const [before, after] = [record(), record()];
  const { service: laptop, fleet } = await startWithFleet({ also: [before, staleReads(2)] });
  await laptop.apply(document);
  const { body: file } = await exportFrom(laptop);
  const { service: azure } = await startWithFleet({ fleet, also: [after, staleReads(2)] });
  expect((await importInto(azure, file)).body).toEqual({ cluster: 'prod', exportedAt: file.exportedAt });

  expect((await azure.plan(document)).changes).toEqual([]);
  expect((await azure.succeed('POST', 'clusters/prod/plan')).plan!.changes).toEqual([]);
  expect((await azure.secretsOf('prod')).sort()).toEqual((await laptop.secretsOf('prod')).sort());
  const [left, arrived] = await Promise.all(
    [laptop, azure].map(async (it) => referencesIn(await it.get('clusters/prod'))),
  );
  expect(arrived.filter((reference) => left.includes(reference))).toEqual([]);
  expect((await azure.tryApply(documentWith('another-token'))).problem?.detail).toMatch(/token/);

  const visible = JSON.stringify([before.payloads, after.payloads, file]);
  expect(visible).toContain('importId');
  for (const secret of [token, passphrase, fixture.sshPassword, 'PRIVATE KEY']) expect(visible).not.toContain(secret);
});

test('an old backup still drives the hosts, which then refuse the service that it came from', async () => {
  const fleet = new Fleet();
  const { service: lost } = await startWithFleet({ fleet });
  await lost.apply(document);
  const { body: file } = await exportFrom(lost);
  const withFlag = (pods: number) => documentWith(token, `--kubelet-arg max-pods=${pods}`);
  for (const pods of [1, 2, 3]) await lost.apply(withFlag(pods));

  const { service } = await startWithFleet({ fleet });
  await importInto(service, file);
  await service.apply(withFlag(4));
  expect((await lost.tryApply(withFlag(5))).problem?.detail).toMatch(/later operation/);
});

test('what a destroyed cluster left for a restore moves too', async () => {
  const content: any = await decryptExport(fixture.export, passphrase);
  const state = { epoch: 3, remains: { credentials: content.state.record.state.credentials } };
  const { service } = await startWithFleet();
  expect((await importInto(service, await encryptExport('prod', { ...content, state }, passphrase))).status).toBe(200);
  const again: any = await decryptExport((await exportFrom(service)).body, passphrase);
  expect(Object.keys(again.state.remains.credentials)).toEqual(Object.keys(state.remains.credentials));
  expect(again.secrets).toHaveLength(3);
});

test('apps move with their cluster, and so do their secrets', async () => {
  const content: any = await decryptExport(fixture.export, passphrase);
  const reference = `secret:${'0'.repeat(32)}`;
  content.secrets.push([reference, 'of an app']);
  content.state.record.inventory = { objects: [], apps: [{ name: 'web', document: { secret: reference } }] };
  const { service } = await startWithFleet();
  await importInto(service, await encryptExport('prod', content, passphrase));
  const again: any = await decryptExport((await exportFrom(service)).body, passphrase);
  expect(new Map(again.secrets).get(again.state.record.inventory.apps[0].document.secret)).toBe('of an app');
});

test('an import replaces nothing, also when two race, and works again after forget', async () => {
  const { service } = await startWithFleet({ also: [staleReads(2)] });
  const answers = await Promise.all([1, 2].map(() => importInto(service, fixture.export)));
  expect(answers.map(({ status }) => status).sort()).toEqual([200, 409]);
  expect((await importInto(service, fixture.export)).body.detail).toMatch(/already has a record.*garboard forget prod/);
  await service.succeed('POST', 'clusters/prod/forget');
  expect((await importInto(service, fixture.export)).status).toBe(200);
});

test('a cluster is not exported halfway through a change', async () => {
  let goOn = () => {};
  const held = new Promise<void>((resolve) => (goOn = resolve));
  const { service } = await startWithFleet({ also: [aroundActivities({ before: () => held })] });
  const id = await service.begin('PUT', 'clusters/prod', document);
  expect((await exportFrom(service)).body).toMatchObject({
    status: 409,
    detail: expect.stringContaining('watch prod'),
  });
  goOn();
  await service.ended(id);
});

describe('what is refused, with nothing stored:', () => {
  let service: TestService;
  beforeAll(async () => void ({ service } = await startWithFleet()));
  afterEach(async () => expect(await service.secretsOf('prod')).toEqual([]));

  test.each([
    ['a short passphrase', { passphrase: ' short      ' }, /fewer than 12/],
    ['no passphrase', {}, /with only passphrase/],
    ['an unknown cluster', { passphrase }, /no such cluster/],
  ])('an export with %s', async (_case, body, cause) => {
    expect((await exportFrom(service, body)).body.detail).toMatch(cause);
  });

  test.each([
    ['a wrong passphrase', {}, { passphrase: 'some other passphrase' }, /passphrase is wrong, or the file was changed/],
    ['a changed date', { exportedAt: '2020-01-01T00:00:00.000Z' }, {}, /file was changed/],
    ['cut data', { data: 'AAAA' }, {}, /file was changed/],
    ["another cluster's export", { cluster: 'other' }, {}, /it is of other, and the URL names prod/],
    ['a newer file', { format: 2, data: undefined }, {}, /has format 2, and this Garboard reads up to 1\. Upgrade/],
    ['a document', {}, { export: document }, /not an export of a cluster/],
  ])('an import with %s', async (_case, changes, more, cause) => {
    expect((await importInto(service, { ...fixture.export, ...changes }, more)).body.detail).toMatch(cause);
  });

  test('an import of a newer record', async () => {
    const file = await encryptExport('prod', { recordFormat: 2 }, passphrase);
    expect((await importInto(service, file)).body.detail).toMatch(/exported record: it has format 2/);
  });
});

test('a passphrase counts the same however its accents are composed, and with a final newline', async () => {
  const file = await encryptExport('prod', 'content', 'cr\u00e8me br\u00fbl\u00e9e for two');
  expect(await decryptExport(file, 'cre\u0300me bru\u0302le\u0301e for two\n')).toBe('content');
});
