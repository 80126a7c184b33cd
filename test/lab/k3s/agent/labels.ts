import type { Config } from '../config';

const reserved = /^([^/]*\.)?(kubernetes|k8s)\.io\//;
const allowed = [
  /^([^/]*\.)?(node|kubelet)\.kubernetes\.io\//,
  /^kubernetes\.io\/(hostname|os|arch)$/,
  /^beta\.kubernetes\.io\/(os|arch|instance-type)$/,
  /^(topology|failure-domain\.beta)\.kubernetes\.io\/(zone|region)$/,
];
const word = '[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?';
const pair = `((?:[a-z0-9][-a-z0-9.]*/)?${word})(?:=(${word})?)?`;

/** The `node-label` values, if a kubelet may give them to itself. */
export function labelsOf(config: Config): Record<string, string> {
  const labels = config.items('node-label').map((label) => {
    const [, key, , value = ''] = new RegExp(`^${pair}$`).exec(label) ?? [];
    if (!key) throw new Error(`failed to validate kubelet flags: invalid node labels: '${label}'`);
    if (reserved.test(key) && !allowed.some((pattern) => pattern.test(key))) {
      throw new Error(
        `failed to validate kubelet flags: unknown 'kubernetes.io' or 'k8s.io' labels specified with --node-labels: [${key}]`,
      );
    }
    return [key, value];
  });
  return Object.fromEntries(labels);
}

export function taintsOf(config: Config): object[] {
  return config.items('node-taint').map((taint) => {
    const [, key, , value, , effect] =
      new RegExp(`^${pair}:(NoSchedule|PreferNoSchedule|NoExecute)$`).exec(taint) ?? [];
    if (!key) throw new Error(`invalid argument "${taint}" for "--register-with-taints" flag: invalid taint spec`);
    return { key, value, effect };
  });
}
