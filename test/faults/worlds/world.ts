import type { ServiceOptions } from '../../support/service';

/** One request. Each is sent with approval. */
export interface Act {
  name: string;
  method: string;
  /** Below `clusters/prod`. */
  path?: string | (() => string);
  body?: object;
}

/** The outside systems of one kind, fresh, and the life of a cluster named `prod` in them. */
export interface World {
  options: Pick<ServiceOptions, 'settings' | 'activities'>;
  life: Act[];
  /** The values in the secret inputs of its documents. */
  planted: string[];
  /** What exists out there, in terms that two runs share. */
  outside(): unknown;
  /** What was done that must not be done twice. */
  deeds(): string[];
  stop?(): unknown;
}

/** Makes values that no other text holds, with characters that each encoding changes. */
export function planter() {
  const planted: string[] = [];
  function plant(place: string, odd = '+/"&'): string {
    planted.push(`planted-${place}${odd}7Qx`);
    return planted.at(-1)!;
  }
  return { planted, plant };
}
