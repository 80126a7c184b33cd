import { readdirSync, statSync } from 'node:fs';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { pool } from '../proxmox/documents';
import { startWorld } from '../proxmox/world';
import { byDepth, tally } from './depth';

setFlagsFromString('--expose-gc');
const collectGarbage = runInNewContext('gc');

/** A cluster keeps 20 plans and 50 changes, so its record is full at the first measure. The quick run only plans. */
const [FIRST, LAST] = byDepth([30, 60], [500, 1000]);
const MEGABYTE = 1024 ** 2;

test(`memory, connections and the state file stop growing over ${LAST} operations`, async () => {
  const { service, proxmox, documentOf } = await startWorld();
  const documents = ['a', 'b'].map((side) => documentOf({ pools: [pool('a', 1, { tags: [side] })] }));
  await service.apply(documents[0]);
  // Only what is half a minute old is purged.
  const realNow = Date.now;
  let done = 0;
  Date.now = () => realNow() + 60_000;

  async function measureAfter(count: number) {
    for (; done < count; done++) {
      const document = documents[done % 2];
      await (byDepth(false, done % 4 < 2) ? service.apply(document) : service.plan(document));
    }
    await service.host.idle();
    proxmox.calls.length = 0;
    const instances = (await service.host.client.getStatusAll()).length;
    collectGarbage();
    const [heap, file] = [process.memoryUsage().heapUsed, statSync(service.host.database).size];
    const figures = { heap, file, instances, descriptors: readdirSync('/dev/fd').length };
    for (const [what, figure] of Object.entries(figures)) tally(`${what} after ${count}`, figure);
    return figures;
  }
  const [early, late] = [await measureAfter(FIRST), await measureAfter(LAST).finally(() => (Date.now = realNow))];

  expect(late.instances).toBeLessThan(early.instances * 1.3);
  expect(late.file).toBeLessThan(early.file * 1.3 + MEGABYTE);
  expect(late.heap).toBeLessThan(early.heap + 10 * MEGABYTE);
  expect(late.descriptors).toBeLessThan(early.descriptors + 10);
}, 1_800_000);
