import { mkdirSync, realpathSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import type Libsql from 'libsql';
import { messageOf } from './invoke';

const formatVersion = 1;

const schema = `
  CREATE TABLE instances (
    instanceId TEXT PRIMARY KEY, execution TEXT, root TEXT, parent TEXT, name TEXT, version TEXT,
    status TEXT, created INTEGER, updated INTEGER, customStatus TEXT, output TEXT, input TEXT
  );
  CREATE INDEX live_roots ON instances (root) WHERE status IN ('Pending', 'Running');
  CREATE TABLE episodes (id INTEGER PRIMARY KEY, instanceId TEXT, events TEXT);
  CREATE INDEX episodes_by_instance ON episodes (instanceId);
  CREATE TABLE entities (entityId TEXT PRIMARY KEY, name TEXT, created INTEGER, updated INTEGER, state TEXT);
  CREATE TABLE messages (id INTEGER PRIMARY KEY, body TEXT);
  CREATE TABLE schedules (name TEXT PRIMARY KEY, lastRun INTEGER);
  PRAGMA user_version = ${formatVersion};`;

export class DatabaseInUse extends Error {
  override readonly name = 'DatabaseInUse';

  constructor(path: string) {
    super(`${path} is in use by another host.`);
  }
}

export interface Database {
  path: string;
  connection: Libsql.Database;
  close(): void;
}

/** Opens the database for this host alone, creating it if need be. */
export async function openDatabase(path: string): Promise<Database> {
  const { default: Sqlite } = await import('libsql');
  const opened: Libsql.Database[] = [];
  const open = (file: string): Libsql.Database => {
    const connection = new Sqlite(file);
    opened.unshift(connection);
    return connection;
  };
  const close = (): void => opened.forEach((connection) => connection.close());
  try {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    const file = privateFile(path);
    // The lock has a file of its own, because libsql keeps a connection open until its statements are collected.
    open(privateFile(`${file}.lock`)).exec('PRAGMA journal_mode = OFF; BEGIN IMMEDIATE');
    const connection = open(file);
    prepare(connection);
    return {
      path,
      connection,
      close() {
        try {
          connection.exec('PRAGMA wal_checkpoint(TRUNCATE)');
        } catch {
          // On a full disk the log stays, and the next host reads it.
        }
        close();
      },
    };
  } catch (error) {
    close();
    if ((error as { code?: string }).code === 'SQLITE_BUSY') throw new DatabaseInUse(path);
    throw new Error(`Cannot open ${path}: ${messageOf(error)}`, { cause: error });
  }
}

/** SQLite gives its side files the mode of the main one. */
function privateFile(path: string): string {
  try {
    // Never opens a file that exists: closing it would drop this process's locks on it.
    writeFileSync(path, '', { flag: 'wx', mode: 0o600 });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
  }
  return realpathSync(path);
}

function prepare(connection: Libsql.Database): void {
  // The last owner's connection may still be tidying up.
  connection.exec('PRAGMA busy_timeout = 5000');
  const [{ user_version: found }] = connection.pragma('user_version') as [{ user_version: number }];
  if (found > formatVersion) {
    throw new Error(`it has format ${found}, and this version reads only format ${formatVersion}. Upgrade to use it.`);
  }
  connection.exec('PRAGMA journal_size_limit = 4194304');
  if (found === 0) connection.exec(`PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = WAL; BEGIN; ${schema} COMMIT`);
}
