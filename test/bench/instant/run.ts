// node run.js KIND SIZE WORK...: does each work on one imaginary cluster, and prints what it cost.
import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import { type Interceptor, loadApp, startHost } from '../../../infra/local';
import { ApiClient } from '../../support/api-client';
import { record } from '../../support/host-controls';
import { seconds } from '../figures';
import { asked, documentOf, proxmox } from './world';

const home = mkdtempSync(join(import.meta.dirname, 'home-'));
Object.assign(process.env, { GARBOARD_HOME: home, GARBOARD_API_KEY: 'bench-admin-key' });

let largest = 0;
const recorder = record();
const interceptor: Interceptor = {
  committed(step) {
    // The history of an episode is stored as one text, but its events are separate payloads.
    const stored = step.stored.filter((text) => text !== null && !text.includes('"EventType":'));
    const sent = step.sent.map((message: any) => message.input ?? message.event?.Result ?? message.event?.Input ?? '');
    for (const text of [...stored, ...sent]) largest = Math.max(largest, Buffer.byteLength(text));
    recorder.committed!(step);
    recorder.messages.length = recorder.payloads.length = 0;
  },
};
const app = await loadApp(import.meta.dirname);
const host = await startHost({ app, database: join(home, 'state.db'), timers: false, interceptor });
const api = new ApiClient(host.url, process.env.GARBOARD_API_KEY!);

const works: Record<string, () => Promise<{ id: string }>> = {
  create: () => api.apply(documentOf(1)),
  noop: () => api.apply(documentOf(1)),
  relabel: () => api.apply(documentOf(2)),
  destroy: () => api.destroy('bench'),
};
const costs: Record<string, object> = {};
for (const work of asked) {
  let id = '';
  const before = process.cpuUsage();
  const wall = await seconds(async () => ({ id } = await works[work]()));
  const { user, system } = process.cpuUsage(before);
  const peakMb = process.resourceUsage().maxRSS / 1024;
  costs[work] = { wall, cpu: (user + system) / 1e6, peakMb, largestKb: largest / 1024, hops: recorder.hops(id) };
}
await host.stop();
if (proxmox) proxmox.stop();
console.log(JSON.stringify(costs));
