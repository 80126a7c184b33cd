import type * as z from 'zod';
import { documentShape } from '../document/envelope';
import { type Kind, lazily } from '../document/kind';
import { object, optional, shapeOf } from '../document/structures';
import { maskSecrets } from '../secrets';
import { listOf } from '../workloads/objects';
import { appWarnings, checkApp } from './check';
import { objectsOf } from './objects';
import { appSpecSchema } from './schema';
import { type AppDocument, appOf } from './spec';
import { following, labelName } from './values';

const schema = lazily((): z.ZodType<AppDocument> => {
  const { $schema, kind, name, adopt } = documentShape('app');
  const spec = appSpecSchema().describe('The app.');
  const shape = {
    $schema,
    kind,
    name: name.describe('Its name among the apps of its cluster: a DNS label.'),
    cluster: optional(following(labelName), 'The cluster that it runs on. `validate` and `render` need none.'),
    spec,
    adopt,
  };
  const refused = Object.fromEntries(Object.keys(shapeOf(spec)).map((key) => [key, 'Move it under spec']));
  return object(shape, { refused }).transform(({ $schema: _ignored, ...document }) => document);
});

export const app: Kind<AppDocument> = {
  get schema() {
    return schema();
  },
  // With a part taken out, the rules would blame the defaults that stand in for it.
  check: (document, dropped) =>
    checkApp(appOf(document), ['spec']).filter(({ path = [] }) => !dropped.some((it) => sharesInput(it, path))),
  warnings: (document) => appWarnings(appOf(document), ['spec']),
  render: (document) => maskSecrets(listOf(objectsOf(appOf(document)))),
  example: (name) => `kind: app
name: ${JSON.stringify(name)}
# A cluster that Garboard knows: garboard get lists them.
cluster: prod
spec:
  namespace: default
  image: nginx:1.29
  replicas: 2
  ports:
    "80":
      protocol: TCP
      # ingress: { www.example.com: / }
  readiness_probes:
    http_get: { path: /, port: 80 }
`,
};

function sharesInput(a: (string | number)[], b: (string | number)[]): boolean {
  return String(a[1]).split('_')[0] === String(b[1]).split('_')[0];
}
