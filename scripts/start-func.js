// Runs the built app under Microsoft's host, with Azurite as its storage. docs/azure.md describes it.
import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { Command } from 'commander';
import { functionAppFiles } from './function-app.js';
import { fail, requirePrograms } from './programs.js';

const stateFolder = process.env.XDG_STATE_HOME || join(homedir(), '.local/state');
const options = new Command('npm run start:func --')
  .option('--port <port>', 'the port of the API', '7071')
  .option('--folder <folder>', 'where state, secrets and settings are kept', join(stateFolder, 'garboard-func'))
  .parse()
  .opts();
const folder = resolve(process.env.INIT_CWD ?? '', options.folder);
const app = join(folder, 'app');

function copyApp() {
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  rmSync(join(app, 'dist'), { recursive: true, force: true });
  for (const [path, content] of Object.entries(functionAppFiles())) {
    mkdirSync(dirname(join(app, path)), { recursive: true });
    writeFileSync(join(app, path), content);
  }
}

/** Generated once, so that the key lasts and the user's additions stay. */
function localSettings() {
  const file = join(app, 'local.settings.json');
  const Values = {
    FUNCTIONS_WORKER_RUNTIME: 'node',
    AzureWebJobsStorage: 'UseDevelopmentStorage=true',
    GARBOARD_HOME: folder,
    GARBOARD_API_KEY: randomBytes(32).toString('base64url'),
  };
  if (!existsSync(file)) writeFileSync(file, JSON.stringify({ IsEncrypted: false, Values }, null, 2), { mode: 0o600 });
  return JSON.parse(readFileSync(file, 'utf8')).Values;
}

async function startAzurite() {
  const args = ['--location', join(folder, 'azurite'), '--silent', '--skipApiVersionCheck', '--disableTelemetry'];
  const azurite = spawn('azurite', args, { stdio: ['ignore', 'pipe', 'inherit'] });
  process.on('exit', () => azurite.kill());
  const waitingFor = new Set(['Blob', 'Queue', 'Table']);
  for await (const line of createInterface(azurite.stdout)) {
    waitingFor.delete(/(\w+) service is successfully listening/.exec(line)?.[1]);
    if (waitingFor.size === 0) return azurite.stdout.resume();
  }
  fail('Azurite did not start. It needs the ports 10000 to 10002: end any other Azurite.');
}

requirePrograms({
  func: 'Get Azure Functions Core Tools with: npm install --global azure-functions-core-tools@4',
  azurite: 'Get it with: npm install --global azurite',
});
copyApp();
const settings = localSettings();
await startAzurite();

// A variable wins over local.settings.json. Given the CLI's home, this host would prune the CLI's secrets as unused.
const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !(name in settings)));
// The SDK's client would send its calls to the host through http_proxy.
env.no_proxy = [env.no_proxy ?? env.NO_PROXY, '127.0.0.1', 'localhost'].filter(Boolean).join();
const host = spawn('func', ['start', '--port', options.port], { cwd: app, env, stdio: ['inherit', 2, 2] });
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => host.kill(signal));
console.log(`GARBOARD_URL=http://127.0.0.1:${options.port}\nGARBOARD_API_KEY=${settings.GARBOARD_API_KEY}`);
const [code] = await once(host, 'exit');
process.exit(code ?? 0);
