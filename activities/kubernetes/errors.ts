import type { V1Status } from '@kubernetes/client-node';
import { GarboardError } from '../../shared/errors';

export const API = 'Kubernetes API';

/** The API answered, and said no. */
export class ApiError extends GarboardError {
  /** The particulars that it gave, such as the disruption budget behind a refused eviction. */
  readonly causes: string[];

  constructor(
    readonly status: number,
    body: string,
  ) {
    const { message = '', details } = parseStatus(body);
    // 410: a list's pages have expired.
    // Server-side apply answers 500 to an object that is at fault itself, such as one with a duplicate key.
    const transient =
      [410, 429].includes(status) || (status >= 500 && !message.includes('failed to create typed patch object'));
    super({
      code: transient ? 'kubernetes-unavailable' : 'kubernetes-refused',
      subject: API,
      cause: `${message || 'no reason given'} (HTTP ${status})`,
      ...(status === 401 && { remedy: 'The credentials have expired or belong to another cluster.' }),
      transient,
    });
    this.causes = (details?.causes ?? []).flatMap((cause) => cause.message ?? []);
  }
}

export function hasStatus(error: unknown, ...statuses: number[]): error is ApiError {
  return error instanceof ApiError && statuses.includes(error.status);
}

export function isTransient(error: unknown): error is GarboardError {
  return error instanceof GarboardError && error.transient;
}

/** For `catch`: these answers give `undefined`, and every other error goes on. */
export function ignoring(...statuses: number[]): (error: unknown) => undefined {
  return (error) => {
    if (hasStatus(error, ...statuses)) return undefined;
    throw error;
  };
}

function parseStatus(body: string): V1Status {
  try {
    return { ...(JSON.parse(body) as V1Status) };
  } catch {
    // Health checks answer in text, with a line for each check that passes too.
    const lines = body.split('\n').filter((line) => line.trim() && !line.startsWith('[+]'));
    return { message: lines.join('; ').slice(0, 300) };
  }
}
