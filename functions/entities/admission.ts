// Who may run against a cluster. A lease never expires: it passes on only once its holder has ended.
import { etagOf, storedDocument, type ClusterRecord } from '../../shared/cluster-record';
import { noSuchCluster, type Failure } from '../../shared/errors';
import { changesCluster, type OperationHeader, type OperationRequest } from '../../shared/operation';
import { noSuchApp } from '../../shared/workloads/record';

export interface Lease {
  operation: string;
  /** Of the request, to tell a repeat of it from a rival. */
  fingerprint: string;
  /** No app may be changed beside it. */
  exclusive?: boolean;
}

export type StopReason = 'cancelled' | 'failed';

export interface OperationEntry extends OperationHeader {
  admitted: boolean;
  stopped?: StopReason;
}

export interface ClusterState {
  record?: ClusterRecord;
  /** What a destroyed cluster left for a later restore. */
  remains?: unknown;
  /** Raised by each grant of the whole cluster, and never reset. */
  epoch: number;
  /** By scope: the cluster as a whole, or one app. */
  leases: Record<string, Lease>;
  /** Oldest first. */
  operations: OperationEntry[];
  /** Operations whose history is yet to be purged. */
  expired: Pick<OperationHeader, 'id' | 'startedAt'>[];
}

export interface Application extends Pick<OperationRequest, 'header' | 'ifMatch' | 'createOnly'> {
  fingerprint: string;
  /** Of the document that it brings, if any. */
  kind?: string;
  /** Lease holders that are known to have ended. */
  ended: string[];
}

export type Admission =
  | ({ answer: 'granted'; backlog: number } & Pick<ClusterState, 'record' | 'remains' | 'epoch'>)
  | { answer: 'busy'; holder: Lease }
  | { answer: 'refused'; failure: Failure };

const WHOLE_CLUSTER = 'cluster';
const KEPT_CHANGES = 50;
const KEPT_OTHERS = 20;

export function admit(cluster: ClusterState, application: Application): Admission {
  const admission = decide(cluster, application);
  remember(cluster, { ...application.header, admitted: admission.answer === 'granted' });
  return admission;
}

function decide(cluster: ClusterState, application: Application): Admission {
  const { header, fingerprint, ended } = application;
  cluster.leases = Object.fromEntries(Object.entries(cluster.leases).filter(([, it]) => !ended.includes(it.operation)));
  const holder = changesCluster(header) ? leaseInTheWay(cluster, header) : undefined;
  if (holder) return { answer: 'busy', holder };
  const failure = unmetCondition(cluster, application);
  if (failure) return { answer: 'refused', failure };
  if (changesCluster(header)) {
    cluster.leases[scopeOf(header)] = { operation: header.id, fingerprint, exclusive: isExclusive(header) };
    // An app touches no host, and must not fence out the operation that does.
    if (!header.app) cluster.epoch += 1;
  }
  const { record, remains, epoch, expired } = cluster;
  return { answer: 'granted', record, remains, epoch, backlog: expired.length };
}

function scopeOf({ app }: OperationHeader): string {
  return app ? `app/${app}` : WHOLE_CLUSTER;
}

function isExclusive({ app, action }: OperationHeader): boolean {
  return !app && ['destroy', 'forget', 'restore'].includes(action);
}

function leaseInTheWay({ leases }: ClusterState, header: OperationHeader): Lease | undefined {
  return leases[scopeOf(header)] ?? Object.values(leases).find(({ exclusive }) => exclusive || isExclusive(header));
}

function unmetCondition({ record, remains }: ClusterState, application: Application): Failure | undefined {
  const { header, kind, ifMatch, createOnly } = application;
  if (header.app && !record) return noSuchCluster(header.cluster);
  const subject = header.app ? `${header.cluster}/${header.app}` : header.cluster;
  const document = storedDocument(record, header.app);
  if (ifMatch !== undefined && !(document && ['*', etagOf({ document })].includes(ifMatch))) {
    const remedy = 'Get it again, and send its current ETag.';
    return { code: 'precondition-failed', subject, cause: 'its document is not the one that If-Match names', remedy };
  }
  if (document && createOnly) return { code: 'precondition-failed', subject, cause: 'it already exists' };
  if (header.app) return appRefusal(record, header, kind !== undefined);
  if (record && kind && kind !== record.document.kind) {
    const cause = `it is of kind ${record.document.kind}, and the document is of kind ${kind}`;
    return { code: 'conflict', subject, cause, remedy: 'Use another name, or destroy or forget this cluster first.' };
  }
  const startsAfresh = kind !== undefined && (header.action === 'apply' || header.action === 'restore');
  const dropsRemains = header.action === 'forget' && remains !== undefined;
  return record || startsAfresh || dropsRemains ? undefined : noSuchCluster(subject);
}

function appRefusal(
  record: ClusterRecord | undefined,
  { cluster, app = '', action }: OperationHeader,
  brought: boolean,
): Failure | undefined {
  const recorded = record?.inventory?.apps.find(({ name }) => name === app);
  if (!recorded) return brought && action === 'apply' ? undefined : noSuchApp(cluster, app);
  if (recorded.document) return undefined;
  const remedy = `Change or remove it in the apps of ${cluster}, and apply that document.`;
  return { code: 'conflict', subject: `${cluster}/${app}`, cause: "it belongs to the cluster's document", remedy };
}

/** Plans and refusals have their own allowance, so that they never push the record of changes out. */
function remember(cluster: ClusterState, entry: OperationEntry): void {
  const all = [...cluster.operations.filter(({ id }) => id !== entry.id), entry];
  const isChange = (it: OperationEntry): boolean => it.admitted && changesCluster(it);
  const holders = Object.values(cluster.leases).map((lease) => lease.operation);
  const dropped = [
    ...all.filter(isChange).slice(0, -KEPT_CHANGES),
    ...all.filter((it) => !isChange(it)).slice(0, -KEPT_OTHERS),
  ].filter(({ id }) => !holders.includes(id));
  cluster.operations = all.filter((it) => !dropped.includes(it));
  cluster.expired = [
    ...cluster.expired.filter(({ id }) => id !== entry.id),
    ...dropped.map(({ id, startedAt }) => ({ id, startedAt })),
  ];
}
