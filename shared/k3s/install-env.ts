// `k3s_install_env_vars`: the environment of k3s's install script, whose work Garboard does itself.
import * as z from 'zod';
import { nearestName } from '../document/findings';
import { map } from '../document/structures';
import { markUrlSecrets } from '../document/url-secrets';
import { Refusal, report, sourced, UNQUOTED_NUMBER, withoutFinalNewline } from '../document/values';
import { isRecord } from '../json';
import { referencesIn } from '../secrets';
import type { K3sConfig } from './cluster';
import { configOfFlags, normalizeFlags } from './flag-list';
import { checkFlag } from './flag-rules';
import { FLAG_VARIABLES } from './flag-table';
import { environmentConfig, markEnvSecrets, mergeConfigs } from './flags';

type Env = Record<string, string>;

const PREFIX = 'INSTALL_K3S_';
const USED = ['ARTIFACT_URL', 'CHANNEL', 'CHANNEL_URL', 'EXEC', 'SELINUX_WARN'];

const RELEASES_ONLY = 'Garboard installs releases only. Set k3s_version';
const MUST_RUN = 'Garboard starts and enables k3s, and waits for each node. Remove it';
const FIXED_PLACES = 'Garboard chooses the names and places of the binary and the service. Remove it';
const REFUSED: Env = {
  VERSION: 'Set k3s_version',
  COMMIT: RELEASES_ONLY,
  PR: RELEASES_ONLY,
  MIRROR: "Set mirror to the mirror's URL",
  SKIP_DOWNLOAD: 'For hosts with no way out, set delivery to upload, or set mirror',
  SKIP_START: MUST_RUN,
  SKIP_ENABLE: MUST_RUN,
  NAME: FIXED_PLACES,
  BIN_DIR: FIXED_PLACES,
  BIN_DIR_READ_ONLY: FIXED_PLACES,
  SYSTEMD_DIR: FIXED_PLACES,
};
const IGNORED: Env = {
  FORCE_RESTART: 'Garboard restarts a node when its version or settings change, and only then',
  SKIP_SELINUX_RPM: 'Garboard installs no packages',
  SYMLINK: 'Garboard does not run the install script',
  TYPE: 'Garboard writes the service itself',
};
const INSTALLER_VARIABLES = [...USED, ...Object.keys(REFUSED), ...Object.keys(IGNORED)].map((name) => PREFIX + name);

const isOff = (value: string): boolean => value === '' || value === 'false';

/** Those that the install script hands on to the service. */
const isForService = (variable: string): boolean => /^(K3S_|CONTAINERD_)|^(no|https?|all)_proxy$/i.test(variable);

export function readBaseUrl(written: string): string | Refusal {
  const url = written.trim().replace(/\/+$/, '');
  const isValid = /^https?:\/\/[^\s?#]+$/i.test(url) && (URL.canParse(url) || referencesIn(url).length > 0);
  return isValid ? markUrlSecrets(url) : new Refusal('must be an http or https URL with no query');
}

function readVariable(variable: string, value: string): string | Refusal {
  if (variable.startsWith(PREFIX)) return readInstallerVariable(variable, value);
  if (/[\r\n]/.test(value)) return new Refusal('must be one line');
  const flag = FLAG_VARIABLES.get(variable);
  return (flag && value !== '' && checkFlag(flag, value)) || (markEnvSecrets({ [variable]: value })[variable] ?? '');
}

function readInstallerVariable(variable: string, value: string): string | Refusal {
  const name = variable.slice(PREFIX.length);
  if (!INSTALLER_VARIABLES.includes(variable)) {
    const nearest = nearestName(
      name,
      INSTALLER_VARIABLES.map((known) => known.slice(PREFIX.length)),
    );
    return new Refusal("is not a variable of k3s's install script", nearest && `Did you mean ${PREFIX}${nearest}?`);
  }
  if (isOff(value)) return name in REFUSED || name === 'SELINUX_WARN' ? value : '';
  if (name in REFUSED) return new Refusal('is not supported', REFUSED[name]);
  if (name.endsWith('_URL')) return readBaseUrl(value);
  if (name === 'CHANNEL' && !/^[a-z][\w.-]*$/.test(value)) return new Refusal('is not the name of a channel');
  if (name !== 'EXEC') return value;
  // Each node's role comes from the document, so a leading subcommand says nothing.
  const { flags, refusals } = normalizeFlags([value.replace(/^\s*(server|agent)(\s|$)/, '')]);
  const [refusal] = refusals;
  return refusal ? new Refusal(refusals.map(({ cause }) => cause).join('; '), refusal.remedy) : flags.join(' ');
}

export function installEnvSchema(): z.ZodType<Env> {
  const checkKey = (key: string): Refusal | undefined =>
    /^[A-Za-z_]\w*$/.test(key) ? undefined : new Refusal('is not the name of an environment variable');
  const variables = map(sourced(withoutFinalNewline), { checkKey }).transform((env, context) => {
    const entries = Object.entries(env).map(([variable, written]) => {
      const value = readVariable(variable, written);
      if (value instanceof Refusal) report(context, { ...value, path: [variable] });
      return [variable, value];
    });
    return Object.fromEntries(entries) as Env;
  });
  return z.preprocess((env, context) => {
    // As text, 644 and 0644 are one mode. 420 may be what a YAML 1.1 reader made of 0644.
    const mode = isRecord(env) ? env.K3S_KUBECONFIG_MODE : undefined;
    if (typeof mode === 'number' && !/^[46][046][04]$/.test(String(mode))) {
      report(context, { ...UNQUOTED_NUMBER, path: ['K3S_KUBECONFIG_MODE'] });
    }
    return env;
  }, variables);
}

/** What the variables say in flags, for every node. */
export function installFlags(env: Env = {}): K3sConfig {
  return mergeConfigs(environmentConfig(env), configOfFlags([env.INSTALL_K3S_EXEC ?? '']));
}

/** The variables for the service, but those that became flags. */
export function serviceEnv(env: Env = {}): Env {
  return Object.fromEntries(
    Object.entries(env).filter(([variable, value]) => value && isForService(variable) && !FLAG_VARIABLES.has(variable)),
  );
}

/** The variables that do nothing, each with the reason. */
export function idleVariables(env: Env = {}): [variable: string, reason: string][] {
  return Object.entries(env).flatMap(([variable, value]): [string, string][] => {
    if (isOff(value) || isForService(variable)) return [];
    const reason = variable.startsWith(PREFIX)
      ? IGNORED[variable.slice(PREFIX.length)]
      : 'only K3S_*, CONTAINERD_* and proxy variables reach k3s';
    return reason ? [[variable, `has no effect: ${reason}`]] : [];
  });
}
