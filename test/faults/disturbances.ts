import { housekeepingActivities } from '../../functions/housekeeping';
import { pack, unpack } from '../../functions/payload';
import type { ActivityCall } from '../../infra/local';
import { aroundActivities, combine, delayMessages, deliverTwice } from '../support/host-controls';
import { dice, seed } from './depth';
import type { Disturbance, Ordeal } from './ordeal';

type Moment = 'before' | 'during' | 'after';
type Disturb = (ordeal: Ordeal) => Disturbance;

const MOMENTS: Moment[] = ['before', 'during', 'after'];

/**
 * Stops the host at each activity's first delivery. `during` leaves the activity running beside the next host, and
 * `after` loses its result. With no moment given, each gets a random one.
 */
export const crashes =
  (moment?: Moment): Disturb =>
  (ordeal) => {
    const struck = new Set<string>();
    const random = dice(97, MOMENTS.length - 1);
    return {
      async activity(call, run) {
        await ordeal.operation;
        const key = `${call.instanceId} ${call.name}`;
        const isCurrent = () => !ordeal.isDown && call.rpcUrl === ordeal.service.host.rpcUrl;
        if (struck.has(key) || !isCurrent()) return run();
        const when = moment ?? MOMENTS[random[ordeal.strikes % random.length]];
        const running = when === 'before' ? Promise.resolve(null) : run();
        if (when === 'after') await running.catch(() => {});
        // A neighbour's crash may have come first. Then this one has its own at the next delivery.
        if (!isCurrent()) return running;
        struck.add(key);
        ordeal.strikes++;
        ordeal.crash();
        return running;
      },
      committed({ consumed: [message] }) {
        if (message?.kind === 'activity') struck.delete(`${message.replyTo.instanceId} ${message.name}`);
      },
    };
  };

export const duplicates =
  (when: 'in turn' | 'at once'): Disturb =>
  (ordeal) =>
    combine(aroundActivities({ before: () => ordeal.strikes++ }), deliverTwice(when), delayMessages(seed, 2));

/** Strikes once at each step of each act, so that the repeats of a request pass through every half-done state. */
function atEachStep(ordeal: Ordeal, strike: NonNullable<Disturbance['activity']>): Disturbance {
  const struck = new Set<string>();
  let lastOperation: string | undefined;
  return {
    endsOperations: true,
    async activity(call, run) {
      const [operation, key] = [await ordeal.operation, `${ordeal.act.name} ${stepOf(call)}`];
      if (struck.has(key) || operation === lastOperation || call.name in housekeepingActivities) return run();
      struck.add(key);
      lastOperation = operation;
      ordeal.strikes++;
      return strike(call, run);
    },
  };
}

/** The activity, and the short words near the top of its input that say what it acts on. */
function stepOf({ name, input }: ActivityCall): string {
  const wordsIn = (value: any, depth: number): string[] =>
    Object.entries(value ?? {}).flatMap(([key, part]) => {
      if (typeof part === 'object') return depth > 0 ? wordsIn(part, depth - 1) : [];
      const isRandom = /[\da-f]{6}|secret:/.test(String(part));
      return /^(node|name|method|action|step|kind|vmid)$/.test(key) && !isRandom ? [String(part)] : [];
    });
  return [name, ...wordsIn(unpack<any>(JSON.parse(input!)).input, 1)].join(' ');
}

export const failures =
  (moment: 'before' | 'after'): Disturb =>
  (ordeal) =>
    atEachStep(ordeal, async (call, run) => {
      if (moment === 'after') await run().catch(() => {});
      const failure = { code: 'injected', subject: stepOf(call), cause: `it failed ${moment} its work` };
      return JSON.stringify(pack({ ok: false, failure }, call.name));
    });

export const cancels: Disturb = (ordeal) =>
  atEachStep(ordeal, async (_call, run) => {
    await ordeal.service.request('POST', `operations/${await ordeal.operation}/cancel`);
    return run();
  });
