// What the workflows and the embedded host cost by themselves. Each run has a process of its own.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { MAX_PAYLOAD_BYTES } from '../../shared/limits';
import { buildFixture } from '../host/fixture/build';
import { output } from '../lab';
import { type Benchmark, medians, repeat } from './figures';

type Cost = Record<'wall' | 'cpu' | 'peakMb' | 'largestKb' | 'hops', number>;
type Run = (size: number, ...works: string[]) => Promise<Record<string, Cost>>;

async function withInstantApp(kind: string, use: (run: Run) => Promise<object>): Promise<object> {
  const folder = mkdtempSync(join(tmpdir(), 'garboard-bench-'));
  try {
    const script = await buildFixture(folder, 'test/bench/instant');
    return await use(async (size, ...works) =>
      JSON.parse(await output(process.execPath, [script, kind, `${size}`, ...works])),
    );
  } finally {
    rmSync(folder, { recursive: true });
  }
}

export const engine: Benchmark = {
  measure: ({ runs }) =>
    withInstantApp('k3s', async (run) => {
      const create = async (size: number) =>
        medians(await repeat(runs, async () => (await run(size, 'create')).create));
      const [small, large] = [await create(100), await create(1000)];
      const { noop, relabel, destroy } = await run(1000, 'create', 'noop', 'relabel', 'destroy');
      return {
        garboard_s: large.wall,
        cpu_100_s: small.cpu,
        cpu_1000_s: large.cpu,
        peak_mb: large.peakMb,
        noop_s: noop.wall,
        relabel_s: relabel.wall,
        destroy_s: destroy.wall,
        lifetime_peak_mb: destroy.peakMb,
        largest_payload_kb: destroy.largestKb,
      };
    }),
  targets: {
    'at most 12 × the CPU for 10 × the nodes': (row) => row.cpu_1000_s <= 12 * row.cpu_100_s,
    'under 512 MB': (row) => row.peak_mb < 512,
    'no payload over 1 MB': (row) => row.largest_payload_kb * 1024 <= MAX_PAYLOAD_BYTES,
  },
};

export const hops: Benchmark = {
  measure: () =>
    withInstantApp('k3s', async (run) => ({
      hops_6: (await run(6, 'create')).create.hops,
      hops_103: (await run(103, 'create')).create.hops,
    })),
  targets: {
    'at most 25 for 3 + 3': (row) => row.hops_6 <= 25,
    'at most 10 more for 3 + 100': (row) => row.hops_103 <= row.hops_6 + 10,
  },
};

/** Through the API. The simulator's tasks take no time, and its VMs hold imaginary hosts. */
export function proxmoxLife(size: number): Benchmark {
  const measure: Benchmark['measure'] = ({ runs }) =>
    withInstantApp('proxmox', async (run) => {
      const life = async () => {
        const { create, noop, destroy } = await run(size, 'create', 'noop', 'destroy');
        return { garboard_s: create.wall, api_noop_s: noop.wall, api_destroy_s: destroy.wall };
      };
      return medians(await repeat(runs, life));
    });
  return { measure };
}
