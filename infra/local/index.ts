export { runActivity, type ActivityCall } from './activities';
export { loadApp, type App } from './app';
export type { Clock } from './clock';
export { DatabaseInUse } from './database';
export { startHost, type Host, type HostOptions } from './host';
export type { Interceptor, Step } from './interceptor';
export type { Log, LogLevel } from './invoke';
export type { Message } from './messages';
