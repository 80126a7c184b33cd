import { type Kind, lazily } from '../document/kind';
import { renderRequests } from './render';
import { type YandexDocument, yandexSchema } from './schema';
import { checkDocument, specWarnings } from './validate';

const schema = lazily(yandexSchema);

export const yandex: Kind<YandexDocument> = {
  get schema() {
    return schema();
  },
  check: checkDocument,
  warnings: ({ spec }) => specWarnings(spec),
  render: renderRequests,
  example: (name) => `kind: yandex
name: "${name}"

# Who Garboard acts as. \`yc iam key create\` makes the file.
# provider:
#   service_account_key: { file: key.json }

spec:
  folder_id: b1g00000000000000000
  network_id: enp00000000000000000

  # One location for a zonal master, three for a regional one.
  master_locations:
    - { zone: ru-central1-a, subnet_id: e9b00000000000000000 }

  # Garboard makes these, each with the few roles that it needs. Names are unique in the whole cloud.
  service_account_name: k8s-${name.slice(0, 50)}-master
  node_service_account_name: k8s-${name.slice(0, 50)}-nodes

  node_groups:
    general:
      cores: 4
      memory: 8
      fixed_scale: { size: 3 }
`,
};
