// What follows a create, in the lab.
import { images, type Lab, numbered, startCluster, startLab, versions, defaultVersion } from '../lab';
import { labelledDocument } from './contenders';
import { labelsOf, nodesOf } from './documents';
import type { Benchmark } from './figures';
import { type Steps, timeLife } from './lifecycle';

async function inLab(lab: Lab, runs: number, stepsIn: (lab: Lab) => Steps | Promise<Steps>): Promise<object> {
  try {
    return await timeLife({ steps: await stepsIn(lab) }, runs);
  } finally {
    await lab.stop();
  }
}

/** A quarter of the agents restart at once, and a tenth of them are drained and removed. */
export function k3sLife(size: number): Benchmark {
  const nodes = nodesOf(size);
  const share = (divisor: number) => Math.ceil(nodes.agents.length / divisor);
  const nextVersion = versions[versions.indexOf(defaultVersion) + 1];

  function stepsIn(lab: Lab): Steps {
    const documentOf = (agents: string[], version: string) => {
      const document = labelledDocument(lab, { ...nodes, agents }, labelsOf(1));
      return { ...document, spec: { ...document.spec, k3s_version: version, max_unavailable: share(4) } };
    };
    const first = documentOf(nodes.agents, defaultVersion);
    return {
      create: (driver) => driver.apply(first),
      plan: (driver) => driver.plan(first),
      upgrade: (driver) => driver.apply(documentOf(nodes.agents, nextVersion)),
      drain: (driver) => driver.apply(documentOf(nodes.agents.slice(share(10)), nextVersion)),
      destroy: (driver) => driver.destroy(first.name),
    };
  }
  const hosts = [...nodes.servers, ...nodes.agents];
  return { inLab: true, measure: async ({ runs }) => inLab(await startLab({ hosts, light: true }), runs, stepsIn) };
}

/** Each app has one real pod, and all run on one node. */
export function appsLife(count: number): Benchmark {
  async function stepsIn(lab: Lab): Promise<Steps> {
    const { kubeconfig } = await startCluster(lab, { servers: ['one'] });
    const app = { namespace: 'default', image: images.web, resources_requests: { cpu: '1m', memory: '1Mi' } };
    const apps = numbered('app', count).map((name) => ({ name, ...app }));
    const document = { kind: 'external', name: 'bench', provider: { kubeconfig }, apps };
    return {
      deploy: (driver) => driver.apply(document),
      plan: (driver) => driver.plan(document),
      remove: (driver) => driver.apply({ ...document, apps: [] }),
    };
  }
  return { inLab: true, measure: async ({ runs }) => inLab(await startLab({ hosts: ['one'] }), runs, stepsIn) };
}
