import type { Failure } from '../../errors';
import { compareTags, isTag, parseTag } from '../version';
import type { Member } from './assess';

/** A channel picks a release once, at creation. After that it stands for the newest that a server runs. */
export function wantedTag(version: string, recorded: string | undefined, members: Member[]): string | undefined {
  if (isTag(version)) return version;
  const running = members.flatMap(({ node, k3s }) => (node.role === 'server' && k3s.version ? [k3s.version] : []));
  return running.filter(isTag).sort(compareTags).at(-1) ?? recorded;
}

export function versionFailures(tag: string, members: Member[]): Failure[] {
  const failures = members.flatMap(({ node, k3s: { version } }): Failure[] => {
    if (!version || !isTag(version)) return [];
    const path = ['spec', 'k3s_version'];
    if (compareTags(tag, version) < 0) {
      const cause = `${node.name} runs ${version}, and k3s cannot go back to ${tag}`;
      const remedy = `Set it to ${version} or later. Going back takes a snapshot of the older version, and a restore.`;
      return [{ code: 'downgrade', subject: 'k3s_version', path, cause, remedy }];
    }
    if (node.role === 'agent' || minorOf(tag) - minorOf(version) <= 1) return [];
    const cause = `${node.name} runs ${version}, and ${tag} would skip a minor version`;
    const remedy = `Upgrade to a v1.${minorOf(version) + 1} release first.`;
    return [{ code: 'skipped-minor', subject: 'k3s_version', path, cause, remedy }];
  });
  return failures.slice(0, 1);
}

export function newerReleaseNote(channel: string, tag: string, latest: string | undefined): string[] {
  if (!latest || compareTags(latest, tag) <= 0) return [];
  return [`The ${channel} channel is at ${latest}. The cluster stays at ${tag} until k3s_version names a tag.`];
}

/** Older releases do not put the EtcdIsVoter condition on their nodes. */
export function reportsEtcdVoters(tag: string): boolean {
  return minorOf(tag) >= 29;
}

function minorOf(tag: string): number {
  return parseTag(tag).minor;
}
