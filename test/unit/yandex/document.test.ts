import { readFileSync } from 'node:fs';
import { parse } from 'yaml';
import { jsonSchemaOf } from '../../../shared/document/json-schema';
import { parseDocument } from '../../../shared/document/parse';
import { secretSources } from '../../../shared/document/sources';
import { kindOf, kinds } from '../../../shared/kinds';
import { errorsIn } from '../document/documents';

const zone = (letter: string) => ({ zone: `ru-central1-${letter}`, subnet_id: `subnet-${letter}` });
const regional = { master_locations: [...'abd'].map(zone) };
const group = (main: object) => ({ node_groups: { main } });
const windows = (...list: object[]) => ({
  master_maintenance_windows: list.map((window) => ({ start_time: '03:00', duration: '2h', ...window })),
});
const documentOf = (spec: object = {}, rest: object = {}) => ({
  kind: 'yandex',
  name: 'prod',
  provider: { iam_token: 't1.token' },
  spec: { folder_id: 'f', network_id: 'n', master_locations: [zone('a')], service_account_name: 'manager', ...spec },
  ...rest,
});

function requestsOf(raw: unknown): Record<string, any> {
  const { document } = parseDocument(raw, { offline: true });
  const { requests } = kindOf(document).render(document) as any;
  return Object.fromEntries(requests.map(({ resource, body }: any) => [resource, body]));
}

test.each<[object, string]>([
  [{ service_account_name: null }, 'spec.service_account_name: is required, unless service_account_id'],
  [{ service_account_name: 'K8s' }, 'spec.service_account_name: "K8s" is not a valid name'],
  [{ master_locations: [zone('a'), zone('b')] }, 'spec.master_locations: has 2 locations'],
  [{ master_locations: [] }, 'spec.master_locations: has 0 locations'],
  [{ master_version: 1.3 }, 'spec.master_version: was read as a number'],
  [{ master_version: '1.32.1' }, 'is not a minor version'],
  [{ release_channel: 'STABEL' }, 'Did you mean STABLE?'],
  [{ release_channel: 'RAPID', master_auto_upgrade: false }, 'spec.master_auto_upgrade: cannot be false'],
  [{ release_channel: 'RAPID', ...group({ auto_upgrade: 'false' }) }, 'main.auto_upgrade: cannot be false'],
  [{ network_policy_provider: 'CILIUM' }, 'Use one of CALICO'],
  [{ node_ipv4_cidr_mask_size: 23 }, 'must be from 24 to 28'],
  [{ cluster_ipv4_range: 'fc00::/96' }, 'must be an IPv4 range'],
  [{ cluster_ipv4_range: '10.0.0.0/26' }, 'is smaller than the /24 of one node'],
  [{ cluster_ipv4_range: '10.0.0.0/8', service_ipv4_range: '10.1.0.0/16' }, 'overlaps cluster_ipv4_range'],
  [{ description: 'x'.repeat(257) }, 'is longer than 256'],
  [{ labels: { Team: 'a' } }, 'spec.labels.Team: is not a valid key'],
  [{ labels: { team: 'a.b' } }, '"a.b" is not a valid value'],
  [{ labels: { 'garboard-cluster': 'a' } }, "is Garboard's own mark"],
  [{ labels: Object.fromEntries(Array.from({ length: 64 }, (_, i) => [`k${i}`, ''])) }, 'has more than 63 labels'],
  [windows({ duration: '30m' }), 'is not a duration from 1h to 24h'],
  [windows({ start_time: '24:00' }), 'is not a time of day'],
  [windows({ day: 'mon' }), 'is not a day'],
  [windows({ day: 'monday' }, { day: 'Monday' }), 'has two windows on monday'],
  [windows({ day: 'monday' }, {}), 'has a daily window beside others'],
  [{ node_groups_default_ssh_keys: { a: ['~/.ssh/id.pub'] } }, 'is not an SSH public key'],
  [{ node_groups_default_ssh_keys: { a: ['-----BEGIN OPENSSH PRIVATE KEY-----'] } }, 'is a private key'],
  [{ node_groups: { my_group: {} } }, 'spec.node_groups.my_group: is not a valid name'],
  [{ ...regional, ...group({ auto_scale: { min: 1, max: 2 } }) }, 'works in one zone only'],
  [{ ...group({}), node_groups_default_locations: [zone('a'), { ...zone('a'), subnet_id: 'x' }] }, '2 subnets for 1'],
  [group({ auto_scale: { min: 3, max: 2 } }), 'auto_scale.min: is above max'],
  [group({ auto_scale: { min: 1, max: 2, initial: 3 } }), 'auto_scale.initial: is outside min and max'],
  [group({ auto_scale: { min: 1, max: 2 }, fixed_scale: { size: 1 } }), 'cannot be given beside fixed_scale'],
  [group({ max_expansion: 0 }), 'no node could ever be updated'],
  [group({ boot_disk_size: 30 }), 'from 64 to 4096'],
  [group({ memory: '8GB' }), 'must be a number of GB'],
  [group({ node_taints: ['a=b'] }), 'is not in the form key=value:Effect'],
  [group({ corse: 2 }), 'Did you mean cores?'],
  [{ master_version: '1.9', ...group({ version: '1.10' }) }, 'is newer than master_version'],
])('%j is refused offline', (spec, message) => {
  expect(errorsIn(documentOf(spec))).toEqual([expect.stringContaining(message)]);
});

test.each<[object, string]>([
  [{}, 'needs either service_account_key or iam_token'],
  [{ service_account_key: 'key.json' }, '{ file: key.json }'],
  [{ service_account_key: '{"access_key":{},"secret":"hunter2"}' }, 'is not the JSON of'],
  [{ iam_token: 'y0_hunter2' }, 'is an OAuth token'],
  [{ iam_token: 'Bearer hunter2' }, 'has characters that no IAM token has'],
  [{ iam_token: 't1.a', endpoint: 'elsewhere' }, 'provider.endpoint'],
])('the provider %j is refused, and not echoed', (provider, message) => {
  const errors = errorsIn(documentOf({}, { provider }));
  expect(errors).toEqual([expect.stringContaining(message)]);
  expect(errors[0]).not.toContain('hunter2');
});

test('all errors come at once, and a name that Yandex cannot take needs spec.name', () => {
  expect(errorsIn(documentOf({ labels: { A: 'a' }, master_locations: [], ...group({ cores: 0 }) }))).toHaveLength(3);
  expect(errorsIn(documentOf({}, { name: '1st' }))).toEqual([expect.stringContaining('spec.name: is required')]);
  expect(errorsIn(documentOf({ name: 'first' }, { name: '1st' }))).toEqual([]);
});

test('inputs that have no effect are flagged', () => {
  const ignored = {
    master_region: 'ru-central1',
    service_account_id: 'a',
    node_service_account_id: 'b',
    node_service_account_name: 'nodes',
    node_groups_locations: { mian: [zone('b')] },
  };
  expect(parseDocument(documentOf({ ...ignored, ...group({}) })).warnings).toEqual([
    expect.stringContaining('spec.master_region: is ignored'),
    expect.stringContaining('spec.service_account_name: is ignored'),
    expect.stringContaining('spec.node_service_account_name: is ignored'),
    expect.stringMatching(/node_groups_locations.mian: is ignored.*Did you mean main/),
  ]);
});

test.each<[object, string[], string]>([
  [{}, ['manager'], '(id of manager)'],
  [{ node_service_account_name: 'manager' }, ['manager'], '(id of manager)'],
  [{ node_service_account_name: 'nodes' }, ['manager', 'nodes'], '(id of nodes)'],
  [{ node_service_account_id: 'b' }, ['manager'], 'b'],
  [{ service_account_id: 'a' }, [], 'a'],
  [{ service_account_id: 'a', node_service_account_name: 'manager' }, [], 'a'],
  [{ service_account_id: 'a', node_service_account_name: 'nodes' }, ['nodes'], '(id of nodes)'],
])('with %j, the accounts %j are made and the nodes run as %s', (spec, made, nodeAccount) => {
  const requests = requestsOf(documentOf(spec));
  expect(Object.keys(requests).flatMap((resource) => /^service account (.*)/.exec(resource)?.[1] ?? [])).toEqual(made);
  expect(requests['cluster prod'].nodeServiceAccountId).toBe(nodeAccount);
});

test("a bare group takes the module's defaults and the master's locations", () => {
  const requests = requestsOf(documentOf({ ...regional, node_groups: { constructor: null } }));
  expect(requests['cluster prod']).toMatchObject({
    releaseChannel: 'STABLE',
    masterSpec: { externalV4AddressSpec: {} },
  });
  expect(requests['node group constructor']).toMatchObject({
    scalePolicy: { fixedScale: { size: 1 } },
    nodeTemplate: { networkInterfaceSpecs: [{ subnetIds: ['subnet-a', 'subnet-b', 'subnet-d'] }] },
  });
});

test('SSH keys come from files as people save them, a line for each', () => {
  const file = '# team\r\nssh-ed25519 AAAA one\r\n\r\nssh-rsa BBBB two\r\n';
  const requests = requestsOf(documentOf({ ...group({}), node_groups_default_ssh_keys: { ops: [file] } }));
  expect(requests['node group main'].nodeTemplate.metadata).toEqual({
    'ssh-keys': 'ops:ssh-ed25519 AAAA one\nops:ssh-rsa BBBB two',
  });
  expect(secretSources(documentOf({ node_groups_default_ssh_keys: { ops: [{ file: 'id.pub' }] } }))).toHaveLength(1);
});

test('what was parsed parses again to the same, so that a stored document can be sent back', () => {
  const spec = {
    ...windows({ start_time: '7:00', duration: '90m' }),
    ...group({ memory: 1.5, node_taints: ['a=:NoExecute'] }),
  };
  const { document } = parseDocument(documentOf(spec, { provider: null }), { offline: true });
  expect(parseDocument(document, { offline: true }).document).toEqual(document);
});

test('the examples render, and the JSON Schema lists choices', () => {
  const { provider, ...example } = parse(readFileSync('examples/yandex.yaml', 'utf8'));
  for (const raw of [example, parse(kinds.yandex.example('no'))])
    expect(requestsOf(raw)).toHaveProperty('node group general');
  expect(jsonSchemaOf('yandex')).toMatchObject({
    properties: { spec: { properties: { release_channel: { enum: expect.arrayContaining(['RAPID']) } } } },
  });
});
