// Three ways from bare hosts to a labelled cluster.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, realpathSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { defaultVersion, type K3sDocument, type Lab, output, stageCluster, users } from '../lab';
import { Garboard } from '../lab/garboard';
import { entriesOf, type Labels, type Nodes } from './documents';

export interface Contender {
  /** Does what is not timed, and gives the command that is. */
  prepare(labels: Labels): Promise<() => Promise<unknown>>;
  dispose?(): Promise<void>;
}

export const { BENCH_PEER, BENCH_PEER_INSTALLER } = process.env;

export function labelledDocument(lab: Lab, nodes: Nodes, labels: Labels): K3sDocument {
  const entry = (name: string) => ({ ip: lab.host(name).ip, labels });
  const spec = { servers: entriesOf(nodes.servers, entry), agents: entriesOf(nodes.agents, entry) };
  return lab.document({ ...nodes, spec });
}

/** The built CLI on its embedded host, with a new state folder. */
function garboard(lab: Lab, nodes: Nodes): Contender {
  const cli = new Garboard();
  return {
    prepare: async (labels) => () => cli.apply(labelledDocument(lab, nodes, labels)),
    dispose: () => cli.dispose(),
  };
}

/** Every host is staged before the clock starts, and registers with its labels. */
function floor(lab: Lab, nodes: Nodes): Contender {
  return {
    prepare(labels) {
      const config = { 'node-label': Object.entries(labels).map((label) => label.join('=')) };
      return stageCluster(lab, { ...nodes, serverConfig: config, agentConfig: config });
    },
  };
}

/** The Terraform module, unchanged. `terraform init` is not timed. */
function peer(lab: Lab, nodes: Nodes): Contender {
  const folder = mkdtempSync('/run/lab/terraform-');
  const terraform = (...args: string[]) =>
    output('terraform', [`-chdir=${folder}`, ...args, '-input=false', '-no-color'], {
      env: { CHECKPOINT_DISABLE: '1', HOME: folder },
    });
  return {
    async prepare(labels) {
      const connection = { user: users.sudo, private_key: lab.privateKey, agent: false };
      const entry = (name: string) => ({ ip: lab.host(name).ip, connection, labels });
      const k3s = {
        source: BENCH_PEER,
        k3s_version: defaultVersion,
        use_sudo: true,
        servers: entriesOf(nodes.servers, entry),
        agents: entriesOf(nodes.agents, entry),
      };
      writeFileSync(join(folder, 'main.tf.json'), JSON.stringify({ module: { k3s } }));
      await terraform('init', `-plugin-dir=${providersFolder()}`);
      return () => terraform('apply', '-auto-approve');
    },
  };
}

/** The lab has no route to a registry. conda-forge installs providers in `plugins`, beside Terraform's `bin`. */
function providersFolder(): string {
  const program = execFileSync('sh', ['-c', 'command -v terraform'], { encoding: 'utf8' }).trim();
  return process.env.BENCH_PEER_PROVIDERS ?? join(realpathSync(program), '../../plugins');
}

export const contenders = { garboard, floor, ...(BENCH_PEER && BENCH_PEER_INSTALLER && { peer }) };
