// What must change on the host of a node that stays.
import type { FieldChange } from '../../api';
import type { Failure } from '../../errors';
import { sha256 } from '../../json';
import { differences } from '../../plan';
import { CILIUM } from '../addons/cilium';
import type { HostSetup, K3sCluster, K3sConfig } from '../cluster';
import { apiPort, dataDir, hasExternalDatastore } from '../config';
import { CRITICAL_FLAGS } from '../flags';
import { JOIN_SETTINGS } from '../host';
import { criticalValue } from '../validate';
import type { Member } from './assess';
import { unchangeable } from './refusals';

export interface Revision extends Member {
  /** As it should end up. */
  setup: HostSetup;
  fields: FieldChange[];
  upgrade: boolean;
  /** `rewrite`: its files change in ways that need no restart. `start`: its service is not running. */
  needs: 'nothing' | 'rewrite' | 'restart' | 'start';
  /** Restart it even though its files may already be right. */
  force: boolean;
  reasons: string[];
}

const WITHOUT_RESTART = new Set<string>(JOIN_SETTINGS.map((key) => `config.${key}`));

/** Flags whose change would strand or corrupt the data. */
const FROZEN_FLAGS: Record<string, string> = {
  'data-dir': 'k3s would start empty in the new folder',
  'https-listen-port': 'the other nodes would lose their way to this server',
  'secrets-encryption': 'that takes the steps of `k3s secrets-encrypt`',
  'secrets-encryption-provider': 'that takes the steps of `k3s secrets-encrypt`',
};

export function revise(member: Member, setup: HostSetup, tag: string, isRegistered: boolean): Revision {
  const { k3s } = member;
  const manifests = Object.fromEntries(Object.entries(setup.manifests).map(([name, text]) => [name, sha256(text)]));
  const fields = differences(
    { version: k3s.version, config: k3s.config, env: k3s.env, registries: k3s.registries, manifests: k3s.manifests },
    { version: tag, config: setup.config, env: setup.env, registries: setup.registries, manifests },
  );
  const isActive = k3s.service === 'active';
  const reasons = [
    !isActive && `its service is ${k3s.service === 'stopped' ? 'stopped' : 'failing to start'}`,
    !k3s.standard && 'its unit and files are rewritten, as flags in a unit override config.yaml',
    k3s.standard && k3s.restartPending && 'its files changed after it started',
    k3s.rollbackPending && 'an interrupted change is finished',
    isActive && !isRegistered && 'its Node is gone, and it registers only as it starts',
  ].filter((reason) => reason !== false);
  const restarts = reasons.length > 0 || fields.some(({ path }) => needsRestart(path));
  if (!k3s.enabled) fields.push({ path: 'starts at boot', from: false, to: true });
  const needs = !isActive ? 'start' : restarts ? 'restart' : fields.length > 0 ? 'rewrite' : 'nothing';
  return { ...member, setup, fields, upgrade: k3s.version !== tag, needs, force: isActive && !isRegistered, reasons };
}

function needsRestart(path: string): boolean {
  return !WITHOUT_RESTART.has(path) && !path.startsWith('manifests.');
}

/** A config that could not be read says nothing about what the node ran with. */
export function frozenFlagFailures({ node, k3s, setup }: Revision): Failure[] {
  if (Object.keys(k3s.config).length === 0) return [];
  const changed = Object.entries(FROZEN_FLAGS).filter(
    ([flag]) => valueOf(k3s.config, flag) !== valueOf(setup.config, flag),
  );
  const movesData = k3s.datastore && (k3s.datastore === 'external') !== hasExternalDatastore(setup.config);
  if (movesData) changed.push(['datastore-endpoint', 'k3s does not move data to or from an external datastore']);
  return changed.map(([flag, reason]) => unchangeable(node.name, `--${flag}`, reason));
}

/** Running pods would keep addresses and routes that nothing serves any longer. */
export function networkSwitchFailures(
  name: string,
  cluster: K3sCluster,
  members: Revision[],
  inherited: string[] = [],
): Failure[] {
  const hasFlannel = (config: K3sConfig): boolean => config['flannel-backend'] !== 'none';
  const switches = members.some(({ node, k3s, setup }) => {
    const isAboutCilium = cluster.providesNetwork || CILIUM in k3s.manifests || inherited.includes(CILIUM);
    const isKnown = node.role === 'server' && Object.keys(k3s.config).length > 0;
    return isAboutCilium && isKnown && hasFlannel(k3s.config) !== hasFlannel(setup.config);
  });
  return switches ? [unchangeable(name, 'cilium', 'every running pod would lose its network')] : [];
}

function valueOf(config: K3sConfig, flag: string): string | number {
  if (flag === 'data-dir') return dataDir(config);
  return flag === 'https-listen-port' ? apiPort({ flags: config }) : criticalValue(config, flag);
}

export function changedCriticalFlags({ k3s, setup }: Revision): string[] {
  return [...CRITICAL_FLAGS].filter((flag) => criticalValue(k3s.config, flag) !== criticalValue(setup.config, flag));
}

/** An agent has these from a server, and asks only as it starts. */
const LEARNT_BY_AGENTS = /^(flannel-|disable-(kube-proxy|network-policy|cloud)|cluster-dns|egress-|embedded-registry)/;

export function changesWhatAgentsLearn(member: Revision): boolean {
  return member.node.role === 'server' && changedCriticalFlags(member).some((flag) => LEARNT_BY_AGENTS.test(flag));
}

export function restartIfAgent(member: Revision): Revision {
  if (member.node.role === 'server' || member.needs === 'start') return member;
  const reasons = [...member.reasons, 'a setting that it learns from the servers changes'];
  return { ...member, needs: 'restart', force: true, reasons };
}
