import type * as z from 'zod';
import { type Envelope, envelope } from '../document/envelope';
import { list, map, object, optional } from '../document/structures';
import { boolean, cidr, converting, integer, Refusal, text } from '../document/values';
import { familyOf, type Family } from '../network';
import { providerSchema, type YandexProvider } from './credentials';
import { groupSchema, type GroupSpec } from './group-schema';
import * as input from './inputs';
import { windowsSchema, type Window } from './maintenance';
import type { Labels } from './messages';

export interface YandexSpec {
  name?: string;
  description?: string;
  labels?: Labels;
  folder_id: string;
  network_id: string;
  cluster_ipv4_range?: string;
  cluster_ipv6_range?: string;
  service_ipv4_range?: string;
  node_ipv4_cidr_mask_size?: number;
  service_account_id?: string;
  service_account_name?: string;
  node_service_account_id?: string;
  node_service_account_name?: string;
  release_channel?: string;
  network_policy_provider?: string;
  kms_provider_key_id?: string;
  master_locations: input.Location[];
  master_region?: string;
  master_public_ip?: boolean;
  master_version?: string;
  master_security_group_ids?: string[];
  master_auto_upgrade?: boolean;
  master_maintenance_windows?: Window[];
  node_groups?: Record<string, GroupSpec>;
  node_groups_default_locations?: input.Location[];
  node_groups_locations?: Record<string, input.Location[]>;
  node_groups_default_ssh_keys?: Record<string, string[]>;
}

export type YandexDocument = Envelope<'yandex', YandexSpec, YandexProvider>;

export const CLUSTER_DEFAULTS = { release_channel: 'STABLE', master_public_ip: true };

const FIXED = 'A change needs a new cluster.';

export function yandexSchema(): z.ZodType<YandexDocument> {
  const id = input.resourceId();
  const badName = new Refusal('is not a valid name', input.NAME_RULE);
  const checkName = (key: string): Refusal | undefined => (input.isResourceName(key) ? undefined : badName);
  const checkUser = (key: string): Refusal | undefined =>
    /^\w[\w.-]*$/.test(key) ? undefined : new Refusal('is not a user name');
  const shape = {
    name: optional(input.resourceName(), "The cluster's name in its folder. By default, the document's name."),
    description: optional(input.description(), 'A description of the cluster.'),
    labels: optional(input.labels('-_'), 'Labels of the cluster in Yandex Cloud.', {}),
    folder_id: id.describe(`The folder of the cluster, and of the service accounts that Garboard makes. ${FIXED}`),
    network_id: id.describe(`The cluster's network. ${FIXED}`),
    cluster_ipv4_range: optional(range('IPv4'), `The addresses of pods. It must overlap no subnet. ${FIXED}`),
    cluster_ipv6_range: optional(range('IPv6'), `The IPv6 addresses of pods. ${FIXED}`),
    service_ipv4_range: optional(range('IPv4'), `The addresses of Services. It must overlap no subnet. ${FIXED}`),
    node_ipv4_cidr_mask_size: optional(maskSize(), `The prefix length of each node's pod range, 24 to 28. ${FIXED}`),
    service_account_id: optional(id, 'An existing account for the cluster to act as. Garboard grants it nothing.'),
    service_account_name: optional(input.resourceName(), 'An account to make instead. Names are unique in the cloud.'),
    node_service_account_id: optional(id, "An existing account for the nodes. By default, the cluster's account."),
    node_service_account_name: optional(input.resourceName(), 'An account to make for the nodes, which pulls images.'),
    release_channel: optional(
      input.choice(['RAPID', 'REGULAR', 'STABLE']),
      `Where versions come from. ${FIXED}`,
      CLUSTER_DEFAULTS.release_channel,
    ),
    network_policy_provider: optional(input.choice(['CALICO']), `What enforces network policies. ${FIXED}`),
    kms_provider_key_id: optional(id, `The KMS key that encrypts the cluster's Secrets. ${FIXED}`),
    master_locations: input.locations().describe('One location for a zonal master, or three for a regional one.'),
    master_region: optional(text(), 'Ignored, with a warning: the zones decide the region.'),
    master_public_ip: optional(boolean(), `Give the API a public address. ${FIXED}`, CLUSTER_DEFAULTS.master_public_ip),
    master_version: optional(input.version(), "The minor version, in quotes. By default, the channel's own."),
    master_security_group_ids: optional(list(id), 'Security groups of the master.', []),
    master_auto_upgrade: optional(boolean(), 'Let Yandex upgrade the master.', true),
    master_maintenance_windows: optional(windowsSchema(), 'When it may do so. With none, at any time.', []),
    node_groups: optional(map(groupSchema(), { checkKey: checkName, nullIsEmpty: true }), 'Node groups by name.', {}),
    node_groups_default_locations: optional(input.locations(), 'Where nodes run. By default, `master_locations`.'),
    node_groups_locations: optional(map(input.locations()), 'Where the nodes of single groups run, by group.', {}),
    node_groups_default_ssh_keys: optional(
      map(list(input.publicKeys()), { checkKey: checkUser }),
      'Public SSH keys for every node, by user.',
      {},
    ),
  };
  const spec = object(shape, { blankIsAbsent: true }).describe('The cluster, its accounts and its node groups.');
  return envelope('yandex', { spec, provider: providerSchema() });
}

function range(family: Family): z.ZodType<string> {
  const refusal = new Refusal(`must be an ${family} range`);
  return cidr().transform(converting((value) => (familyOf(value) === family ? value : refusal)));
}

/** As in the API, 0 leaves the choice to Yandex. */
function maskSize(): z.ZodType<number> {
  const refusal = new Refusal('must be from 24 to 28');
  return integer().transform(converting((size) => (size === 0 || (size >= 24 && size <= 28) ? size : refusal)));
}
