import type { SecretRef } from '../../shared/secrets';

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
  /** Deletes every secret but those in `keep` and those last stored after `storedBefore`. */
  prune(keep: SecretRef[], storedBefore: Date): Promise<void>;
}
