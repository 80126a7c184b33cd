// Takes a cluster on Proxmox away by deleting its VMs, from its record alone.
import { GarboardError } from '../../../shared/errors';
import { byName } from '../../../shared/lists';
import { dataEffects } from '../../../shared/k3s/plan/describe';
import { everyRecord, withCurrentLogins, type Sighting } from '../../../shared/k3s/plan/situation';
import { remainsOf } from '../../../shared/k3s/snapshots';
import { recordedNodes } from '../../../shared/k3s/state';
import { removal } from '../../../shared/proxmox/describe';
import { layOut } from '../../../shared/proxmox/layout';
import { checkDeaths, recordedVms, refuseVms } from '../../../shared/proxmox/plan';
import { clusterOn } from '../../../shared/proxmox/resolve';
import { allOrFail, fanOut } from '../fan-out';
import { clusterRemoval, dropRecords, endPods } from '../k3s/destroy';
import { inspectionOf, inspectNode } from '../k3s/observe';
import type { Achievement, Proposal } from '../kind';
import type { Flow, Run } from '../run';
import { disposalOf, lookAtProxmox, providerOf, type ProxmoxTask } from './survey';
import { saveVms } from './vm';

export function* proposeVmDestroy(run: Run, task: ProxmoxTask): Flow<Proposal> {
  const { state, remains } = task;
  const { spec } = task.document;
  const estate = yield* lookAtProxmox(run, task);
  const deaths = recordedVms(state.vms ?? {}, estate);
  refuseVms(run.identity.cluster, checkDeaths(deaths, estate));

  // The hosts are asked only to name what goes with them, so one that does not answer holds nothing up.
  const cluster = clusterOn(
    spec,
    layOut(spec, { places: new Map(Object.entries(state.vms ?? {})), taken: [], offline: [] }).vms,
  );
  const running = byName(deaths.filter(({ found }) => found?.live.status === 'running'));
  const records = withCurrentLogins(recordedNodes(state), cluster.nodes).filter(
    ({ name, ssh }) => running.has(name) && ssh.hostKey,
  );
  const sightings = yield* fanOut(
    run,
    records.map((record) => inspectNode(inspectionOf(record, true))),
  );
  const hosts = records.map((record, index) => ({ record, sighting: sightings[index] as Sighting }));
  const data = new Map(
    hosts.map(({ record, sighting }) => [record.name, sighting.ok ? sighting.value.facts.data : undefined]),
  );

  return {
    changes: [
      ...deaths
        .filter(({ record }) => record.vmid)
        .map((death) => removal(death, dataEffects(data.get(death.name), { keepVolumes: false }))),
      clusterRemoval(run, state),
    ],
    notes: [],
    *carryOut(): Flow<Achievement> {
      yield* endPods(run, cluster, state, hosts);
      yield* run.stopIfCancelled();
      yield* allOrFail(
        run,
        deaths.map((death) => disposalOf(providerOf(task), death)),
      );
      return { remains: remainsOf(state, remains, run.time) };
    },
  };
}

export function proposeVmForgetting(run: Run, { state, options: { node: name = '' } }: ProxmoxTask): Proposal {
  const records = everyRecord(state).filter((record) => record.name === name);
  if (records.length === 0 && !Object.hasOwn(state.vms ?? {}, name)) {
    throw new GarboardError({ code: 'not-found', subject: name, cause: 'no node of that name is on record' });
  }
  return {
    changes: [{ action: 'delete', resource: 'record of', name, effects: ['its VM and its Node are not touched'] }],
    notes: [],
    *carryOut(): Flow {
      yield* dropRecords(run, state, records);
      yield* saveVms(run, { [name]: null });
    },
  };
}
