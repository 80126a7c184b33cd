import type { KindName } from '../../../shared/kinds';
import { aksWorld } from './aks';
import { k3sWorld } from './k3s';
import { proxmoxWorld } from './proxmox';
import { appWorld, externalWorld } from './workloads';
import type { World } from './world';
import { yandexWorld } from './yandex';

export const worlds: Record<KindName, () => Promise<World>> = {
  k3s: k3sWorld,
  proxmox: proxmoxWorld,
  aks: aksWorld,
  yandex: yandexWorld,
  external: externalWorld,
  app: appWorld,
};
