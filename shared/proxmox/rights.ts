// Proxmox hides what a token may not see, so its rights are checked before anything is read into an empty list.
import type { Failure } from '../errors';
import type { Rights } from './estate';

export type Need = [path: string, privilege: string];

export const on = (path: string, ...privileges: string[]): Need[] => privileges.map((privilege) => [path, privilege]);

/** Any VM, also one that is yet to be made. */
export const EVERY_VM = '/vms/';

export function allows(rights: Rights, [path, privilege]: Need): boolean {
  // A bridge may be in any zone, and the API does not say which without yet another privilege.
  if (path === '/sdn')
    return Object.keys(rights).some((at) => /^\/(sdn|$)/.test(at) && privilege in (rights[at] ?? {}));
  if (rights[path]) return privilege in rights[path];
  const above = Object.keys(rights).filter((at) => at === '/' || path.startsWith(`${at}/`));
  return rights[above.sort().at(-1) ?? '']?.[privilege] === 1;
}

export function lackOfRights(rights: Rights, needs: Need[]): Failure[] {
  const lacking = needs.filter((need) => !allows(rights, need));
  if (lacking.length === 0) return [];
  const byPath = [...new Set(lacking.map(([path]) => path))].map((path) => {
    const privileges = new Set(lacking.filter(([at]) => at === path).map(([, privilege]) => privilege));
    return `${[...privileges].join(', ')} on ${path.replace(/\/$/, '')}`;
  });
  return [
    {
      code: 'proxmox-forbidden',
      subject: 'provider.token',
      cause: `it lacks ${byPath.join('; ')}`,
      remedy: 'Grant them, with Propagate, to the token and to its user: a token has only what both have.',
    },
  ];
}
