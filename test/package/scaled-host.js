// node scaled-host.js APP DATABASE: hosts an app, and runs its activities by turns in two other processes.
import { fork } from 'node:child_process';
import dns from 'node:dns';
import embedded from '../../dist/cli/host.js';

// The only name that it looks up is that of the simulated key vault.
const { lookup } = dns;
dns.lookup = (_name, ...rest) => lookup('127.0.0.1', ...rest);

const [folder, database] = process.argv.slice(2);
const app = await embedded.loadApp(folder);
process.on('disconnect', () => process.exit());

if (database) await coordinate();
else work();

function work() {
  process.on('message', ({ id, call }) => {
    embedded
      .runActivity(app, call, () => {})
      .then(
        (result) => process.send({ id, result }),
        ({ message }) => process.send({ id, error: message }),
      );
  });
  process.send({});
}

async function coordinate() {
  const answers = new Map();
  const ran = [0, 0];
  const started = ran.map(() => fork(import.meta.filename, [folder]));
  const workers = await Promise.all(started.map((it) => new Promise((ready) => it.once('message', () => ready(it)))));
  for (const worker of workers) worker.on('message', (answer) => answers.get(answer.id)(answer));

  const activity = (call) =>
    new Promise((resolve, reject) => {
      const id = answers.size;
      answers.set(id, ({ result, error }) => (error === undefined ? resolve(result) : reject(new Error(error))));
      ran[id % 2]++;
      workers[id % 2].send({ id, call });
    });
  const { url } = await embedded.startHost({ app, database, timers: false, interceptor: { activity } });
  const functions = [...app.functions.values()].map(({ name, trigger }) => ({ name, trigger }));
  process.on('message', () => process.send(ran));
  process.send({ url, functions });
}
