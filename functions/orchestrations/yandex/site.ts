// One cluster's place in Yandex Cloud: looking at it, and writing to it.
import type { Job } from '../../../activities/yandex/writes';
import { GarboardError } from '../../../shared/errors';
import { progressOf } from '../../../shared/progress';
import { accountNames, neededGrants } from '../../../shared/yandex/accounts';
import { clusterName } from '../../../shared/yandex/cluster-settings';
import type { YandexProvider } from '../../../shared/yandex/credentials';
import type { Cluster, NodeGroup, Status, Write } from '../../../shared/yandex/messages';
import { substituteName } from '../../../shared/yandex/plan/groups';
import type { Situation } from '../../../shared/yandex/plan/situation';
import type { YandexDocument } from '../../../shared/yandex/schema';
import type { Observed, YandexState } from '../../../shared/yandex/state';
import { defineCloudOperation } from '../cloud/operation';
import type { Task } from '../kind';
import type { ActivityInput, Call, Flow, Run } from '../run';
import { defineWait } from '../wait';
import { workflow } from '../workflow';

export type YandexTask = Task<YandexDocument, YandexState>;

interface Order {
  provider: YandexProvider;
  job: Job;
}

interface WriteOptions {
  /** The cluster that is changed, or whose node group is. */
  cluster?: Cluster;
  afterGrant?: boolean;
}

/** Nodes are updated a few at a time, and each may take seven minutes to drain. */
const TIMEOUT_MINUTES: Record<Write['service'], number> = {
  cluster: 60,
  nodeGroup: 180,
  serviceAccount: 5,
  folder: 5,
  key: 5,
};
const SETTLE_PAUSE_MS = 5000;
const UNSETTLED: Partial<Record<Status, string>> = {
  PROVISIONING: 'Yandex Cloud to finish making it',
  DELETING: 'Yandex Cloud to finish deleting it',
};

const operation = defineCloudOperation<Order>('yandexOperation', {
  name: 'Yandex Cloud',
  begin: (run, order, attempt) => run.activity.yandexBegin({ ...order, ...attempt }),
  poll: (run, { provider, job }, handle) =>
    run.activity.yandexPoll({ provider, subject: job.subject, operation: handle }),
});

const yandexWrite = workflow('yandexWrite', function* (run, { step, ...order }: Order & { step: string }): Flow {
  const { subject, write } = order.job;
  yield* operation(run, order, { subject, step, timeoutMs: TIMEOUT_MINUTES[write.service] * 60_000 });
});

/** What is still being made or deleted may yet fail and vanish, so no plan can rest on it. */
const settled = defineWait(
  'yandexSettled',
  function* (run, { search, groups }: { search: ActivityInput<'yandexObserve'>; groups: string[] }) {
    const observed = yield* run.activity.yandexObserve(search);
    const { cluster } = observed;
    const names = groups.flatMap((name) => [name, substituteName(cluster?.id, name)]);

    const progress = progressOf([
      [`cluster ${cluster?.name}`, cluster && UNSETTLED[cluster.status]],
      ...observed.groups.map((group): [string, string | undefined] => [
        `node group ${group.name}`,
        waitOn(group, names),
      ]),
    ]);
    return { ...progress, retryAfterMs: SETTLE_PAUSE_MS, observed: progress.done ? observed : undefined };
  },
);

export const siteWorkflows = [yandexWrite, settled.workflow, ...operation.workflows];

export class Site {
  readonly mark: string;
  readonly provider: YandexProvider;

  constructor(
    readonly run: Run,
    readonly task: YandexTask,
  ) {
    const { name, provider } = task.document;
    if (!provider) throw new GarboardError({ code: 'invalid-document', subject: name, cause: 'it has no provider' });
    this.mark = run.identity.clusterId;
    this.provider = provider;
  }

  observe(): Flow<Observed> {
    return this.run.activity.yandexObserve(this.search());
  }

  /** Observes once the cluster and the named groups are neither being made nor deleted. */
  *observeSettled(groups: string[]): Flow<Observed> {
    const terms = { step: 'finish earlier work', timeoutMs: TIMEOUT_MINUTES.cluster * 60_000 };
    return (yield* settled(this.run, { search: this.search(), groups }, terms)).observed as Observed;
  }

  situation(observed: Observed): Situation {
    return { document: this.task.document, state: this.task.state, observed, mark: this.mark };
  }

  write(subject: string, step: string, write: Write, options?: WriteOptions): Flow {
    return this.run.call(this.order(subject, step, write, options));
  }

  /** A write to run beside others. */
  order(subject: string, step: string, write: Write, { cluster, afterGrant }: WriteOptions = {}): Call<void> {
    const { mark, provider } = this;
    const folder = cluster?.folderId ?? this.task.document.spec.folder_id;
    return yandexWrite({ provider, step, job: { subject, write, folder, mark, clusterId: cluster?.id, afterGrant } });
  }

  private search(): ActivityInput<'yandexObserve'> {
    const { document, state } = this.task;
    const { spec } = document;
    return {
      provider: this.provider,
      mark: this.mark,
      state,
      folder: spec.folder_id,
      name: clusterName(document),
      accountNames: accountNames(spec),
      grants: neededGrants(spec, spec.kms_provider_key_id),
      namesVersion:
        Boolean(spec.master_version) || Object.values(spec.node_groups ?? {}).some(({ version }) => version),
    };
  }
}

/** An undeclared group that is stuck must not hold up the apply that removes it. A drain is always let finish. */
function waitOn({ name, status, scalePolicy }: NodeGroup, declared: string[]): string | undefined {
  if (status === 'RECONCILING' && scalePolicy?.fixedScale?.size === 0) return 'Yandex Cloud to finish draining it';
  return declared.includes(name) ? UNSETTLED[status] : undefined;
}
