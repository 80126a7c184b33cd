import type { YandexDocument } from '../../../shared/yandex/schema';
import { accessOf, type YandexState } from '../../../shared/yandex/state';
import { poolWorkflows } from '../cloud/pools';
import type { KindWorkflows } from '../kind';
import { proposeApply } from './apply';
import { proposeDestroy } from './destroy';
import { siteWorkflows } from './site';

export const yandex: KindWorkflows<YandexDocument, YandexState> = {
  actions: { apply: proposeApply, destroy: proposeDestroy },
  access: ({ provider }, { cluster }) => accessOf(provider, cluster),
  children: [...siteWorkflows, ...poolWorkflows],
};
