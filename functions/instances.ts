import * as df from 'durable-functions';
import { messageOf } from '../shared/errors';

export interface Instance {
  running: boolean;
  /** It returned, rather than failed or was terminated. */
  completed: boolean;
  input: unknown;
  customStatus: unknown;
  output: unknown;
  updatedAt: string;
}

const { Completed, Failed, Canceled, Terminated } = df.OrchestrationRuntimeStatus;

/** An orchestration as the host last stored it, or nothing if it knows none by that id. */
export async function readInstance(
  client: df.DurableClient,
  id: string,
  showInput = false,
): Promise<Instance | undefined> {
  try {
    const { runtimeStatus, input, customStatus, output, lastUpdatedTime } = await client.getStatus(id, { showInput });
    return {
      running: ![Completed, Failed, Canceled, Terminated].includes(runtimeStatus),
      completed: runtimeStatus === Completed,
      input,
      customStatus,
      output,
      updatedAt: new Date(lastUpdatedTime).toISOString(),
    };
  } catch (error) {
    // The SDK gives an unknown id no error type of its own.
    if (messageOf(error).includes('HTTP 404')) return undefined;
    throw error;
  }
}
