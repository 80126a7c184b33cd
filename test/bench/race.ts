// Garboard, the module and the floor, each on hosts of its own.
import { type Lab, startLab } from '../lab';
import { BENCH_PEER_INSTALLER, type Contender, contenders } from './contenders';
import { delayHosts } from './delay';
import { labelsOf, type Nodes, nodesOf } from './documents';
import { type Benchmark, median, type Options, seconds } from './figures';
import { observe } from './observer';

interface Course {
  size: number;
  padded?: boolean;
  roundTripMs?: number;
}

type Work = 'create' | 'noop' | 'relabel';
type Times = Partial<Record<Work, { ready: number; ended: number }>>;

/** One run of the module takes minutes from here on. */
const LARGE = 100;

const finished = new Map<string, Record<string, Times[]>>();
let warm = false;

/** `noop` and `relabel` are done on the clusters of the `create` of that size, so their rows share its runs. */
export function race(work: Work, course: Course, targets?: Benchmark['targets']): Benchmark {
  async function measure(options: Options): Promise<object> {
    const key = JSON.stringify(course);
    if (!finished.has(key)) finished.set(key, await runAll(course, options));
    const figures = Object.entries(finished.get(key)!).flatMap(([contender, runs]) => {
      const times = runs.flatMap((run) => run[work] ?? []);
      if (times.length === 0) return [];
      return [
        [`${contender}_s`, median(times.map(({ ready }) => ready))],
        [`${contender}_runs_s`, times.map(({ ready }) => ready)],
        [`${contender}_exit_s`, median(times.map(({ ended }) => ended))],
      ];
    });
    return Object.fromEntries(figures);
  }
  return { inLab: true, measure, targets };
}

async function runAll(course: Course, { runs, names }: Options): Promise<Record<string, Times[]>> {
  if (!warm) await warmUp();
  const isPlain = !course.padded && !course.roundTripMs;
  const after = (['noop', 'relabel'] as const).filter((work) => isPlain && names.includes(`${work}-${course.size}`));
  const needsFloor = !isPlain || names.includes(`create-${course.size}`);
  const results: Record<string, Times[]> = {};
  // In turns, so that a busy minute of the machine does not fall on one contender.
  for (let run = 0; run < runs; run++) {
    for (const [name, enter] of Object.entries(contenders)) {
      if (name === 'floor' ? !needsFloor : name === 'peer' && run > 0 && course.size >= LARGE) continue;
      const times = await runOne(enter, nodesOf(course.size), course, name === 'floor' ? [] : after);
      console.error(
        `  ${name}: ${Object.entries(times)
          .map(([work, { ready }]) => `${work} ${ready.toFixed(2)} s`)
          .join(', ')}`,
      );
      (results[name] ??= []).push(times);
    }
  }
  return results;
}

/** Brings every program into the page cache. */
async function warmUp(): Promise<void> {
  for (const enter of Object.values(contenders)) await runOne(enter, { servers: ['server-1'], agents: [] }, {}, []);
  warm = true;
}

async function runOne(
  enter: (lab: Lab, nodes: Nodes) => Contender,
  nodes: Nodes,
  { padded, roundTripMs }: Omit<Course, 'size'>,
  after: Work[],
): Promise<Times> {
  const lab = await startLab({ hosts: [...nodes.servers, ...nodes.agents], light: true });
  lab.mirror.set({ padded, installer: BENCH_PEER_INSTALLER });
  const endDelay = roundTripMs ? await delayHosts(lab.hosts, roundTripMs) : undefined;
  const contender = enter(lab, nodes);
  try {
    await Promise.all(lab.hosts.map((host) => host.run('systemctl is-system-running --wait')));
    const times: Times = {};
    for (const work of ['create', ...after] as const) times[work] = await time(lab, contender, work);
    return times;
  } finally {
    await contender.dispose?.();
    await endDelay?.();
    await lab.stop();
  }
}

async function time(lab: Lab, contender: Contender, work: Work): Promise<{ ready: number; ended: number }> {
  const labels = labelsOf(work === 'relabel' ? 2 : 1);
  const command = await contender.prepare(labels);
  const names = lab.hosts.map(({ name }) => name);
  const watching = new AbortController();
  // An unchanged apply leaves nothing to observe but its own end.
  const outcome = () => observe(lab.hosts[0], names, labels, watching.signal);
  const ending = seconds(command);
  const [ready, ended] = await Promise.all([work === 'noop' ? ending : seconds(outcome), ending]).finally(() =>
    watching.abort(),
  );
  return { ready, ended };
}
