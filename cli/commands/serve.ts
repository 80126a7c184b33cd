import { type Command, InvalidArgumentError } from 'commander';
import { GarboardError } from '../../shared/errors';
import { exit } from '../exit';
import { type OutputOptions, printResult } from '../output/result';
import { hint } from '../output/terminal';
import { homeFolder } from '../service/home';
import { localEndpoint } from '../service/local';

export function define(command: Command): void {
  command
    .description('run the service on loopback, with its state in GARBOARD_HOME')
    .option('--port <port>', 'the port; 0 takes a free one', parsePort, 7071)
    .action(serve);
}

function parsePort(text: string): number {
  if (!/^\d+$/.test(text) || Number(text) > 65_535) throw new InvalidArgumentError('It must be from 0 to 65535.');
  return Number(text);
}

async function serve(options: OutputOptions & { port: number }): Promise<never> {
  const given = process.env.GARBOARD_API_KEY?.trim() || undefined;
  const { url, key, ours } = await localEndpoint({ port: options.port, key: given });
  if (!ours) {
    const remedy = 'Use that one, or end it first.';
    throw new GarboardError({
      code: 'home-in-use',
      subject: homeFolder(),
      cause: `already has a host, at ${url}`,
      remedy,
    });
  }
  await printResult({ url, key: given ? undefined : key }, options, () => [
    `GARBOARD_URL=${url}`,
    ...(given ? [] : [`GARBOARD_API_KEY=${key}`]),
  ]);
  hint(`The status page is at ${url}/api/ui`);
  hint(`Serving ${homeFolder()}. Ctrl-C pauses the operations until the next start.`);
  // Being told to stop is how a service ends well.
  await new Promise((stop) => {
    for (const signal of ['SIGINT', 'SIGTERM']) process.removeAllListeners(signal).once(signal, stop);
  });
  return exit(0);
}
