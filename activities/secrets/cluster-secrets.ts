import { createHmac } from 'node:crypto';
import pLimit from 'p-limit';
import { GarboardError } from '../../shared/errors';
import { referencesIn, replaceMarks, replaceReferences, type SecretRef } from '../../shared/secrets';
import { redactData, redactText } from './redaction';
import { formsOf } from './secret-forms';
import type { SecretStore } from './store';

interface SecretAccess {
  /** Stores `value`. The same value always gets the same reference. */
  keep(value: string): Promise<SecretRef>;
  /** The reference that `keep` would give, without storing anything. */
  nameOf(value: string): Promise<SecretRef>;
  /** Replaces each reference in `value` by its secret. */
  reveal<T>(value: T): Promise<T>;
  /** As `redact`, but leaves alone very short values and those that `input` holds in plain, which may be data. */
  redactResult<T>(result: T, input: unknown): T;
}

/** One cluster's view of the secret store. It remembers each value that passes through it, to redact it. */
export interface ClusterSecrets extends SecretAccess {
  /**
   * For secrets that may be an app's. Those are often plain words as well, such as a region or a storage's name, so
   * they are redacted from text, but only from the results of activities that are given them, or that ask here.
   */
  readonly inPassing: SecretAccess;
  /** Stores each marked secret in `value`, in passing. Refuses a reference that this cluster lacks. */
  seal<T>(value: T): Promise<T>;
  /** Masks the secrets seen so far, and whatever looks like a private key or a k3s token. */
  redact(text: string): string;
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
  /** Those that were used other than in passing, and so may turn up in any result. */
  private readonly used = new Set<SecretRef>();
  private readonly limit = pLimit(STORE_CALLS_AT_ONCE);
  /** What each prune under way must spare. Its listing may be too old to show a secret that was just kept. */
  private readonly spared = new Set<Set<SecretRef>>();
  private readonly deletions = new Map<SecretRef, Promise<void>>();

  constructor(
    private readonly store: SecretStore,
    private readonly cluster: string,
  ) {}

  readonly inPassing: SecretAccess = {
    keep: (value) => this.put(value),
    nameOf: (value) => this.name(value),
    reveal: async (value) =>
      replaceReferences(value, await resolveAll(referencesIn(value), (reference) => this.cached(reference))),
    redactResult: (result, input) => redactData(result, input, [...this.forms.values()].flat()),
  };

  async keep(value: string): Promise<SecretRef> {
    return this.using(await this.put(value));
  }

  async nameOf(value: string): Promise<SecretRef> {
    return this.using(await this.name(value));
  }

  reveal<T>(value: T): Promise<T> {
    return this.inPassing.reveal(this.using(value));
  }

  private using<T>(value: T): T {
    for (const reference of referencesIn(value)) this.used.add(reference);
    return value;
  }

  private async name(value: string): Promise<SecretRef> {
    const hash = createHmac('sha256', await this.store.namingKey()).update(`${this.cluster}\0${value}`);
    const reference = PREFIX + hash.digest('hex').slice(0, 32);
    this.remember(reference, value);
    return reference;
  }

  private async put(value: string): Promise<SecretRef> {
    const reference = await this.name(value);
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
    return replaceMarks(value, await resolveAll([...secrets], (secret) => this.put(secret)));
  }

  redact(text: string): string {
    return redactText(text, [...this.forms.values()].flat());
  }

  redactResult<T>(result: T, input: unknown): T {
    const forms = [...new Set([...this.used, ...referencesIn(input)])].flatMap((it) => this.forms.get(it) ?? []);
    return redactData(result, input, forms);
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
    this.used.delete(reference);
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
