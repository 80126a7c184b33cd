// Takes a world through its life while something disturbs the service.
import { TestService, type ServiceOptions } from '../support/service';
import type { Interceptor } from '../../infra/local';
import type { Operation } from '../../shared/api';
import { combine, virtualTime } from '../support/host-controls';
import { memorySecretStore } from '../support/memory-secret-store';
import type { Act, World } from './worlds/world';

export interface Disturbance extends Interceptor {
  /** It makes operations fail, so a request is repeated for as long as it has struck again. */
  endsOperations?: boolean;
  afterOperation?(): Promise<void>;
}

export class Ordeal {
  service!: TestService;
  /** How often the disturbance has struck. */
  strikes = 0;
  act!: Act;
  /** The id of the operation under way. */
  operation!: Promise<string>;
  readonly operations: Operation[] = [];

  private readonly time = virtualTime();
  private readonly store = memorySecretStore();
  private disturbance: Disturbance = {};
  private restarted?: Promise<void>;

  constructor(
    readonly world: World,
    private readonly options: ServiceOptions = {},
  ) {}

  /** Gives what exists after each act. */
  async live(disturb: (ordeal: Ordeal) => Disturbance = () => ({})) {
    this.disturbance = disturb(this);
    await this.start();
    const states: Record<string, unknown> = {};
    try {
      for (this.act of this.world.life) {
        await this.perform(this.act);
        states[this.act.name] = await this.state();
      }
      return { states, deeds: this.world.deeds().sort(), secretsLeft: await this.service.secretsOf('prod') };
    } finally {
      await this.service.host.stop();
      await this.world.stop?.();
    }
  }

  /** The next host has nothing of this one but its database and its secret store. */
  crash(): void {
    const { host } = this.service;
    this.restarted ??= host
      .stop()
      .then(() => this.start(host.database))
      .finally(() => (this.restarted = undefined));
  }

  get isDown(): boolean {
    return this.restarted !== undefined;
  }

  private async start(database?: string): Promise<void> {
    const { clock, skipping } = this.time;
    const interceptor = combine(this.disturbance, skipping);
    // Secrets are cached for each store object.
    const lasting = { database, store: { ...this.store }, clock, interceptor, hold: () => true };
    this.service = await TestService.start({ ...this.world.options, ...this.options, ...lasting });
  }

  private async perform({ name, method, path = '', body }: Act): Promise<void> {
    const strikes = this.strikes;
    const target = `clusters/prod${typeof path === 'string' ? path : path()}`;
    const needsApproval = !/snapshots|rotate|forget/.test(target);
    const approved = needsApproval ? `${target}${target.includes('?') ? '&' : '?'}approve=all` : target;
    this.operation = this.service.begin(method, approved, body);
    const id = await this.operation;
    await this.settle();
    const operation = await this.service.ended(id);
    this.operations.push(operation);
    await this.disturbance.afterOperation?.();
    // An apply that could not reach a host that leaves succeeds, and the next one cleans that host.
    const isOver = operation.status === 'succeeded' && method !== 'PUT';
    if (this.disturbance.endsOperations && this.strikes > strikes && !isOver) return this.perform(this.act);
    if (operation.status === 'succeeded') return;
    const earlier = this.operations.slice(-3, -1).map(({ problem }) => problem?.detail);
    throw new Error(`${name}: ${operation.problem?.detail}\nBefore it:\n${earlier.join('\n')}`);
  }

  private async settle(): Promise<void> {
    for (;;) {
      this.service.host.release(() => true);
      try {
        return await this.service.host.idle();
      } catch (error) {
        if (!this.restarted) throw error;
        await this.restarted;
      }
    }
  }

  private async state() {
    const { status, body } = await this.service.request('GET', 'clusters/prod');
    return {
      outside: this.world.outside(),
      record: status === 200 ? [body.status.phase, body.status.version] : status,
    };
  }
}
