import type { Begun, Polled } from '../../shared/cloud/operation';
import type { YandexProvider } from '../../shared/yandex/credentials';
import type { Observed } from '../../shared/yandex/state';
import type { CloudLogins } from '../kubernetes/cloud-route';
import type { Scope } from '../scope';
import { YandexClient } from './client';
import { observe, type Search } from './observe';
import { Tokens } from './tokens';
import { Transport } from './transport';
import { begin, poll, type Job } from './writes';

type Activity<Input, Result> = (input: { provider: YandexProvider } & Input, scope: Scope) => Promise<Result>;

export interface YandexActivities {
  yandexObserve: Activity<Search, Observed>;
  yandexBegin: Activity<{ job: Job; key: string; waitedMs: number }, Begun>;
  yandexPoll: Activity<{ subject: string; operation: string }, Polled>;
}

export function createYandex(settings: NodeJS.ProcessEnv): {
  activities: YandexActivities;
  login: CloudLogins['yandex'];
} {
  const transport = new Transport(settings);
  const tokens = new Tokens(transport);
  const as = (provider: YandexProvider, scope: Scope): YandexClient =>
    new YandexClient(transport, tokens, provider, scope);
  return {
    activities: {
      yandexObserve: ({ provider, ...search }, scope) => observe(as(provider, scope), search),
      yandexBegin: ({ provider, job, key, waitedMs }, scope) => begin(as(provider, scope), job, key, waitedMs),
      yandexPoll: ({ provider, subject, operation }, scope) => poll(as(provider, scope), subject, operation),
    },
    login: async ({ provider, server, ca }, scope) => ({
      server,
      ca,
      user: { token: await tokens.of(provider, scope) },
    }),
  };
}
