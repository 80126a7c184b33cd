export interface StoredSecret {
  name: string;
  /** When it was last put. */
  storedAt: Date;
}

/** Where secrets rest. A cluster's name and a secret's name hold only lower-case letters, digits and hyphens. */
export interface SecretStore {
  /** Durable once it resolves. Putting a name again replaces its value and renews its time. */
  put(cluster: string, name: string, value: string): Promise<void>;
  get(cluster: string, name: string): Promise<string | undefined>;
  list(cluster: string): Promise<StoredSecret[]>;
  /** Succeeds if there is no such secret. */
  delete(cluster: string, name: string): Promise<void>;
  /** The key of the hash that names secrets: at least 32 bytes, the same for every process that uses this store. */
  namingKey(): Promise<Uint8Array>;
}
