// Deploys infra/azure and then the built app, through the Azure CLI. docs/azure.md describes it.
import { execFileSync, spawnSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { Command } from 'commander';
import { fail, requirePrograms } from './programs.js';

const command = new Command('npm run deploy --')
  .argument('<group>', 'the resource group for the service')
  .option('--location <region>', 'where to create the group, if it does not exist')
  .option('--parameters <file>', 'in place of infra/azure/parameters.json')
  .option('--new-key', 'replace the admin key')
  .parse();
const [group] = command.args;
const options = command.opts();

const scratch = mkdtempSync(join(tmpdir(), 'garboard-deploy-'));
process.on('exit', () => rmSync(scratch, { recursive: true }));

function az(words, flags) {
  const args = [...words.split(' '), ...Object.entries(flags).flatMap(([flag, value]) => [`--${flag}`, value].flat())];
  const { status, stdout } = spawnSync('az', [...args, '--output', 'json'], { stdio: ['inherit', 'pipe', 'inherit'] });
  if (status !== 0) fail(`\`az ${words}\` failed. Once the cause is mended, run the same command again.`);
  return JSON.parse(String(stdout).trim() || 'null');
}

function ensureGroup() {
  if (az('group exists', { name: group })) return;
  if (!options.location) fail(`There is no resource group ${group}. Give --location to create it.`);
  az('group create', { name: group, location: options.location });
}

/** In a file, since other users can read a command line. */
function keyParameter() {
  const deployed = az('functionapp list', { 'resource-group': group }).some(({ tags }) => tags?.garboard === 'service');
  if (deployed && !options.newKey) return [];
  const [key, file] = [randomBytes(32).toString('base64url'), join(scratch, 'key')];
  writeFileSync(file, key);
  // Shown first, as a deployment that fails halfway may have stored it.
  console.log(`GARBOARD_API_KEY=${key}`);
  return ['--parameters', `apiKey=@${file}`];
}

function deployTemplate() {
  const file = options.parameters && resolve(process.env.INIT_CWD ?? '', options.parameters);
  const parameters = [`@${file ?? 'infra/azure/parameters.json'}`, ...keyParameter()];
  console.error(`Deploying the resources to ${group}.`);
  const template = { name: 'garboard', 'template-file': 'infra/azure/main.bicep', parameters };
  return az('deployment group create', { 'resource-group': group, ...template }).properties.outputs;
}

function deployCode(name) {
  const src = join(scratch, 'garboard.zip');
  execFileSync(process.execPath, ['scripts/package.js', src]);
  console.error(`Deploying the code to ${name}.`);
  az('functionapp deployment source config-zip', { 'resource-group': group, name, src, 'build-remote': 'false' });
}

requirePrograms({ az: 'Get the Azure CLI from https://aka.ms/installazurecli, and run `az login`.' });
ensureGroup();
const { appName, url } = deployTemplate();
deployCode(appName.value);
console.log(`GARBOARD_URL=${url.value}`);
