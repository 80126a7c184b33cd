import type { Change, FieldChange, Plan } from '../../shared/api';
import { maskSecrets } from '../../shared/secrets';
import { type Line, linesOf, type Style } from './terminal';

const ACTIONS: Record<Change['action'], { sign: string; style: Style; verb: string; past: string }> = {
  create: { sign: '+', style: 'green', verb: 'add', past: 'added' },
  update: { sign: '~', style: 'yellow', verb: 'change', past: 'changed' },
  replace: { sign: '-/+', style: 'red', verb: 'replace', past: 'replaced' },
  delete: { sign: '-', style: 'red', verb: 'remove', past: 'removed' },
  adopt: { sign: '<=', style: 'cyan', verb: 'adopt', past: 'adopted' },
  restore: { sign: '<<', style: 'red', verb: 'restore', past: 'restored' },
};

function fieldLine({ path, from, to }: FieldChange): Line {
  const [before, after] = [from, to].map((value) => JSON.stringify(maskSecrets(value)));
  if (from === undefined && to !== undefined) return { text: `    + ${path}: ${after}`, style: 'green' };
  if (from !== undefined && to === undefined) return { text: `    - ${path}: ${before}`, style: 'red' };
  return { text: from === undefined ? `    ~ ${path}` : `    ~ ${path}: ${before} -> ${after}`, style: 'yellow' };
}

function changeLines({ action, resource, name, fields = [], effects = [], needsApproval }: Change): Line[] {
  const { sign, style } = ACTIONS[action];
  return [
    { text: `${sign} ${resource} ${name}${needsApproval ? `  (${action}: needs approval)` : ''}`, style },
    ...fields.map(fieldLine),
    ...effects.map((effect) => `    ! ${effect}`),
  ];
}

export function countChanges({ changes }: Plan, tense: 'planned' | 'done'): string {
  return Object.entries(ACTIONS)
    .flatMap(([action, { verb, past }]) => {
      const amount = changes.filter((change) => change.action === action).length;
      return amount === 0 ? [] : [tense === 'done' ? `${amount} ${past}` : `${amount} to ${verb}`];
    })
    .join(', ');
}

export function noteLines({ notes }: Plan): Line[] {
  return notes.flatMap((note) => linesOf(`note: ${note.replaceAll('\n', '\n  ')}`, 'yellow'));
}

export function planLines(name: string, plan: Plan): Line[] {
  if (plan.changes.length === 0) return [...noteLines(plan), { text: `Plan for ${name}: no changes.`, style: 'bold' }];
  return [
    ...plan.changes.flatMap(changeLines),
    '',
    ...noteLines(plan),
    { text: `Plan for ${name}: ${countChanges(plan, 'planned')}.`, style: 'bold' },
    `Digest: ${plan.digest}`,
  ];
}
