// What the HTTP API returns. These schemas yield both the types and the OpenAPI document.
import * as z from 'zod';

const time = z.iso.datetime();

export const problemSchema = z.object({
  type: z.string().describe('`urn:garboard:problem:` and a stable code.'),
  title: z.string(),
  status: z.int(),
  detail: z.string().describe('The whole message: subject, cause and what to do.'),
  errors: z
    .array(z.object({ code: z.string(), subject: z.string(), detail: z.string(), pointer: z.string().optional() }))
    .optional()
    .describe('Each of several causes. `pointer` is a JSON Pointer into the document.'),
  operation: z.string().optional().describe('With 409, the URL of the operation that is in the way.'),
});
export type Problem = z.infer<typeof problemSchema>;

export const changeSchema = z.object({
  action: z.enum(['create', 'update', 'replace', 'delete', 'adopt', 'restore']),
  resource: z.string().describe('What it is: `cluster`, `server`, `agent`, `vm`, `pool`, `app` and so on.'),
  name: z.string(),
  fields: z.array(z.object({ path: z.string(), from: z.unknown().optional(), to: z.unknown().optional() })).optional(),
  effects: z.array(z.string()).optional().describe('What it entails: a restart, a drain, volumes that go.'),
  needsApproval: z.boolean().optional(),
});
export type Change = z.infer<typeof changeSchema>;
export type FieldChange = NonNullable<Change['fields']>[number];

export const planSchema = z.object({
  changes: z.array(changeSchema),
  notes: z.array(z.string()),
  needsApproval: z.boolean(),
  digest: z.string().describe('Pass it as `?approve=` to allow the changes that need approval.'),
});
export type Plan = z.infer<typeof planSchema>;

export const actionSchema = z.enum(['apply', 'destroy', 'forget', 'snapshot', 'list-snapshots', 'restore', 'rotate']);
export type Action = z.infer<typeof actionSchema>;

export const operationSchema = z.object({
  id: z.string().describe("The cluster's name, a dot and a random part."),
  cluster: z.string(),
  app: z.string().optional(),
  action: actionSchema,
  planOnly: z.boolean(),
  status: z.enum(['running', 'succeeded', 'failed', 'cancelled', 'interrupted']),
  key: z.string().describe('The name of the API key that started it.'),
  startedAt: time,
  endedAt: time.optional(),
  plan: planSchema.optional().describe('Once it has ended: what it did, would do, or needs approval for.'),
  result: z.unknown().optional(),
  problem: problemSchema.optional(),
});
export type Operation = z.infer<typeof operationSchema>;

export const eventSchema = z.object({
  seq: z.int(),
  time,
  subject: z.string().describe('A node, VM, pool or app, or the cluster itself.'),
  step: z.string(),
  state: z.enum(['started', 'waiting', 'done', 'failed', 'warning']),
  message: z.string().optional(),
});
export type OperationEvent = z.infer<typeof eventSchema>;

export const eventPageSchema = z.object({
  events: z.array(eventSchema),
  next: z.int().describe('Pass it as `?after=` to get what follows.'),
  status: operationSchema.shape.status.describe('Once it is not `running`, no further event follows.'),
});
export type EventPage = z.infer<typeof eventPageSchema>;

const appStatusSchema = z.object({
  name: z.string(),
  namespace: z.string(),
  phase: z.enum(['deploying', 'ready', 'failed']).describe('Of its last deploy.'),
  ready: z.int().optional().describe('Pods that were ready at `checkedAt`.'),
  replicas: z.int().optional(),
  revision: z.int().optional(),
  checkedAt: time.optional().describe('Its last deploy, or the last drift check of its cluster.'),
  urls: z.array(z.string()),
  standalone: z.boolean().describe("It has a document of its own, and is not in the cluster's `apps`."),
});
export type AppStatus = z.infer<typeof appStatusSchema>;

const appOutputsSchema = z.object({
  dns_name: z.string().optional().describe("Its Service's name inside the cluster."),
  ports: z.array(z.object({ port: z.int(), protocol: z.string() })),
  urls: z.array(z.string()),
  revision: z.int().optional(),
  ready_replicas: z.int().optional(),
});
export type AppOutputs = z.infer<typeof appOutputsSchema>;

export const appViewSchema = z.object({
  name: z.string(),
  cluster: z.string(),
  etag: z.string().describe('Follows the document. Send it as `If-Match`.'),
  document: z.record(z.string(), z.unknown()),
  status: appStatusSchema,
  outputs: appOutputsSchema,
});
export type AppView = z.infer<typeof appViewSchema>;

export const clusterStatusSchema = z.object({
  phase: z.enum(['creating', 'changing', 'ready', 'failed', 'destroying']),
  version: z.string().optional(),
  nodes: z.array(z.object({ name: z.string(), role: z.string(), address: z.string().optional() })).optional(),
  apps: z.array(appStatusSchema).optional(),
  certificatesExpireAt: time.optional(),
  drift: z.object({ checkedAt: time, changes: z.array(z.string()), error: z.string().optional() }).optional(),
});
export type ClusterStatus = z.infer<typeof clusterStatusSchema>;

export const clusterSchema = z.object({
  name: z.string(),
  kind: z.string(),
  etag: z.string().describe('Follows the document. Send it as `If-Match`.'),
  document: z.record(z.string(), z.unknown()).describe('Secrets are references, which can be sent back.'),
  status: clusterStatusSchema,
  outputs: z.record(z.string(), z.unknown()).describe('Those that are not secret.'),
  runningOperations: z.array(z.string()),
});
export type Cluster = z.infer<typeof clusterSchema>;

export const clusterListSchema = z.object({ clusters: z.array(clusterSchema.omit({ document: true, outputs: true })) });
export type ClusterList = z.infer<typeof clusterListSchema>;

export const operationListSchema = z.object({ operations: z.array(operationSchema).describe('Newest first.') });
export type OperationList = z.infer<typeof operationListSchema>;

export const snapshotSchema = z.object({
  name: z.string(),
  node: z.string(),
  location: z.string(),
  size: z.number(),
  createdAt: z.string(),
});
export type Snapshot = z.infer<typeof snapshotSchema>;

export const snapshotListSchema = z.object({ snapshots: z.array(snapshotSchema).describe('Oldest first.') });
