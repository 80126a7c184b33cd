// The status page in Chromium, while the real workflows run on a fleet in memory.
// With GARBOARD_SCREENSHOTS set to a folder, it leaves pictures there, light and dark.
import { join } from 'node:path';
import type { Browser, Page } from 'playwright-core';
import { poll } from '../../functions/http/poll';
import { addressOf, Fleet, fleetActivities, k3sDocument } from '../fakes';
import { instantApps } from '../fakes/instant-apps';
import { chromiumPath, launchChromium } from '../support/browser';
import { TestService } from '../support/service';

const READ_KEY = 'a-read-key';
const EXPIRY = new Date(Date.now() + 20 * 86_400_000).toISOString();
const MARKUP = '<img src=x onerror="document.title=1"><script>document.title=2</script>&amp;';

let browser: Browser;
let page: Page;
let complaints: string[];
let methods: Set<string>;

/** Real time, so that the bars have lengths. Nodes in `slow` do not become ready until they are taken out. */
async function start(options = {}) {
  const [fleet, slow] = [new Fleet(), new Set<string>()];
  const real = fleetActivities(fleet);
  const awaitNodes: typeof real.awaitNodes = async (input, scope) => {
    const pending = input.nodes.map(({ name }) => name).filter((name) => slow.has(name));
    if (pending.length === 0) return real.awaitNodes(input, scope);
    return { done: false, pending, waitingFor: Object.fromEntries(pending.map((name) => [name, 'the CNI plugin'])) };
  };
  const inspectHost: typeof real.inspectHost = async (input, scope) => {
    const seen = await real.inspectHost(input, scope);
    if (seen.facts.k3s) seen.facts.k3s.certificatesExpireAt = EXPIRY;
    return seen;
  };
  return {
    fleet,
    slow,
    service: await TestService.start({
      ...options,
      activities: { ...real, ...instantApps(), awaitNodes, inspectHost },
    }),
  };
}

async function visit({ url }: TestService, address = '', key = READ_KEY): Promise<void> {
  await page.goto(`${url}/api/ui${address}`);
  await page.keyboard.type(`${key}\n`);
}

async function photograph(name: string): Promise<void> {
  const folder = process.env.GARBOARD_SCREENSHOTS;
  for (const colorScheme of folder ? (['dark', 'light'] as const) : []) {
    await page.emulateMedia({ colorScheme });
    await page.screenshot({ path: join(folder!, `${name}-${colorScheme}.png`), fullPage: true });
  }
}

const region = (name: string) => page.getByRole('region', { name });
const ended = (status: string) => page.getByRole('status').getByText(status).waitFor();
const row = (name: string) => page.locator('.timeline details', { has: page.getByTitle(name, { exact: true }) });

test('CI has Chromium to test the page in', () => {
  if (!chromiumPath) console.warn('The status page was not tested: there is no chromium on PATH.');
  expect(Boolean(process.env.CI) && !chromiumPath).toBe(false);
});

if (chromiumPath) describe('the status page', inChromium);

function inChromium(): void {
  beforeAll(async () => {
    process.env.GARBOARD_READ_KEY_VIEWER = READ_KEY;
    browser = await launchChromium();
  });
  afterAll(() => browser.close());

  beforeEach(async () => {
    page = await browser.newPage({ viewport: { width: 1200, height: 600 } });
    page.setDefaultTimeout(50_000);
    [complaints, methods] = [[], new Set()];
    page.on('pageerror', ({ message }) => complaints.push(message));
    page.on('console', (message) => /Policy|Trusted/.test(message.text()) && complaints.push(message.text()));
    page.on('request', (request) => methods.add(`${request.method()} ${new URL(request.url()).hostname}`));
  });
  afterEach(async () => {
    await page.close();
    expect(complaints).toEqual([]);
    expect([...methods]).toEqual(['GET 127.0.0.1']);
  });

  test('asks for a key until it has a good one, and forgets it when told to', async () => {
    const { service } = await start();
    await visit(service, '', 'wrong');
    await page.getByRole('alert').getByText('does not accept that key').waitFor();
    await photograph('key');

    await page.keyboard.type(`${READ_KEY}\n`);
    await page.getByText('There are no clusters yet').waitFor();
    await page.reload();
    await page.getByRole('button', { name: 'Forget the key' }).click();

    expect(await page.getByLabel('API key').inputValue()).toBe('');
    expect(await page.evaluate('sessionStorage.length + localStorage.length + document.cookie.length')).toBe(0);
  });

  test('follows six nodes live, by keyboard alone, and says what they wait for', async () => {
    const { service, slow } = await start();
    slow.add('a2');
    const id = await service.begin('PUT', 'clusters/prod', k3sDocument('s1 s2 s3 a1 a2 a3'));
    await service.follow(id, ({ state }) => state === 'waiting');

    await visit(service);
    await page.getByRole('row', { name: /prod k3s creating/ }).waitFor();
    for (const key of ['Tab', 'Tab', 'Enter']) await page.keyboard.press(key);
    await region('Waiting for').getByText('a2: the CNI plugin').waitFor();
    await photograph('six-waiting');
    await row('a2').locator('summary').focus();
    await page.keyboard.press('Enter');
    expect(await row('a2').getByRole('row').last().innerText()).toMatch(/become ready\twaiting.*for the CNI plugin/);

    slow.clear();
    await ended('succeeded');

    await photograph('six-done');
    expect(await region('Waiting for').count()).toBe(0);
    expect(await page.locator(':focus b').innerText()).toBe('a2');
    expect(await row('a2').getByRole('row').last().innerText()).toMatch(/become ready\tdone/);
    const done = (await service.follow(id)).filter(({ state }) => state === 'done');
    expect(await page.locator('.bar.done').count()).toBe(done.length);
    const [first, second] = await Promise.all(
      [/^install/, /^become ready/].map((step) => row('a2').getByTitle(step).boundingBox()),
    );
    expect(second!.x).toBeGreaterThan(first!.x);
  });

  test('gives each of 100 nodes a row, and puts those that wait for the same in one line', async () => {
    const { service, slow } = await start();
    const agents = Array.from({ length: 97 }, (_, index) => `a${index + 1}`);
    for (const name of agents.slice(10, 40)) slow.add(name);
    const id = await service.begin('PUT', 'clusters/prod', k3sDocument(`s1 s2 s3 ${agents.join(' ')}`));

    await visit(service, `#/operations/${id}`);
    await region('Waiting for').getByText('and 26 more: the CNI plugin').waitFor();
    await photograph('hundred-waiting');
    slow.clear();
    await ended('succeeded');

    const names = await page.locator('.timeline b').allTextContents();
    expect(names).toEqual(['prod', 's1', 's2', 's3', ...agents]);
    expect(new Set(await page.locator('.state').allTextContents())).toEqual(new Set(['done']));
  });

  test('says why an operation failed, on its timeline and on its cluster', async () => {
    const { service } = await start();
    const nodes = { s2: { flags: ['--kube-apiserver-arg no-such-argument'] } };
    const { id } = await service.tryApply(k3sDocument('s1 s2 s3', { nodes, start_timeout: '1s' }));

    await visit(service, `#/operations/${id}`);
    await ended('failed');
    await photograph('failed');
    expect(await region('Why it failed').innerText()).toContain('unknown flag: --no-such-argument');
    expect(await row('s2').locator('.bar.failed').count()).toBe(1);

    await page.getByRole('link', { name: 'prod', exact: true }).click();
    await region('Operations').waitFor();
    expect(await region('Why it failed').innerText()).toContain('unknown flag: --no-such-argument');
  });

  test('shows nodes, apps and drift, markup as text, and no secret', async () => {
    const { service, fleet } = await start({ timers: true });
    const a1 = { labels: { pool: 'general' }, annotations: { note: MARKUP }, taints: { gpu: 'yes:NoSchedule' } };
    const ports = { 80: { protocol: 'TCP', ingress: { 'www.example.com': '/' } } };
    const document = {
      ...k3sDocument('s1 a1', { nodes: { a1 } }),
      apps: [{ name: 'web', namespace: 'shop', image: 'nginx:1.29', ports }],
    };
    await service.apply(document);
    fleet.plane.nodes.get('a1')!.labels.pool = MARKUP;
    const { id } = await service.succeed('POST', 'clusters/prod/plan', document);
    // A host that starts after a drift check was due makes up for it.
    const later = jest.spyOn(Date, 'now').mockReturnValue(Date.now() + 2 * 60 * 60_000);
    await service.restart({ timers: true }).finally(() => later.mockRestore());
    await poll(
      () => service.get('clusters/prod'),
      (it) => it.status.drift,
      30_000,
    );

    await visit(service);
    await page.getByRole('row', { name: /prod k3s ready v1.34.3\+k3s1 2 1 change/ }).waitFor();
    await photograph('clusters');
    await page.getByRole('link', { name: 'prod' }).click();
    expect(await region('Nodes').innerText()).toContain(
      `${addressOf('a1')}\tpool=general\tgpu=yes:NoSchedule\tnote=${MARKUP}`,
    );
    expect(await region('Apps').innerText()).toMatch(/web\tshop\tready\t1 of 1.*www.example.com/);
    expect(await region('An apply would make these changes').innerText()).toContain('update agent a1');
    expect(await page.locator('dl').innerText()).toContain(EXPIRY.slice(0, 10));
    await photograph('cluster');
    const html = await page.content();
    for (const secret of [READ_KEY, ...(await service.secretsOf('prod'))]) expect(html).not.toContain(secret);
    expect(await page.locator('main :is(img, script)').count()).toBe(0);

    await page.locator(`a[href$="${id}"]`).click();
    await page.getByText('Plan: 1 change').click();
    expect(await page.locator('.plan').innerText()).toContain(`${JSON.stringify(MARKUP)} → "general"`);
    expect(await page.locator('main :is(img, script)').count()).toBe(0);
  });

  test('runs under a policy that lets no text become markup, and says when it is out of touch', async () => {
    const { service } = await start();
    await visit(service, '#/clusters/nowhere');
    await page.getByRole('alert').getByText('nowhere: there is no such cluster').waitFor();
    await expect(page.evaluate('document.body.innerHTML = "<b>"')).rejects.toThrow('TrustedHTML');
    complaints = complaints.filter((text) => !text.includes('TrustedHTML'));

    await service.host.stop();
    await page.getByRole('link', { name: 'Garboard' }).click();
    await page.getByRole('alert').getByText('does not answer').waitFor();
  });
}
