// A cluster's life, step by step, first through the CLI on its embedded host and then through a running service's API.
import { Garboard } from '../lab/garboard';
import { ApiClient } from '../support/api-client';
import { medians, repeat, seconds } from './figures';

export interface Driver {
  plan(document: any): Promise<unknown>;
  /** Approves any loss. */
  apply(document: any): Promise<unknown>;
  destroy(name: string): Promise<unknown>;
}

export type Steps = Record<string, (driver: Driver) => Promise<unknown>>;

export interface Life {
  steps: Steps;
  /** The operator's settings. */
  settings?: Record<string, string>;
}

export async function withService<T>(settings: Life['settings'], use: (api: ApiClient) => Promise<T>): Promise<T> {
  const cli = new Garboard(settings);
  try {
    const { url, key } = await cli.serve();
    return await use(new ApiClient(url, key));
  } finally {
    await cli.dispose();
  }
}

export async function timeLife(life: Life, runs: number): Promise<object> {
  const figures = medians(await repeat(runs, async () => ({ ...(await byCli(life)), ...(await byApi(life)) })));
  return { ...figures, garboard_s: Object.values(figures)[0] };
}

async function byCli(life: Life): Promise<Record<string, number>> {
  const cli = new Garboard(life.settings);
  const driver: Driver = {
    plan: (document) => cli.plan(document),
    apply: (document) => cli.apply(document, '--approve', 'all'),
    destroy: (name) => cli.ok(['destroy', name, '--yes', '--approve', 'all']),
  };
  return timeSteps(life, driver, 'cli').finally(() => cli.dispose());
}

function byApi(life: Life): Promise<Record<string, number>> {
  return withService(life.settings, (api) => {
    const driver: Driver = {
      plan: (document) => api.plan(document),
      apply: (document) => api.apply(document, '?approve=all'),
      destroy: (name) => api.destroy(name),
    };
    return timeSteps(life, driver, 'api');
  });
}

async function timeSteps(life: Life, driver: Driver, way: string): Promise<Record<string, number>> {
  const figures: Record<string, number> = {};
  for (const [name, step] of Object.entries(life.steps)) {
    figures[`${way}_${name}_s`] = await seconds(() => step(driver));
  }
  return figures;
}
