// How long the CLI's short commands take, against a Node.js that does nothing.
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { Cli, CLI } from '../support/cli';
import { imaginaryCluster } from './documents';
import { type Benchmark, median, medians, type Options, repeat, seconds } from './figures';

const SAMPLES_PER_RUN = 7;

export const startUp: Benchmark = {
  async measure({ runs }) {
    const cli = new Cli();
    try {
      const { url, key } = await cli.serve();
      const file = join(cli.folder, 'cluster.yaml');
      writeFileSync(file, stringify(imaginaryCluster(6)));
      const env = { GARBOARD_URL: url, GARBOARD_API_KEY: key };
      const node = (...args: string[]) =>
        seconds(async () => execFileSync(process.execPath, args, { env, stdio: 'pipe' }));
      const sample = async () => ({
        floor_s: await node('-e', '0'),
        validate_s: await node(CLI, 'validate', '-f', file),
        render_s: await node(CLI, 'render', '-f', file),
        get_s: await node(CLI, 'get'),
      });
      const figures = medians(await repeat(runs * SAMPLES_PER_RUN, sample));
      return { ...figures, garboard_s: Math.max(figures.validate_s, figures.render_s, figures.get_s) };
    } finally {
      await cli.dispose();
    }
  },
  targets: { 'at most 4 × a bare Node.js': (row) => row.garboard_s <= 4 * row.floor_s },
};

/** Turns a call of the k3s module, in Terraform's own syntax, into a document. */
export function importing(size: number): Benchmark {
  async function measure({ runs }: Options): Promise<object> {
    const cli = new Cli();
    // Terraform reads JSON's objects as expressions.
    const inputs = Object.entries(imaginaryCluster(size).spec).filter(([name]) => name !== 'connection');
    const lines = inputs.map(([name, value]) => `${name} = ${JSON.stringify(value, null, 2)}`);
    writeFileSync(
      join(cli.folder, 'main.tf'),
      `module "k3s" {\nsource = "xunleii/k3s/module"\n${lines.join('\n')}\n}\n`,
    );
    const times = await repeat(runs, () => seconds(() => cli.ok(['import', '.']))).finally(() => cli.dispose());
    return { garboard_s: median(times) };
  }
  return { measure };
}
