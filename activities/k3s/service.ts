// Starts, stops and watches the k3s service.
import type { Role } from '../../shared/k3s/cluster';
import type { ServiceState } from '../../shared/k3s/host';
import type { Scope } from '../scope';
import { READ_TIMEOUT_MS, type Host, type RunScript, type Target } from './host-script';
import wait from './scripts/wait.sh';
import { redactedLog } from './settings';

export interface ServiceActivities {
  /** Also enables it. Does not wait. */
  startNode(input: Host & { role: Role }, scope: Scope): Promise<void>;
  /** Also disables it. */
  stopNode(input: Host & { role: Role }, scope: Scope): Promise<void>;
  /** Returns once it is active, once it has failed since it was last asked to start, or after `waitMs`. */
  serviceState(
    input: Pick<Target, 'ssh' | 'node'> & { role: Role; waitMs: number },
    scope: Scope,
  ): Promise<ServiceState>;
}

const MAX_WAIT_MS = 20_000;

export function serviceActivities(run: RunScript): ServiceActivities {
  return {
    async startNode(input, scope) {
      const values = { role: input.role };
      await run(input, { purpose: 'start k3s', values, main: 'claim_installed; start_service' }, scope);
    },

    async stopNode(input, scope) {
      await run(input, { purpose: 'stop k3s', values: { role: input.role }, main: 'claim; stop_service' }, scope);
    },

    async serviceState(input, scope) {
      const values = { role: input.role, wait_centiseconds: Math.round(Math.min(input.waitMs, MAX_WAIT_MS) / 10) };
      const script = { purpose: 'watch k3s', uses: [wait], values, main: 'await_service', timeoutMs: READ_TIMEOUT_MS };
      const said = await run(input, script, scope);
      const state = said.text('state') as ServiceState['state'];
      return { state, log: await redactedLog(said.text('log'), said, scope) };
    },
  };
}
