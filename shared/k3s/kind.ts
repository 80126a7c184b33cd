import { type Kind, lazily } from '../document/kind';
import { renderCluster } from './render';
import { resolveCluster } from './resolve';
import { type K3sDocument, k3sSchema } from './schema';
import { checkNodeLimit, checkSpec } from './validate-spec';
import { specWarnings } from './warnings';

const schema = lazily(k3sSchema);

export const k3s: Kind<K3sDocument> = {
  get schema() {
    return schema();
  },
  checkLimits: checkNodeLimit,
  check: ({ spec }, dropped) => checkSpec(spec, dropped),
  warnings: ({ spec }) => specWarnings(spec),
  render: ({ spec }) => renderCluster(resolveCluster(spec)),
  example: (name) => `kind: k3s
name: ${/^(\d|(true|false|null|y|n|yes|no|on|off)$)/.test(name) ? JSON.stringify(name) : name}
spec:
  # A channel, which is resolved once, or a release such as v1.34.3+k3s1.
  k3s_version: stable

  # How to reach every node over SSH. A node's own connection overrides it.
  connection:
    user: ubuntu
    # With no key or password, the SSH agent is used.
    # private_key: { file: ~/.ssh/id_ed25519 }

  # An odd number. Three keep the cluster running when one fails.
  servers:
    server-1: { ip: 192.0.2.11 }
    server-2: { ip: 192.0.2.12 }
    server-3: { ip: 192.0.2.13 }

  agents:
    agent-1:
      ip: 192.0.2.21
      labels: { example.com/pool: general }
`,
};
