// The activities on Proxmox and its VMs. Each can run twice, also at the same time.
import type { Failure } from '../../shared/errors';
import type { Progress } from '../../shared/progress';
import type { Estate } from '../../shared/proxmox/estate';
import type { Goal, ProxmoxTask, Pursuit, Target } from '../../shared/proxmox/goals';
import type { Provider } from '../../shared/proxmox/provider';
import { keysIn } from '../../shared/proxmox/vm-config';
import type { Scope } from '../scope';
import type { Ssh } from '../ssh/ssh';
import { type AddressClaim, rivalFor } from './addresses';
import { connectTo } from './client';
import { findVm } from './find';
import { lookAtGuest, replaceKeys, type Guest } from './guest';
import { checkLogin, type GroupLogin } from './login';
import { follow, pursue } from './pursue';
import { survey, type SurveyInput } from './survey';

type Activity<Input, Result> = (input: Input, scope: Scope) => Promise<Result>;

export interface ProxmoxActivities {
  proxmoxSurvey: Activity<SurveyInput, Estate>;
  proxmoxCheckLogins: Activity<{ logins: GroupLogin[] }, Failure[]>;
  /** An id that is free now. Callers side by side each `skip` another number of free ones. */
  proxmoxPickId: Activity<{ provider: Provider; skip: number }, number>;
  proxmoxPursue: Activity<Target & { goal: Goal; waitMs: number }, Pursuit>;
  proxmoxFollowTask: Activity<Target & { task: ProxmoxTask; waitMs: number }, Pursuit>;
  /** The id of another VM that is configured with the address of one that has yet to start. */
  proxmoxFindRival: Activity<Target & AddressClaim, number | null>;
  /** Until SSH lets Garboard in and cloud-init has finished. */
  proxmoxAwaitGuest: Activity<Guest & { waitMs: number }, Progress>;
  proxmoxReplaceKeys: Activity<Target & Pick<Guest, 'ssh'> & { keys: string }, void>;
}

export function proxmoxActivities(ssh: Ssh): ProxmoxActivities {
  return {
    proxmoxSurvey: async (input, scope) => survey(await connectTo(input.provider, scope), input),

    proxmoxCheckLogins: async ({ logins }, scope) =>
      (await Promise.all(logins.map((login) => checkLogin(login, scope)))).flat(),

    async proxmoxPickId({ provider, skip }, scope) {
      const api = await connectTo(provider, scope);
      const [lowest, resources] = await Promise.all([api.lowestFreeId(), api.resources()]);
      const listed = new Set(resources.map(({ vmid }) => vmid));
      for (let vmid = lowest, left = skip; ; vmid++) {
        if (!listed.has(vmid) && left-- <= 0 && (await api.isFree(vmid))) return vmid;
      }
    },

    proxmoxPursue: async ({ provider, ref, goal, waitMs }, scope) =>
      pursue(await connectTo(provider, scope), ref, await scope.secrets.reveal(goal), waitMs),

    proxmoxFollowTask: async ({ provider, ref, task, waitMs }, scope) =>
      follow(await connectTo(provider, scope), ref, task, Date.now() + waitMs),

    proxmoxFindRival: async ({ provider, ref, ...claim }, scope) =>
      rivalFor(await connectTo(provider, scope), ref, claim),

    proxmoxAwaitGuest: ({ waitMs, ...guest }, scope) => lookAtGuest(ssh, guest, waitMs, scope),

    // Not through Proxmox: to cloud-init, other keys make another machine, which gets new host keys at its next boot.
    async proxmoxReplaceKeys({ provider, ref, ssh: target, keys }, scope) {
      const found = await findVm(await connectTo(provider, scope), ref);
      const [original, wanted] = [keysIn(found?.config ?? {}), await scope.secrets.reveal(keys)];
      await replaceKeys(ssh, { name: ref.name, ssh: target }, { original, wanted }, scope);
    },
  };
}
