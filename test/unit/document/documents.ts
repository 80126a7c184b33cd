import { parseDocument } from '../../../shared/document/parse';
import { describeFailure, GarboardError } from '../../../shared/errors';
import { sha256 } from '../../../shared/json';
import { resolveCluster } from '../../../shared/k3s/resolve';
import { kinds } from '../../../shared/kinds';
import { replaceMarks } from '../../../shared/secrets';

export const SEEDED = { seed: 20270102, numRuns: 200 };

export const documentOf = (spec = {}) => ({
  kind: 'k3s',
  name: 'prod',
  spec: { servers: { one: { ip: '192.0.2.1' } }, ...spec },
});

export const threeServers = (one = {}, two = {}, three = {}) => ({
  one: { ip: '192.0.2.1', ...one },
  two: { ip: '192.0.2.2', ...two },
  three: { ip: '192.0.2.3', ...three },
});

export const oneAgent = (agent = {}) => ({ agents: { worker: { ip: '192.0.2.20', ...agent } } });

export const manyAgents = (count: number, agent = {}) =>
  Object.fromEntries(
    Array.from({ length: count }, (_, i) => [`agent-${i}`, { ip: `198.18.${i >> 8}.${i & 255}`, ...agent }]),
  );

export const seal = <T>(value: T): T => replaceMarks(value, (secret) => `secret:${sha256(secret).slice(0, 32)}`);

export const parse = (spec = {}) => parseDocument(documentOf(spec));
export const clusterOf = (spec = {}) => resolveCluster(parse(spec).document.spec);
export const rendered = (spec = {}): any[] => (kinds.k3s.render(parse(spec).document) as any).nodes;

/** Each error as the user reads it; none for a valid document. */
export function errorsIn(raw: unknown): string[] {
  try {
    parseDocument(raw);
    return [];
  } catch (error) {
    if (!(error instanceof GarboardError)) throw error;
    expect(error.failure.code).toBe('invalid-document');
    expect(error.failure.parts!.every((part) => Array.isArray(part.path))).toBe(true);
    return error.failure.parts!.map(describeFailure);
  }
}

export function expectRefusal(spec: object, ...messages: (string | RegExp)[]) {
  const matchers = messages.map((text) =>
    typeof text === 'string' ? expect.stringContaining(text) : expect.stringMatching(text),
  );
  expect(errorsIn(documentOf(spec))).toEqual(matchers);
}
