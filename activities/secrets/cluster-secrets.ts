import { createHmac } from 'node:crypto';
import pLimit from 'p-limit';
import { GarboardError } from '../../shared/errors';
import { referencesIn, replaceMarks, replaceReferences, type SecretRef } from '../../shared/secrets';
import { redactData, redactText } from './redaction';
import { formsOf } from './secret-forms';
import type { SecretStore } from './store';

/** One cluster's view of the secret store. It remembers each value that passes through it, to redact it. */
export interface ClusterSecrets {
  /** Stores `value`. The same value always gets the same reference. */
  keep(value: string): Promise<SecretRef>;
  /** The reference that `keep` would give, without storing anything. */
  nameOf(value: string): Promise<SecretRef>;
  /** Stores each marked secret in `value` and leaves its reference. Refuses a reference that this cluster lacks. */
  seal<T>(value: T): Promise<T>;
  /** Replaces each reference in `value` by its secret. */
  reveal<T>(value: T): Promise<T>;
  /** Masks the secrets seen so far, and whatever looks like a private key or a k3s token. */
  redact(text: string): string;
  /** As `redact`, but leaves alone very short values and those that `input` holds in plain, which may be data. */
  redactResult<T>(result: T, input: unknown): T;
  /** Deletes every secret but those in `keep` and those last stored after `storedBefore`. */
  prune(keep: SecretRef[], storedBefore: Date): Promise<void>;
}

const PREFIX = 'secret:';
const STORE_CALLS_AT_ONCE = 16;

const views = new WeakMap<SecretStore, Map<string, ClusterSecrets>>();

/** The same object for the whole process, so that a secret is read once and any activity can redact it. */
export function clusterSecrets(store: SecretStore, cluster: string): ClusterSecrets {
  const ofStore = views.get(store) ?? new Map<string, ClusterSecrets>();
  const view = ofStore.get(cluster) ?? new CachedSecrets(store, cluster);
  views.set(store, ofStore.set(cluster, view));
  return view;
}

class CachedSecrets implements ClusterSecrets {
  /** A reference is a hash of its value, so no entry goes stale. */
  private readonly values = new Map<SecretRef, Promise<string>>();
  private readonly forms = new Map<SecretRef, string[]>();
  private readonly limit = pLimit(STORE_CALLS_AT_ONCE);
  /** What each prune under way must spare. Its listing may be too old to show a secret that was just kept. */
  private readonly spared = new Set<Set<SecretRef>>();
  private readonly deletions = new Map<SecretRef, Promise<void>>();

  constructor(
    private readonly store: SecretStore,
    private readonly cluster: string,
  ) {}

  async nameOf(value: string): Promise<SecretRef> {
    const hash = createHmac('sha256', await this.store.namingKey()).update(`${this.cluster}\0${value}`);
    const reference = PREFIX + hash.digest('hex').slice(0, 32);
    this.remember(reference, value);
    return reference;
  }

  async keep(value: string): Promise<SecretRef> {
    const reference = await this.nameOf(value);
    for (const spared of this.spared) spared.add(reference);
    await this.deletions.get(reference)?.catch(() => undefined);
    // Stored even if it is known: another process may have pruned it, and the new time holds off the next prune.
    await this.limit(() => this.store.put(this.cluster, storedName(reference), value));
    this.values.set(reference, Promise.resolve(value));
    this.remember(reference, value);
    return reference;
  }

  async seal<T>(value: T): Promise<T> {
    const secrets = new Set(await Promise.all(referencesIn(value).map((reference) => this.read(reference))));
    replaceMarks(value, (secret) => (secrets.add(secret), ''));
    return replaceMarks(value, await resolveAll([...secrets], (secret) => this.keep(secret)));
  }

  async reveal<T>(value: T): Promise<T> {
    return replaceReferences(value, await resolveAll(referencesIn(value), (reference) => this.cached(reference)));
  }

  redact(text: string): string {
    return redactText(text, [...this.forms.values()].flat());
  }

  redactResult<T>(result: T, input: unknown): T {
    return redactData(result, input, [...this.forms.values()].flat());
  }

  async prune(keep: SecretRef[], storedBefore: Date): Promise<void> {
    const spared = new Set(keep);
    this.spared.add(spared);
    try {
      const old = (await this.store.list(this.cluster)).filter(({ storedAt }) => storedAt <= storedBefore);
      await this.limit.map(old, ({ name }) => (spared.has(PREFIX + name) ? undefined : this.delete(PREFIX + name)));
    } finally {
      this.spared.delete(spared);
    }
  }

  private delete(reference: SecretRef): Promise<void> {
    this.values.delete(reference);
    this.forms.delete(reference);
    const deletion = this.store.delete(this.cluster, storedName(reference));
    this.deletions.set(reference, deletion);
    return deletion.finally(() => this.deletions.delete(reference));
  }

  private cached(reference: SecretRef): Promise<string> {
    const known = this.values.get(reference);
    if (known) return known;
    const reading = this.read(reference);
    this.values.set(reference, reading);
    reading.catch(() => this.values.delete(reference));
    return reading;
  }

  private async read(reference: SecretRef): Promise<string> {
    const value = await this.limit(() => this.store.get(this.cluster, storedName(reference)));
    if (value === undefined) {
      throw new GarboardError({
        code: 'unknown-secret',
        subject: reference,
        cause: `cluster ${this.cluster} has no such secret`,
        remedy: 'A reference holds only for the cluster and the service that gave it. Give the value itself',
      });
    }
    this.remember(reference, value);
    return value;
  }

  private remember(reference: SecretRef, value: string): void {
    if (!this.forms.has(reference)) this.forms.set(reference, formsOf(value));
  }
}

function storedName(reference: SecretRef): string {
  return reference.slice(PREFIX.length);
}

/** Resolves each key ahead, for a replacement that cannot wait. */
async function resolveAll(keys: string[], resolve: (key: string) => Promise<string>): Promise<(key: string) => string> {
  const resolved = new Map(await Promise.all(keys.map(async (key) => [key, await resolve(key)] as const)));
  return (key) => resolved.get(key) as string;
}
