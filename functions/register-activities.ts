import * as df from 'durable-functions';
import type { Scope } from '../activities/scope';
import type { Services } from '../activities/services';
import { GarboardError, toFailure, type Outcome } from '../shared/errors';
import { mapStrings } from '../shared/json';
import { toRetryableError, type ActivityCall } from './activity-protocol';
import { housekeepingActivities, type HousekeepingActivities } from './housekeeping';
import { pack, unpack, type Payload } from './payload';

export type AllActivities = Services['activities'] & HousekeepingActivities;

type Activity = (input: never, scope: Scope, client: df.DurableClient) => Promise<unknown>;

export function registerActivities(services: Services): void {
  for (const [name, activity] of Object.entries<Activity>({ ...services.activities })) {
    df.app.activity(name, { handler: (call: Payload<ActivityCall>) => invoke(services, call, activity) });
  }
  for (const [name, activity] of Object.entries<Activity>({ ...housekeepingActivities })) {
    df.app.activity(name, {
      extraInputs: [df.input.durableClient()],
      handler: (call: Payload<ActivityCall>, context) =>
        invoke(services, call, (input, scope) => activity(input, scope, df.getClient(context))),
    });
  }
}

/** The one way out of an activity: whatever it returns or throws is redacted before it enters the history. */
async function invoke(
  services: Services,
  call: Payload<ActivityCall>,
  activity: (input: never, scope: Scope, client: never) => Promise<unknown>,
): Promise<Payload<Outcome<unknown>>> {
  const { cluster, input } = unpack(call);
  const scope = services.scopeOf(cluster);
  try {
    const value = await activity(input as never, scope, undefined as never);
    return pack({ ok: true, value: scope.secrets.redactResult(value, input) }, cluster);
  } catch (error) {
    const { code, facts, ...text } = toFailure(error, cluster);
    const failure = { code, facts, ...mapStrings(text, (line) => scope.secrets.redact(line)) };
    const permanent = error instanceof GarboardError && !error.transient;
    if (permanent) return pack({ ok: false, failure }, cluster);
    throw toRetryableError(failure);
  }
}
