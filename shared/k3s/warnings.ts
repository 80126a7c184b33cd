// What a valid `k3s` document says in vain, or may not mean.
import { nearestName, warningAt } from '../document/findings';
import type { Path } from '../errors';
import { idleSettings, mergeConnections } from '../ssh/connection';
import { addonWarnings } from './addons/addons';
import { listOf } from './flags';
import { idleVariables } from './install-env';
import { nodeEntries } from './resolve';
import type { K3sSpec } from './schema';
import { tlsFileWarnings } from './tls-files';
import { type FlagSource, flagSources } from './validate-spec';

/** Findings about one input of many nodes are worded once. */
type Finding = [path: Path, message: string];

const CHANNELS = ['stable', 'latest', 'testing'];
const COMPONENTS = ['coredns', 'servicelb', 'traefik', 'local-storage', 'metrics-server', 'runtimes'];

export function specWarnings(spec: K3sSpec): string[] {
  const findings = [...inputFindings(spec), ...nodeFindings(spec), ...flagSources(spec).flatMap(flagFindings)];
  const groups = new Map<string, { path: Path; message: string; others: Set<string> }>();
  for (const [path, message] of findings) {
    const key = `${path.at(-1)} ${message}`;
    const group = groups.get(key) ?? { path, message, others: new Set() };
    groups.set(key, group);
    if (String(path) !== String(group.path)) group.others.add(String(path));
  }
  return [
    ...[...groups.values()].map(({ path, message, others }) =>
      warningAt(path, others.size > 0 ? `${message} (and likewise in ${others.size} more)` : message),
    ),
    ...addonWarnings(spec),
    ...tlsFileWarnings(spec.kubernetes_certificates ?? [], ['spec', 'kubernetes_certificates']),
  ];
}

function inputFindings(spec: K3sSpec): Finding[] {
  const env = spec.k3s_install_env_vars ?? {};
  const version = spec.k3s_version ?? '';
  const channel = !CHANNELS.includes(version) && !/^(v\d|$)/.test(version) && nearestName(version, CHANNELS);
  const candidates: [applies: unknown, path: Path, message: string][] = [
    [spec.name, ['name'], "sets the cluster's DNS domain, not its name. Write it as cluster_domain"],
    [spec.use_sudo !== undefined, ['use_sudo'], 'has no effect: Garboard uses sudo for any user but root'],
    [spec.separator, ['separator'], "has no effect: it only shaped Terraform's resource keys"],
    [spec.depends_on_, ['depends_on_'], 'has no effect: apply the document once its hosts exist'],
    [channel, ['k3s_version'], `is not one of k3s's own channels. Did you mean ${channel}?`],
    [
      version && env.INSTALL_K3S_CHANNEL,
      ['k3s_install_env_vars', 'INSTALL_K3S_CHANNEL'],
      'has no effect beside k3s_version',
    ],
    [
      spec.mirror && env.INSTALL_K3S_ARTIFACT_URL,
      ['k3s_install_env_vars', 'INSTALL_K3S_ARTIFACT_URL'],
      'has no effect beside mirror',
    ],
    ...idleVariables(env).map(([variable, reason]): [true, Path, string] => [
      true,
      ['k3s_install_env_vars', variable],
      reason,
    ]),
  ];
  return candidates.filter(([applies]) => applies).map(([, path, message]) => [['spec', ...path], message]);
}

function nodeFindings(spec: K3sSpec): Finding[] {
  const entries = nodeEntries(spec).map((entry) => ({
    ...entry,
    idle: new Map(idleSettings(mergeConnections(spec.connection, entry.node.connection))),
  }));
  // A shared setting is idle only if no node has a use for it.
  const shared = idleSettings(spec.connection ?? {}).filter(([key]) => entries.every(({ idle }) => idle.has(key)));
  const unmanaged = (['annotation', 'label'] as const).filter((kind) => spec.managed_fields?.includes(kind) === false);
  return [
    ...shared.map(([key, reason]): Finding => [['spec', 'connection', key], reason]),
    ...entries.flatMap(({ node, path, idle }) => [
      ...[...idle]
        .filter(([key]) => node.connection?.[key] !== undefined)
        .map(([key, reason]): Finding => [[...path, 'connection', key], reason]),
      ...unmanaged
        .filter((kind) => Object.keys(node[`${kind}s`] ?? {}).length > 0)
        .map((kind): Finding => [[...path, `${kind}s`], `are not set, as managed_fields lacks ${kind}`]),
    ]),
  ];
}

function flagFindings({ path, flags }: FlagSource): Finding[] {
  const messages = [
    ...('node-name' in flags ? ["--node-name is ignored: a node's name is its name input, or else its key"] : []),
    ...('cluster-init' in flags ? ['--cluster-init is ignored: Garboard founds the cluster once, on one server'] : []),
    ...Object.keys(flags)
      .filter((name) => listOf(flags, name).some((value) => /\$[({A-Za-z_]/.test(value)))
      .map((name) => `--${name} reaches k3s as it is written: no shell expands its $`),
    // Any manifest can be disabled, so only a near miss is suspect.
    ...listOf(flags, 'disable').flatMap((name) => {
      const nearest = !COMPONENTS.includes(name) && nearestName(name, COMPONENTS);
      return nearest ? [`--disable names a component that k3s does not bring. Did you mean ${nearest}?`] : [];
    }),
  ];
  return messages.map((message) => [path, message]);
}
