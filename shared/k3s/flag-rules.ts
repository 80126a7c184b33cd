// Which flags a document may give, and with what values.
import { CronPattern } from 'croner';
import { nearestName, quoted } from '../document/findings';
import { Refusal } from '../document/values';
import { parseDuration } from '../duration';
import { isDnsSubdomain, parseLabel, parseTaint } from '../kubernetes/syntax';
import { parseCidr, parseHost, parseIp } from '../network';
import { FLAGS, markFlagValue, parseSwitch, splitCommas } from './flags';

const RESTORE = 'would reset etcd at every start. Use garboard restore';
const WHOLE_SERVERS = 'is not supported: each server runs etcd, the API server and a kubelet';

const REFUSED = new Map(
  Object.entries({
    server: 'is set by Garboard, which joins each node to a live server. For a load balancer or DNS name, set api_host',
    config: 'is not supported: Garboard writes config.yaml. Give its settings as flags',
    'token-file': 'is not supported. Set K3S_TOKEN: { file: PATH } in k3s_install_env_vars',
    'agent-token-file': 'is not supported. Set K3S_AGENT_TOKEN: { file: PATH } in k3s_install_env_vars',
    'with-node-id': 'would change the name that Garboard knows the node by. Give each node a name of its own',
    rootless: 'is not supported: Garboard runs k3s as a system service',
    'supervisor-port': 'is not supported: nodes join on the API port. Use --https-listen-port',
    'cluster-reset': RESTORE,
    'cluster-reset-restore-path': RESTORE,
    'disable-agent': `${WHOLE_SERVERS}. To keep pods off it, give it a taint`,
    'disable-apiserver': WHOLE_SERVERS,
    'disable-etcd': WHOLE_SERVERS,
    'no-deploy': 'is gone from k3s. Use --disable',
    'no-flannel': 'is gone from k3s. Use --flannel-backend=none on the servers',
    'cluster-secret': 'is gone from k3s. Use --token',
    'disable-selinux': 'is gone from k3s. SELinux support is off unless --selinux is given',
  }),
);

/** The five fields or the shorthands that k3s's scheduler takes. */
export function isCronSchedule(text: string): boolean {
  const schedule = text.replace(/^(CRON_)?TZ=\S+ /, '');
  if (schedule.startsWith('@every ')) return Boolean(parseDuration(schedule.slice('@every '.length)));
  if (schedule.startsWith('@')) return /^@(yearly|annually|monthly|weekly|daily|midnight|hourly)$/.test(schedule);
  const fields = schedule.split(/\s+/);
  // croner takes more: `L`, `W`, `#`, and 7 for Sunday.
  if (
    fields.length !== 5 ||
    /[^\d\s*?,/-]/.test(schedule.replace(/[a-z]{3}/gi, '')) ||
    /(^|[,-])7/.test(fields[4] ?? '')
  ) {
    return false;
  }
  try {
    new CronPattern(schedule.replace(/(^|[\s,])(\d+)\//g, '$1$2-$2/').replaceAll('?', '*'));
    return true;
  } catch {
    return false;
  }
}

type ValueRule = [names: string[], expected: string, accepts: (value: string) => unknown];

const choice = (name: string, choices: string[]): ValueRule => [
  [name],
  `one of ${choices.join(', ')}`,
  (value) => choices.includes(value),
];
const isCount = (value: string): boolean => /^\d+$/.test(value);

const VALUE_RULES: ValueRule[] = [
  [['node-ip', 'node-external-ip', 'advertise-address', 'bind-address', 'cluster-dns'], 'an IP address', parseIp],
  [['cluster-cidr', 'service-cidr'], 'a range in CIDR form', parseCidr],
  [['cluster-domain'], 'a DNS name in lower case', isDnsSubdomain],
  [['tls-san'], 'a host name or an IP address', (value) => parseHost(value.replace(/^\*\./, ''))],
  [['https-listen-port', 'lb-server-port'], 'a port', (value) => isCount(value) && +value > 0 && +value < 65536],
  [['v', 'advertise-port', 'etcd-snapshot-retention', 'etcd-s3-retention'], 'a whole number', isCount],
  [
    ['etcd-s3-timeout', 'etcd-snapshot-reconcile-interval'],
    'a duration',
    (value) => parseDuration(value) !== undefined,
  ],
  [['etcd-snapshot-schedule-cron'], 'a cron schedule in quotes, such as "0 */6 * * *"', isCronSchedule],
  [['write-kubeconfig-mode'], 'an octal mode such as 0640', (value) => /^0?[0-7]{3}$/.test(value)],
  // An uninstall deletes this folder.
  [['data-dir'], 'the absolute path of a folder for k3s alone, such as /data/k3s', isOwnFolder],
  [['node-label'], 'a label in the form key=value', parseLabel],
  [['node-taint'], 'a taint in the form key=value:Effect', parseTaint],
  choice('flannel-backend', ['none', 'vxlan', 'host-gw', 'wireguard-native', 'wireguard', 'ipsec']),
  choice('egress-selector-mode', ['agent', 'cluster', 'pod', 'disabled']),
  choice('secrets-encryption-provider', ['aescbc', 'secretbox']),
];

function isOwnFolder(path: string): boolean {
  const system =
    /^\/(bin|boot|dev|etc|home|lib|lib64|media|mnt|opt|proc|root|run|sbin|srv|sys|tmp|usr|usr\/local|var|var\/lib|var\/log)\/?$/;
  return /^(\/[^/\p{Cc}]+)+\/?$/u.test(path) && !/\/\.\.?(\/|$)/.test(path) && !system.test(path);
}

export function checkFlag(name: string, value: string | undefined): Refusal | undefined {
  const flag = FLAGS.get(name);
  const [cause, remedy] = REFUSED.get(name)?.split('. ') ?? [];
  if (cause) return new Refusal(`--${name} ${cause}`, remedy);
  if (!flag) {
    // What follows a space or a colon may be a secret that was meant as the value.
    const written = /^[\w-]*/.exec(name)?.[0] ?? '';
    const nearest = nearestName(written, [...FLAGS.keys()]);
    return new Refusal(`${quoted(`--${written}`)} is not a flag of k3s`, nearest && `Did you mean --${nearest}?`);
  }
  if (flag.type === 'switch') {
    const isValid = value === undefined || parseSwitch(value) !== undefined;
    return isValid ? undefined : new Refusal(`--${name} takes no value but true or false`);
  }
  if (!value) return new Refusal(`--${name} needs a value`);
  const [, expected, accepts] = VALUE_RULES.find(([names]) => names.includes(name)) ?? [];
  const wrong = accepts && (flag.type === 'csv' ? splitCommas(value) : [value]).find((item) => !accepts(item));
  return wrong ? new Refusal(`--${name} takes ${expected}, not ${quoted(markFlagValue(name, wrong))}`) : undefined;
}
