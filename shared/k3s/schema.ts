// The `k3s` document: the inputs of xunleii/terraform-module-k3s under their own names, and Garboard's additions.
import * as z from 'zod';
import { quoted } from '../document/findings';
import { type Envelope, envelope } from '../document/envelope';
import { list, object, optional, type ShapeOf } from '../document/structures';
import {
  boolean,
  converting,
  duration,
  exactText,
  host,
  oneOf,
  parsed,
  Refusal,
  sourced,
  text,
} from '../document/values';
import { DNS_NAME_RULE, isDnsSubdomain } from '../kubernetes/syntax';
import { parseCidr } from '../network';
import { type Connection, connectionSchema } from '../ssh/connection';
import { addonInputs, type AddonSpec } from './addons/schema';
import type { ReleaseSource } from './cluster';
import { DEFAULT_FIXED } from './config';
import { flagList } from './flag-list';
import { installEnvSchema, readBaseUrl } from './install-env';
import { type NodeSpec, nodesSchema, perFamily } from './node-schema';
import { registriesSchema } from './registries';
import { DEFAULTS, MANAGED_FIELDS } from './resolve';
import { type SnapshotSettings, snapshotSettingsSchema } from './snapshot-settings';
import { type TlsFile, tlsFilesSchema } from './tls-files';
import { compareTags, isTag } from './version';

/** The inputs that a `proxmox` document takes too. */
export interface CommonSpec extends AddonSpec {
  k3s_install_env_vars?: Record<string, string>;
  drain_timeout?: string;
  start_timeout?: string;
  max_unavailable?: string;
  api_host?: string;
  mirror?: string;
  delivery?: ReleaseSource['delivery'];
  registries?: Record<string, unknown>;
  snapshots?: SnapshotSettings;
}

export interface K3sSpec extends CommonSpec {
  k3s_version?: string;
  cluster_domain?: string;
  name?: string;
  cidr?: { pods?: string; services?: string };
  servers: Record<string, NodeSpec>;
  agents?: Record<string, NodeSpec>;
  connection?: Connection;
  global_flags?: string[];
  managed_fields?: (typeof MANAGED_FIELDS)[number][];
  generate_ca_certificates?: boolean;
  kubernetes_certificates?: TlsFile[];
  use_sudo?: boolean;
  separator?: string;
  depends_on_?: true;
}

export type K3sDocument = Envelope<'k3s', K3sSpec>;

/** The first with config.yaml and embedded etcd. */
const OLDEST_RELEASE = 'v1.19.5+k3s1';

const RENAMED = {
  cluster_name: 'It is now cluster_domain',
  cluster_cidr: 'It is now cidr, with pods and services',
  cluster_service_cidr: 'It is now cidr.services',
  additional_flags: "It is now global_flags, or each node's own flags",
  additional_tls_san: 'It is now --tls-san in global_flags',
  custom_server_args: "It is now each server's flags",
  custom_agent_args: "It is now each agent's flags",
  server_node: 'It is now servers, a map of nodes by name',
  agent_nodes: 'It is now agents',
  source: "It belongs to Terraform's module block: remove it",
  version: "For k3s's version use k3s_version. The module's own is not needed",
  depends_on: "It belongs to Terraform's module block: remove it",
};

/** A tag, also as URLs and image names spell it, or a channel. */
export function readVersion(written: string): string | Refusal {
  const version = written
    .trim()
    .replace(/^(?=\d)/, 'v')
    .replace(/(%2B|-)k3s/i, '+k3s');
  if (isTag(version)) {
    const isTooOld = compareTags(version, OLDEST_RELEASE) < 0;
    return isTooOld ? new Refusal(`${version} is too old`, `Use ${OLDEST_RELEASE} or later`) : version;
  }
  if (isTag(`${version}+k3s1`)) {
    const isTooOld = compareTags(`${version}+k3s1`, OLDEST_RELEASE) < 0;
    const remedy = isTooOld
      ? `Use a channel such as stable, or ${OLDEST_RELEASE} or later`
      : `Did you mean ${version}+k3s1?`;
    return new Refusal(`${version} lacks the +k3s1 that ends a release's tag`, remedy);
  }
  if (/^(v\d+\.\d+(-[a-z]+)?|(?!v\d)[a-z][a-z0-9.-]{0,62})$/.test(version)) return version;
  return new Refusal(`${quoted(written)} is not a release or a channel`, 'Write it as v1.34.3+k3s1, v1.34 or stable');
}

function cidrSchema(): z.ZodType<K3sSpec['cidr']> {
  const range = perFamily(parseCidr, 'a range in CIDR form', '10.42.0.0/16,fd00:42::/56');
  const shape = {
    pods: optional(range, "The range for pods' addresses.", DEFAULT_FIXED.podCidrs.join()),
    services: optional(range, "The range for Services' addresses.", DEFAULT_FIXED.serviceCidrs.join()),
    service: optional(range, 'Another spelling of `services`.'),
  };
  return object(shape, { blankIsAbsent: true }).transform(
    converting(({ service, ...cidr }): K3sSpec['cidr'] | Refusal => {
      if (!service) return cidr;
      if ((cidr.services ?? service) === service) return { ...cidr, services: service };
      return new Refusal('differs from services, of which it is another spelling', 'Keep one', ['service']);
    }),
  );
}

export function commonInputs(): ShapeOf<CommonSpec> {
  const share = parsed(
    (value) => (/^([1-9]\d{0,3}|([1-9]\d?|100)%)$/.test(value) ? value : undefined),
    'a count or a percentage',
    'Write it as 2 or 25%',
  );
  return {
    k3s_install_env_vars: optional(
      installEnvSchema(),
      "Proxy, `K3S_*` and `CONTAINERD_*` variables, and the install script's `INSTALL_K3S_EXEC`, `_CHANNEL`, `_CHANNEL_URL`, `_ARTIFACT_URL` and `_SELINUX_WARN`.",
      {},
    ),
    drain_timeout: optional(duration(), 'How long a drain may take. `0s` waits for ever.', DEFAULTS.drain_timeout),
    start_timeout: optional(duration({ zero: false }), 'How long a node may take to come up.', DEFAULTS.start_timeout),
    max_unavailable: optional(
      share,
      'How many agents may restart at once: a count, or a percentage of the agents.',
      Number(DEFAULTS.max_unavailable),
    ),
    api_host: optional(
      host(),
      "The API's name or address in kubeconfigs and certificates. By default, a server's SSH host.",
    ),
    mirror: optional(
      sourced(readBaseUrl),
      'Another source of releases, with files at `<mirror>/<tag>/<name>` and channels at `<mirror>/channels/<name>`.',
    ),
    delivery: optional(
      oneOf(['auto', 'download', 'upload']),
      'How k3s reaches a host: the host downloads it, or Garboard uploads it. `auto` uploads where a download fails.',
      DEFAULTS.delivery,
    ),
    registries: optional(registriesSchema(), "The content of k3s's `registries.yaml`, for every node."),
    snapshots: optional(snapshotSettingsSchema(), 'Scheduled etcd snapshots.'),
    ...addonInputs(),
  };
}

function specSchema(): z.ZodType<K3sSpec> {
  const connection = connectionSchema();
  const nodes = nodesSchema(connection);
  const domain = parsed((value) => (isDnsSubdomain(value) ? value : undefined), 'a DNS domain', DNS_NAME_RULE);
  const shape = {
    k3s_version: optional(
      exactText(readVersion),
      'A release such as `v1.34.3+k3s1`, or a channel such as `stable` or `v1.34`. A channel is resolved once, at creation.',
      DEFAULTS.k3s_version,
    ),
    cluster_domain: optional(domain, "The cluster's DNS domain. It cannot change later.", DEFAULT_FIXED.domain),
    name: optional(domain, 'The older name of `cluster_domain`.'),
    cidr: optional(
      cidrSchema(),
      'Address ranges; for dual stack, pairs with a comma between. They cannot change later.',
    ),
    servers: nodes('server').describe('The servers, by name: an odd number. The first by name founds the cluster.'),
    agents: optional(nodes('agent'), 'The agents, by name.', {}),
    connection: optional(connection, 'SSH settings for every node.'),
    global_flags: optional(
      flagList(),
      'Flags of k3s for every node whose role takes them. They are split as a shell splits them; nothing is expanded.',
      [],
    ),
    managed_fields: optional(
      list(oneOf(MANAGED_FIELDS)),
      'The kinds of node field that Garboard keeps as declared. Taints are also given when a node registers, managed or not.',
      MANAGED_FIELDS,
    ),
    generate_ca_certificates: optional(
      boolean(),
      'Generate the CAs that `kubernetes_certificates` lacks. If false, k3s does, and nodes are staged later.',
      true,
    ),
    kubernetes_certificates: optional(
      tlsFilesSchema(),
      "Your own CAs, for the first server's tls folder at creation.",
      [],
    ),
    ...commonInputs(),
    use_sudo: optional(boolean(), 'Has no effect: Garboard uses sudo for any user but root.', false),
    separator: optional(text(), "Has no effect: it only shaped Terraform's resource keys.", '|'),
    // Terraform would put whole resources here, passwords and all, so only its presence is kept.
    depends_on_: optional(
      z.unknown().transform(() => true as const),
      'Has no effect: it only ordered Terraform.',
    ),
  };
  return object(shape, { blankIsAbsent: true, refused: RENAMED }).describe('The cluster.');
}

export function k3sSchema(): z.ZodType<K3sDocument> {
  return envelope('k3s', { spec: specSchema() });
}
