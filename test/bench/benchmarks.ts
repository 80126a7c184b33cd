import { aksLife, fleet, yandexLife } from './clouds';
import { appsLife, k3sLife } from './day-two';
import { engine, hops, proxmoxLife } from './engine';
import type { Benchmark } from './figures';
import { race } from './race';
import { importing, startUp } from './start-up';

const faster = (times: number) => ({
  [`${times} × as fast as the module`]: (row: any) => row.peer_s >= times * row.garboard_s,
});
const nearFloor = (times: number) => ({
  [`at most ${times} × the floor`]: (row: any) => row.garboard_s <= times * row.floor_s,
});
const thirdOfExcess = {
  "a third of the module's time above the floor": (row: any) =>
    row.peer_s - row.floor_s >= 3 * (row.garboard_s - row.floor_s),
};

export const benchmarks: Record<string, Benchmark> = {
  'create-6': race('create', { size: 6 }, { ...nearFloor(1.2), ...thirdOfExcess }),
  'create-23': race('create', { size: 23 }, faster(2.5)),
  'create-103': race('create', { size: 103 }, { ...faster(6), ...nearFloor(2.2) }),
  'relabel-103': race('relabel', { size: 103 }, faster(20)),
  'noop-6': race('noop', { size: 6 }, faster(1.5)),
  'noop-103': race('noop', { size: 103 }),
  'create-23-70mb': race('create', { size: 23, padded: true }),
  'create-23-50ms': race('create', { size: 23, roundTripMs: 50 }),
  engine,
  hops,
  fleet,
  cli: startUp,
  'k3s-6': k3sLife(6),
  'k3s-103': k3sLife(103),
  'apps-1': appsLife(1),
  'apps-50': appsLife(50),
  'proxmox-6': proxmoxLife(6),
  'proxmox-103': proxmoxLife(103),
  'aks-1': aksLife(1),
  'aks-10': aksLife(10),
  'yandex-1': yandexLife(1),
  'yandex-10': yandexLife(10),
  'import-6': importing(6),
  'import-1000': importing(1000),
};
