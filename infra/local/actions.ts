/** The SDK's numbers for what an orchestrator asks of its host. */
export const ActionType = {
  Activity: 0,
  ActivityWithRetry: 1,
  Child: 2,
  ChildWithRetry: 3,
  ContinueAsNew: 4,
  Timer: 5,
  WaitForEvent: 6,
  CallEntity: 7,
  CallHttp: 8,
  SignalEntity: 9,
  Any: 11,
  All: 12,
} as const;

type Types = typeof ActionType;

export interface RetryOptions {
  firstRetryIntervalInMilliseconds: number;
  maxNumberOfAttempts: number;
  backoffCoefficient?: number;
  maxRetryIntervalInMilliseconds?: number;
  retryTimeoutInMilliseconds?: number;
}

export interface CallAction {
  actionType: Types['Activity' | 'ActivityWithRetry' | 'Child' | 'ChildWithRetry'];
  functionName: string;
  input?: unknown;
  retryOptions?: RetryOptions;
  instanceId?: string;
  version?: string;
}

export interface EntityAction {
  actionType: Types['CallEntity' | 'SignalEntity'];
  instanceId: string;
  operation: string;
  input?: unknown;
}

export type Action =
  | CallAction
  | EntityAction
  | { actionType: Types['ContinueAsNew']; input?: unknown }
  | { actionType: Types['Timer']; fireAt: string; isCanceled: boolean }
  | { actionType: Types['WaitForEvent']; externalEventName: string }
  | { actionType: Types['Any' | 'All']; compoundActions: Action[] }
  | { actionType: Types['CallHttp'] };

/** What the SDK returns from a replay. It lists every action since the start, without numbers. */
export interface OrchestratorState {
  isDone: boolean;
  actions: [Action[]];
  output?: unknown;
  error?: string;
  customStatus?: unknown;
}
