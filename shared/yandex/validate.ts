// Rules that span several inputs, and inputs that have no effect.
import { invalidAt, startsWith, suggestName, warningAt } from '../document/findings';
import type { Failure, Path } from '../errors';
import { cidrsOverlap, prefixLength } from '../network';
import { DEPLOY_DEFAULTS, type GroupSpec } from './group-schema';
import { locationsOf } from './group-settings';
import { isResourceName, NAME_RULE } from './inputs';
import type { YandexDocument, YandexSpec } from './schema';
import { isNewer } from './version';

/** A rule that is broken, or else false. */
type Finding = [input: Path, cause: string, remedy: string] | false | undefined | '';

const ALWAYS_UPGRADED = [
  'cannot be false in the RAPID channel',
  'Remove it, or choose another release_channel',
] as const;

export function checkDocument({ name, provider, spec }: YandexDocument, dropped: Path[]): Failure[] {
  const intact = (...inputs: string[]): boolean =>
    !dropped.some((path) => inputs.some((input) => startsWith(path, ['spec', input])));
  const located = intact('master_locations', 'node_groups_locations', 'node_groups_default_locations');
  const groups = Object.entries(spec.node_groups ?? {});
  const masters = spec.master_locations.length;
  const findings: Finding[] = [
    !spec.name &&
      !isResourceName(name) && [['name'], `is required, as Yandex takes no cluster named ${name}`, NAME_RULE],
    intact('service_account_id', 'service_account_name') &&
      !(spec.service_account_id ?? spec.service_account_name) && [
        ['service_account_name'],
        'is required, unless service_account_id is given',
        'Name an account for Garboard to make, or give the id of one that exists',
      ],
    located &&
      ![1, 3].includes(masters) && [
        ['master_locations'],
        `has ${masters} locations`,
        'Give one for a zonal master, or three for a regional one',
      ],
    spec.release_channel === 'RAPID' &&
      spec.master_auto_upgrade === false && [['master_auto_upgrade'], ...ALWAYS_UPGRADED],
    ...checkRanges(spec),
    ...groups.flatMap(([key, group]) => checkGroup(spec, key, group, dropped.length === 0)),
    ...(located ? groups.flatMap(([key, group]) => checkZones(spec, key, group)) : []),
  ];
  const failures = findings.flatMap((finding) =>
    finding ? [invalidAt(['spec', ...finding[0]], finding[1], finding[2])] : [],
  );
  if (provider && Object.keys(provider).length !== 1 && !dropped.some(([key]) => key === 'provider')) {
    failures.push(invalidAt(['provider'], 'needs either service_account_key or iam_token', 'Give one of the two'));
  }
  return failures;
}

export function specWarnings(spec: YandexSpec): string[] {
  const groups = Object.keys(spec.node_groups ?? {});
  const warnings: [Path, unknown, string][] = [
    [['master_region'], spec.master_region, 'is ignored: the zones of master_locations decide the region'],
    [
      ['service_account_name'],
      spec.service_account_id && spec.service_account_name,
      'is ignored, as service_account_id is given',
    ],
    [
      ['node_service_account_name'],
      spec.node_service_account_id && spec.node_service_account_name,
      'is ignored, as node_service_account_id is given',
    ],
    ...Object.keys(spec.node_groups_locations ?? {}).map((key): [Path, unknown, string] => [
      ['node_groups_locations', key],
      !groups.includes(key),
      `is ignored, as there is no such node group. ${suggestName(key, groups)}`,
    ]),
  ];
  return warnings.flatMap(([path, applies, message]) => (applies ? [warningAt(['spec', ...path], message)] : []));
}

function checkRanges({ cluster_ipv4_range: pods, service_ipv4_range: services, ...spec }: YandexSpec): Finding[] {
  const mask = spec.node_ipv4_cidr_mask_size || 24;
  return [
    pods &&
      services &&
      cidrsOverlap(pods, services) && [['service_ipv4_range'], 'overlaps cluster_ipv4_range', 'Give separate ranges'],
    pods &&
      prefixLength(pods) > mask && [
        ['cluster_ipv4_range'],
        `is smaller than the /${mask} of one node`,
        'Give a wider range, such as a /16',
      ],
  ];
}

function checkGroup(spec: YandexSpec, key: string, group: GroupSpec, intact: boolean): Finding[] {
  const at = (...path: string[]): Path => ['node_groups', key, ...path];
  const { min = 0, max = Infinity, initial = min } = group.auto_scale ?? {};
  const { max_expansion, max_unavailable } = { ...DEPLOY_DEFAULTS, ...group };
  return [
    group.fixed_scale &&
      group.auto_scale && [at('auto_scale'), 'cannot be given beside fixed_scale', 'Keep one of the two'],
    min > max
      ? [at('auto_scale', 'min'), `is above max, which is ${max}`, 'Lower min or raise max']
      : (initial < min || initial > max) && [
          at('auto_scale', 'initial'),
          'is outside min and max',
          `Give ${min} to ${max}`,
        ],
    intact &&
      max_expansion + max_unavailable === 0 && [
        at('max_expansion'),
        'is 0 and so is max_unavailable, so no node could ever be updated',
        'Raise one of the two',
      ],
    isNewer(group.version, spec.master_version) && [
      at('version'),
      `is newer than master_version, which is ${spec.master_version}`,
      'Raise master_version too',
    ],
    spec.release_channel === 'RAPID' && group.auto_upgrade === false && [at('auto_upgrade'), ...ALWAYS_UPGRADED],
  ];
}

function checkZones(spec: YandexSpec, key: string, group: GroupSpec): Finding[] {
  const locations = locationsOf(spec, key);
  const zones = new Set(locations.map(({ zone }) => zone));
  const subnets = new Set(locations.map(({ subnet_id }) => subnet_id));
  const remedy = (what: string): string => `Give ${what} in node_groups_locations.${key}`;
  return [
    group.auto_scale &&
      zones.size > 1 && [
        ['node_groups', key, 'auto_scale'],
        `works in one zone only, and the group would run in ${[...zones].join(', ')}`,
        remedy('one location'),
      ],
    subnets.size !== zones.size && [
      ['node_groups', key],
      `would have ${subnets.size} subnets for ${zones.size} zones`,
      remedy('one subnet for each zone'),
    ],
  ];
}
