import type { Cluster, Problem } from '../../shared/api';
import { type InputOptions, usageError } from '../input/documents';
import { identityOf, type Loaded, loadDocuments, located, refuseInvalid } from '../input/load';
import { isProblem, Service } from '../service/service';
import { namedTarget, type Target } from './start';

/**
 * What the arguments name: the documents of `-f`, the one of them that is called `name`, or with no `-f` the cluster
 * as it is stored. Files are checked before the service is reached.
 */
export async function openTargets(
  options: InputOptions & { replace?: string },
  name?: string,
): Promise<{ service: Service; targets: Target[] }> {
  if (!options.file) {
    if (name === undefined) throw usageError('nothing is named', "give a cluster's name or -f FILE");
    return { service: await Service.connect(), targets: [namedTarget(name)] };
  }
  const all = await loadDocuments(options, { offline: false });
  const wanted = all.filter(
    ({ document }) => name === undefined || [document.name, identityOf(document)].includes(name),
  );
  if (wanted.length === 0) throw usageError(options.file.join(', '), `no document is named ${name}`);
  if (options.replace !== undefined && (wanted.length > 1 || wanted[0]?.document.kind === 'app'))
    throw usageError('--replace', "takes one document, a cluster's");
  const service = await Service.connect();
  return { service, targets: await Promise.all(wanted.map((loaded) => targetOf(service, loaded))) };
}

async function targetOf(service: Service, loaded: Loaded): Promise<Target> {
  const [{ kind }, name] = [loaded.document, identityOf(loaded.document)];
  if (kind === 'app' && !name.includes('/'))
    throw usageError('--name', `must name the cluster too, as CLUSTER/${name}`);
  const target = { ...namedTarget(name), document: loaded.raw, refuse: (problem: Problem) => refuse(loaded, problem) };
  if (!loaded.bare) return target;

  const stored = await service.json<Cluster>({ path: target.path }).catch((error: unknown) => {
    if (isProblem(error, 404)) return undefined;
    throw error;
  });
  if (!stored) return target;
  if (kind !== 'app' && stored.kind !== kind)
    throw usageError('--kind', `${name} is of the kind ${stored.kind}, not ${kind}`);
  return { ...target, document: { ...stored.document, ...(loaded.raw as object) }, ifMatch: stored.etag };
}

function refuse(loaded: Loaded, { errors = [] }: Problem): void {
  const failures = errors.map(({ code, subject, detail, pointer = '' }) => ({
    code,
    subject,
    cause: detail.startsWith(`${subject}: `) ? detail.slice(subject.length + 2) : detail,
    path: pointer
      .split('/')
      .slice(1)
      .map((step) => step.replaceAll('~1', '/').replaceAll('~0', '~')),
  }));
  refuseInvalid(located(loaded, failures));
}
