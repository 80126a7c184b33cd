// What the simulated cloud holds, and its long operations. Its clock is the count of calls that it has had.
import { status } from '@grpc/grpc-js';
import { demand } from './rules';

export interface Binding {
  resource: string;
  role: string;
  account: string;
  /** It is listed at once, and in force from this tick. */
  from?: number;
}

interface Work {
  finish(): void;
  undo?(): void;
}

export class Cloud {
  /** As the SDK decodes them, so an enum is a number. */
  clusters: any[] = [];
  groups: any[] = [];
  accounts: any[] = [];
  bindings: Binding[] = [];
  readonly operations: any[] = [];

  folders = ['folder-a', 'folder-b'];
  keys = ['key-1', 'key-2'];
  /** The first is the default. */
  versions = ['1.31', '1.32', '1.33', '1.34'];
  coreQuota = Infinity;
  /** Where every cluster's endpoints lead. */
  api = { server: 'https://127.0.0.1:1', ca: 'the CA of the cluster' };

  operationTicks = 1;
  grantTicks = 0;

  /** The next operation on a cluster or a node group shows this error, rolls back, and ends with it. */
  nextFailure?: { code: status; message: string };

  /** Groups that were deleted while they had nodes, which the cloud does not drain. */
  readonly undrained: string[] = [];
  /** What ended, in order, as `create node group NAME`. */
  readonly finished: string[] = [];

  tick = 0;
  private ids = 0;

  newId(prefix: string): string {
    return prefix + String(++this.ids).padStart(17, '0');
  }

  advance() {
    this.tick++;
    this.finishAll(({ endsAt }) => endsAt <= this.tick);
  }

  finishAll(isDue = (_operation: any) => true) {
    for (const operation of this.operations.filter((one) => !one.done && isDue(one))) {
      operation.done = true;
      if (operation.error) {
        operation.work.undo?.();
      } else {
        operation.work.finish();
        this.finished.push(operation.description);
      }
    }
  }

  operate(description: string, resource: string, work: Work) {
    const error = work.undo && this.nextFailure;
    if (error) this.nextFailure = undefined;
    // Those of IAM, which cannot be undone, are quicker, and may be done in the first answer.
    const endsAt = this.tick + this.operationTicks - (work.undo ? 0 : 1) + (error ? 2 : 0);
    const operation = { id: this.newId('op'), description, resource, done: false, error, endsAt, work };
    this.operations.push(operation);
    if (endsAt <= this.tick) this.finishAll((one) => one === operation);
    return operation;
  }

  find(list: any[], id: string, what: string) {
    const found = list.find((one) => one.id === id);
    demand(found, `${what} ${id} not found`, status.NOT_FOUND);
    return found;
  }

  requireFolder(id: string) {
    demand(this.folders.includes(id), `Folder ${id} not found`, status.NOT_FOUND);
  }

  /** Pages are tiny, whatever size is asked for. */
  page(field: string, items: unknown[], { pageToken, pageSize }: any) {
    demand(pageSize <= 1000, 'page_size: must be 0-1000');
    const start = Number(pageToken || 0);
    return { [field]: items.slice(start, start + 3), nextPageToken: start + 3 < items.length ? String(start + 3) : '' };
  }

  operationsOf(resource: string, request: any) {
    return this.page('operations', this.operations.filter((one) => one.resource === resource).reverse(), request);
  }
}
