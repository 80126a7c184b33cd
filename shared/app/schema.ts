import * as z from 'zod';
import { lazily } from '../document/kind';
import { either, list, map, object, optional } from '../document/structures';
import { boolean, duration, oneOf, parsed, Refusal, report } from '../document/values';
import { isRecord } from '../json';
import { parseIp } from '../network';
import { containerInputs, identityShape, words } from './container-schema';
import { nodeAffinitySchema, podAffinitySchema, tolerationSchema } from './placement-schema';
import { type AppSpec, CONTAINER_INPUTS, DEFAULTS, type PodInputs } from './spec';
import { annotations, count, countOrPercent, following, labelName, labels, objectName, rule } from './values';

function podShape(): { [Key in keyof PodInputs]-?: z.ZodType<PodInputs[Key]> } {
  const wordsByContainer = either(isRecord, map(words()), words());
  const podAffinity = podAffinitySchema();
  const isAddress = rule((address) => parseIp(address) === address, 'an IP address in its usual form');
  return {
    name: optional(
      following(labelName),
      "The name of all its objects. Required in `apps`; in a document of its own, that document's name by default.",
    ),
    namespace: following(labelName).describe('Where its objects go.'),
    create_namespace: optional(boolean(), 'Create the namespace if it is missing. It is never deleted.', false),
    args: optional(wordsByContainer, 'Arguments: a list, or lists by container.'),
    command: optional(wordsByContainer, "In place of the image's entry point: a list, or lists by container."),
    replicas: optional(count(), 'How many pods run, unless an autoscaler decides.', DEFAULTS.replicas),
    strategy: optional(oneOf(['RollingUpdate', 'Recreate']), 'How pods are replaced.', DEFAULTS.strategy),
    max_surge: optional(countOrPercent(), 'Extra pods during a rolling update.', DEFAULTS.max_surge),
    max_unavailable: optional(countOrPercent(), 'Pods that a rolling update may lack.', DEFAULTS.max_unavailable),
    min_ready_seconds: optional(count(), 'How long a new pod must stay ready. 0, or 2 with no readiness probe.'),
    rollout_timeout: optional(duration({ zero: false }), 'How long a rollout may take.', DEFAULTS.rollout_timeout),
    image_pull_policy: optional(
      oneOf(['IfNotPresent', 'Always', 'Never']),
      'For every container.',
      DEFAULTS.image_pull_policy,
    ),
    image_pull_secrets: optional(list(following(objectName)), 'Secrets with registry credentials.', []),
    annotations: optional(annotations(), 'Annotations of the pods.', {}),
    service_account_annotations: optional(annotations(), 'Annotations of the ServiceAccount.', {}),
    inject_linkerd: optional(boolean(), 'Annotate the pods for the Linkerd proxy.', false),
    host_aliases: optional(
      map(list(following(objectName)), { checkKey: isAddress }),
      "Names for the pods' /etc/hosts, by IP address.",
      {},
    ),
    node_selector: optional(labels(), 'Labels that a node must have.', {}),
    node_affinity: optional(nodeAffinitySchema(), 'The nodes to run on.'),
    pod_affinity: optional(podAffinity, 'Pods to run near.'),
    pod_anti_affinity: optional(podAffinity, 'Pods to keep away from.'),
    tolerations: optional(list(tolerationSchema()), 'Taints that the pods put up with.', []),
    pod_security_context: optional(
      object({
        ...identityShape(),
        fs_group: optional(count(), 'The group that owns mounted volumes.'),
        seccomp_profile: optional(
          object({ type: oneOf(['RuntimeDefault', 'Unconfined']).describe('The profile.') }),
          'The system calls that are allowed.',
        ),
      }),
      'For every container.',
    ),
    hpa: optional(
      object({
        enabled: optional(
          either((value) => value !== 'true', boolean(), z.literal('true')),
          'Only `true` without quotes turns it on, as in the module.',
          false,
        ),
        target_cpu: optional(count(1), 'Percent of the CPU request. 80 if neither target is given.'),
        target_memory: optional(count(1), 'Percent of the memory request.'),
        min_replicas: optional(count(1), 'The fewest pods.', DEFAULTS.min_replicas),
        max_replicas: optional(count(1), 'The most pods.', DEFAULTS.max_replicas),
      }),
      'The horizontal pod autoscaler.',
    ),
    disruption_budget: optional(
      object({
        min_available: optional(countOrPercent(), 'Pods that a drain must leave running.'),
        max_unavailable: optional(countOrPercent(), 'Or pods that it may take at once.'),
      }),
      'A PodDisruptionBudget.',
    ),
  };
}

const isEmptyMap = (value: unknown): boolean => isRecord(value) && Object.keys(value).length === 0;

/** Says so when an input is keyed by container though `image` is not, rather than what its keys fail to be. */
function ofOneContainer(schema: z.ZodType): z.ZodType {
  const fits = (value: unknown): boolean => schema.safeParse(value, { jitless: true }).success;
  return z.preprocess((value, context) => {
    if (!isRecord(value) || fits(value)) return value;
    const remedy = "Leave out the container's name, or key image by container too";
    for (const [key, item] of Object.entries(value)) {
      if (!isEmptyMap(item) && fits(item))
        report(context, new Refusal('names a container, but image does not', remedy, [key]));
    }
    return value;
  }, schema);
}

/** Whatever else is wrong below a key that names no container only follows from that. */
function checkContainerKeys(spec: Record<string, unknown>, context: z.core.ParsePayload): void {
  const containers = Object.keys(spec.image ?? {});
  const remedy = `As image is keyed by container, this input must be too. The containers are: ${containers.join(', ')}`;
  for (const input of CONTAINER_INPUTS) {
    for (const key of isRecord(spec[input]) ? Object.keys(spec[input]) : []) {
      if (containers.includes(key)) continue;
      const others = context.issues.filter(({ path = [] }) => path[0] !== input || path[1] !== key);
      context.issues.splice(0, Infinity, ...others);
      report(context, new Refusal('is not a container', remedy, [input, key]));
    }
  }
}

/** As in the module, the type of `image` decides the form of the inputs that belong to a container. */
export const appSpecSchema = lazily((): z.ZodType<AppSpec> => {
  const image = parsed((value) => (/^\S+$/.test(value) ? value : undefined), 'an image');
  const [pod, inputs] = [podShape(), Object.entries(containerInputs())];
  const shapeWith = (wrap: (schema: z.ZodType) => z.ZodType): z.ZodRawShape =>
    Object.fromEntries(
      inputs.map(([key, [schema, about, fallback]]) => [key, optional(wrap(schema), about, fallback)]),
    );

  const single = object(
    {
      image: image.describe("The image of its one container, which has the app's name."),
      ...pod,
      ...shapeWith(ofOneContainer),
    },
    { blankIsAbsent: true },
  );
  const multiple = object(
    {
      image: map(image, { checkKey: labelName }).describe(
        'Images by container. Inputs of a container are then keyed by it.',
      ),
      ...pod,
      ...shapeWith(map),
    },
    { blankIsAbsent: true },
  ).check(z.superRefine(checkContainerKeys, { when: ({ value }) => isRecord(value) }));
  return either((spec) => !isRecord(spec) || !isRecord(spec.image), single, multiple) as z.ZodType<AppSpec>;
});
