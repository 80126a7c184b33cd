import type { Change } from '../../api';
import type { Failure } from '../../errors';
import type { YandexDocument } from '../schema';
import type { Observed, YandexState } from '../state';

/** All that a plan follows from. */
export interface Situation {
  document: YandexDocument;
  state: Partial<YandexState>;
  observed: Observed;
  /** The id that claims this cluster's resources. */
  mark: string;
}

/** What a part of a plan has to tell the user. */
export class Report {
  readonly changes: Change[] = [];
  readonly notes: string[] = [];
  readonly refusals: Failure[] = [];
}

export const ADOPT = 'Set `adopt: true` to take it over, or choose another name.';
