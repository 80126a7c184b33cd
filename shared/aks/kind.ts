import { type Kind, lazily } from '../document/kind';
import { renderRequests } from './render';
import { type AksDocument, aksSchema } from './schema';
import { checkSpec } from './validate';
import { specWarnings } from './warnings';

const schema = lazily(aksSchema);

export const aks: Kind<AksDocument> = {
  get schema() {
    return schema();
  },
  check: ({ spec }, dropped) => checkSpec(spec, dropped),
  warnings: ({ spec }) => specWarnings(spec),
  render: renderRequests,
  example: (name) => `kind: aks
name: "${name}"
provider:
  subscription_id: 00000000-0000-0000-0000-000000000000
spec:
  name: "${name}"
  # It must exist. The cluster takes its location.
  resource_group_name: my-group
  dns_prefix: "${name.slice(0, 54).replace(/-+$/, '')}"

  default_pool_name: system
  node_count: 2

  node_pools:
    - { name: general, enable_auto_scaling: true, min_count: 1, max_count: 5 }
`,
};
