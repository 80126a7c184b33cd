import type * as z from 'zod';
import { type Envelope, envelope } from '../document/envelope';
import { type Kind, lazily } from '../document/kind';
import { object, optional } from '../document/structures';
import { Refusal, secret } from '../document/values';
import { toFailure } from '../errors';
import { readKubeconfig } from '../kubernetes/kubeconfig';
import { listOf } from '../workloads/objects';

export type ExternalDocument = Envelope<'external', unknown, { kubeconfig: string }>;

function kubeconfigFault(text: string): Refusal | undefined {
  try {
    readKubeconfig(text);
    return undefined;
  } catch (error) {
    const { cause, remedy } = toFailure(error, 'kubeconfig');
    return new Refusal(cause, remedy);
  }
}

const schema = lazily((): z.ZodType<ExternalDocument> =>
  envelope('external', {
    spec: optional(object({}), 'This kind needs none.'),
    provider: object({
      kubeconfig: secret(kubeconfigFault).describe(
        'A kubeconfig with a token or a client certificate embedded. Its current context is used.',
      ),
    }),
  }),
);

export const external: Kind<ExternalDocument> = {
  get schema() {
    return schema();
  },
  check: () => [],
  warnings: () => [],
  render: () => listOf([]),
  example: (name) => `kind: external
name: ${JSON.stringify(name)}
provider:
  # Make it with: kubectl config view --minify --flatten
  kubeconfig: { file: ./kubeconfig }

apps:
  - name: web
    namespace: default
    image: nginx:1.29
    ports:
      "80": { protocol: TCP }
`,
};
