import type Libsql from 'libsql';
import type { Payload } from './limits';
import type { Address, Message, Outgoing } from './messages';

export type Status = 'Pending' | 'Running' | 'Completed' | 'Failed' | 'Terminated';

export interface Instance extends Address {
  name: string;
  version: string;
  status: Status;
  /** A child's ReplyTo, as JSON. */
  parent: string | null;
  input: Payload;
  output: Payload;
  customStatus: Payload;
  created: number;
  updated: number;
}

export type Listed = Omit<Instance, 'execution' | 'root' | 'parent'>;

export interface Filter {
  createdFrom: number;
  createdTo: number;
  /** Lower case. */
  statuses: string[];
}

const live = `status IN ('Pending', 'Running')`;
const matching = `created BETWEEN ? AND ? AND lower(status) IN (SELECT value FROM json_each(?))`;
const parametersOf = (filter: Filter): unknown[] => [
  filter.createdFrom,
  filter.createdTo,
  JSON.stringify(filter.statuses),
];

export function isLive({ status }: Pick<Instance, 'status'>): boolean {
  return status === 'Pending' || status === 'Running';
}

/** Every query of the host. Writes belong inside `Queue.commit`. */
export class Store {
  private readonly statements = new Map<string, Libsql.Statement>();

  constructor(private readonly connection: Libsql.Database) {}

  /** Every commit survives the process. A synced one survives a power cut too, as do all before it. */
  transaction(synced: boolean, write: () => void): void {
    this.connection.exec(`PRAGMA synchronous = ${synced ? 'FULL' : 'NORMAL'}; BEGIN`);
    try {
      write();
      this.connection.exec('COMMIT');
    } finally {
      // After a failed write SQLite may have rolled back by itself.
      if (this.connection.inTransaction) this.connection.exec('ROLLBACK');
    }
  }

  messages(): Message[] {
    const rows = this.all<{ id: number; body: string }>('SELECT id, body FROM messages ORDER BY id');
    return rows.map(({ id, body }) => ({ ...JSON.parse(body), id }));
  }

  addMessage(message: Outgoing): Message {
    const { lastInsertRowid } = this.run('INSERT INTO messages (body) VALUES (?)', JSON.stringify(message));
    return { ...message, id: Number(lastInsertRowid) };
  }

  removeMessage({ id }: Message): void {
    this.run('DELETE FROM messages WHERE id = ?', id);
  }

  instance(instanceId: string): Instance | undefined {
    return this.get('SELECT * FROM instances WHERE instanceId = ?', instanceId);
  }

  liveRoots(): string[] {
    return this.all<{ root: string }>(`SELECT DISTINCT root FROM instances WHERE ${live}`).map(({ root }) => root);
  }

  /** Replaces whatever had this id, history included. */
  createInstance(instance: Instance): void {
    const { instanceId, execution, root, parent, name, version, status, created, updated, customStatus } = instance;
    this.removeEpisodes(instanceId);
    this.run(
      'REPLACE INTO instances VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL, ?)',
      ...[instanceId, execution, root, parent, name, version, status, created, updated, customStatus, instance.input],
    );
  }

  updateInstance({ instanceId, status, updated, customStatus, output }: Instance): void {
    this.run(
      'UPDATE instances SET status = ?, updated = ?, customStatus = ?, output = ? WHERE instanceId = ?',
      ...[status, updated, customStatus, output, instanceId],
    );
  }

  /** Entities are listed as running instances, as Microsoft's host lists them. */
  list(filter: Filter, after: string, limit: number): Listed[] {
    return this.all(
      `SELECT * FROM (
         SELECT instanceId, name, version, status, input, output, customStatus, created, updated FROM instances
         UNION ALL SELECT entityId, name, '', 'Running', NULL, NULL, NULL, created, updated FROM entities
       ) WHERE ${matching} AND instanceId > ? ORDER BY instanceId LIMIT ?`,
      ...[...parametersOf(filter), after, limit],
    );
  }

  endedInstances(filter: Filter): string[] {
    const query = `SELECT instanceId FROM instances WHERE ${matching} AND NOT ${live}`;
    return this.all<Address>(query, ...parametersOf(filter)).map(({ instanceId }) => instanceId);
  }

  removeInstance(instanceId: string): void {
    this.removeEpisodes(instanceId);
    this.run('DELETE FROM instances WHERE instanceId = ?', instanceId);
  }

  episodes(instanceId: string): string[] {
    const rows = this.all<{ events: string }>(
      'SELECT events FROM episodes WHERE instanceId = ? ORDER BY id',
      instanceId,
    );
    return rows.map(({ events }) => events);
  }

  addEpisode(instanceId: string, events: string): void {
    this.run('INSERT INTO episodes (instanceId, events) VALUES (?, ?)', instanceId, events);
  }

  private removeEpisodes(instanceId: string): void {
    this.run('DELETE FROM episodes WHERE instanceId = ?', instanceId);
  }

  /** Undefined if the entity does not exist. */
  entityState(entityId: string): Payload | undefined {
    return this.get<{ state: Payload }>('SELECT state FROM entities WHERE entityId = ?', entityId)?.state;
  }

  saveEntity(entityId: string, name: string, state: Payload, now: number): void {
    this.run(
      `INSERT INTO entities VALUES (?, ?, ?, ?, ?)
       ON CONFLICT DO UPDATE SET updated = excluded.updated, state = excluded.state`,
      ...[entityId, name, now, now, state],
    );
  }

  removeEntity(entityId: string): void {
    this.run('DELETE FROM entities WHERE entityId = ?', entityId);
  }

  lastRun(name: string): number | undefined {
    return this.get<{ lastRun: number }>('SELECT lastRun FROM schedules WHERE name = ?', name)?.lastRun;
  }

  saveLastRun(name: string, time: number): void {
    this.run('REPLACE INTO schedules VALUES (?, ?)', name, time);
  }

  private run(sql: string, ...parameters: unknown[]): Libsql.RunResult {
    return this.statement(sql).run(parameters);
  }

  private get<Row>(sql: string, ...parameters: unknown[]): Row | undefined {
    return this.statement(sql).get(parameters) as Row | undefined;
  }

  private all<Row>(sql: string, ...parameters: unknown[]): Row[] {
    return this.statement(sql).all(parameters) as Row[];
  }

  private statement(sql: string): Libsql.Statement {
    if (!this.connection.open) throw new Error('The database is closed.');
    const statement = this.statements.get(sql) ?? this.connection.prepare(sql);
    this.statements.set(sql, statement);
    return statement;
  }
}
