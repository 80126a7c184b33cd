import type * as z from 'zod';
import type { Failure, Path } from '../errors';

/** The pure half of a kind of document. */
export interface Kind<Document> {
  /** A getter: a command builds only the schema that it needs. */
  readonly schema: z.ZodType<Document>;
  /** A quick look at the raw document, for limits that would make a full parse slow. */
  checkLimits?(raw: Record<string, unknown>): Failure[];
  /**
   * Rules that span several inputs. It also runs when the schema refused a part, on what is left. `dropped` holds the
   * paths that were taken out, so that a rule can keep quiet where it would only be guessing.
   */
  check(document: Document, dropped: Path[]): Failure[];
  warnings(document: Document): string[];
  /** What would be sent, with secrets masked. */
  render(document: Document): unknown;
  /** YAML to start from. */
  example(name: string): string;
}

export function lazily<T>(build: () => T): () => T {
  let value: T | undefined;
  return () => (value ??= build());
}
