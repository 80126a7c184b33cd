// Puts k3s on a host, changes it, and takes it away.
import { GarboardError } from '../../shared/errors';
import { digestOf, sha256 } from '../../shared/json';
import type { HostSetup, ReleaseSource, Role } from '../../shared/k3s/cluster';
import { dataDir } from '../../shared/k3s/config';
import type { Architecture, Release } from '../../shared/k3s/host';
import type { SecretRef } from '../../shared/secrets';
import type { TlsFiles } from '../pki';
import type { Scope } from '../scope';
import { renderConfig, renderEnvFile, renderRegistries } from './file-formats';
import { rethrowFor, type Host, type HostScript, type RunScript, type Values } from './host-script';
import { binaryOf, fetchBinary, shown } from './releases';
import binary from './scripts/binary.sh';
import change from './scripts/change.sh';
import layout from './scripts/layout.sh';
import setupScript from './scripts/setup.sh';
import uninstallByHand from './scripts/uninstall-by-hand.sh';
import uninstall from './scripts/uninstall.sh';

interface Delivery extends Host {
  release: Release;
  architecture: Architecture;
  delivery: ReleaseSource['delivery'];
}

export interface InstallActivities {
  /** For a host without a running k3s. Data that is there stays. `pki` is written only to a server that has never started. */
  installNode(
    input: Delivery & { setup: HostSetup; pki?: SecretRef; start: boolean; takeOver?: boolean },
    scope: Scope,
  ): Promise<void>;
  /** Leaves the verified binary beside the running one. */
  stageRelease(input: Delivery & { env: HostSetup['env'] }, scope: Scope): Promise<void>;
  /** `restarted` holds from a restart until `confirmChange` or `rollBackChange`. Without it, nothing is pending. */
  changeNode(
    input: Host & { setup: HostSetup; tag?: string; takeOver?: boolean; forceRestart?: string },
    scope: Scope,
  ): Promise<{ restarted: boolean }>;
  confirmChange(input: Host, scope: Scope): Promise<void>;
  rollBackChange(input: Host & { role: Role }, scope: Scope): Promise<void>;
  claimHost(input: Host & { takeOver: boolean }, scope: Scope): Promise<void>;
  uninstallNode(input: Host & { keepVolumes: boolean }, scope: Scope): Promise<void>;
}

const UNINSTALLER = ['#!/bin/sh', layout, uninstall, uninstallByHand].join('\n');
const CHANGING = [binary, setupScript, change];

async function setupValues(sealed: HostSetup, scope: Scope): Promise<Values> {
  const { role, config, env, registries, manifests } = await scope.secrets.reveal(sealed);
  return {
    role,
    wanted_data: dataDir(config),
    config_text: renderConfig(config),
    env_text: renderEnvFile(env),
    registries_text: registries ? renderRegistries(registries) : '',
    uninstaller_text: UNINSTALLER,
    // A manifest may hold secrets, so the host also keeps the hash of its sealed form, which is the one to report.
    each_manifest: Object.entries(manifests).map(([name, text]) => [
      name,
      text,
      `${sha256(text)} ${sha256(sealed.manifests[name] ?? '')}`,
    ]),
  };
}

function proxyValues(env: Record<string, string>): Values {
  const names = ['http_proxy', 'https_proxy', 'no_proxy'];
  return Object.fromEntries(names.map((name) => [`download_${name}`, env[name.toUpperCase()] ?? env[name] ?? '']));
}

export function installActivities(run: RunScript): InstallActivities {
  async function runWithBinary(
    input: Delivery,
    env: HostSetup['env'],
    script: HostScript,
    scope: Scope,
  ): Promise<void> {
    const { url, checksum } = await binaryOf(input.release, input.architecture, scope);
    const values = { ...script.values, tag: input.release.tag, checksum, shown_url: shown(url) };
    if (input.delivery !== 'upload') {
      const download = { delivery: 'download', url: url.href, ...proxyValues(await scope.secrets.reveal(env)) };
      try {
        await run(input, { ...script, values: { ...values, ...download } }, scope);
        return;
      } catch (error) {
        const code = error instanceof GarboardError ? error.failure.code : '';
        if (input.delivery === 'download' || !['download-failed', 'no-downloader'].includes(code)) throw error;
      }
    }
    const bytes = await fetchBinary({ url, checksum }).catch(rethrowFor(input));
    await run(input, { ...script, values: { ...values, delivery: 'upload' }, input: bytes }, scope);
  }

  return {
    async installNode(input, scope) {
      const { setup, pki, start } = input;
      const tlsFiles = pki && setup.role === 'server' ? (JSON.parse(await scope.secrets.reveal(pki)) as TlsFiles) : {};
      const values = { ...(await setupValues(setup, scope)), start, each_tls_file: Object.entries(tlsFiles) };
      const script = { purpose: 'install k3s', uses: [binary, setupScript], values, main: 'install_node' };
      await runWithBinary(input, setup.env, script, scope);
    },

    async stageRelease(input, scope) {
      await runWithBinary(input, input.env, { purpose: 'fetch k3s', uses: [binary], main: 'stage_release' }, scope);
    },

    async changeNode(input, scope) {
      const { setup, tag = '', forceRestart } = input;
      const force = forceRestart === undefined ? '' : digestOf(forceRestart);
      const values = { ...(await setupValues(setup, scope)), tag, force_restart: force };
      const said = await run(input, { purpose: 'change k3s', uses: CHANGING, values, main: 'change_node' }, scope);
      return { restarted: said.has('restarted') };
    },

    async confirmChange(input, scope) {
      await run(input, { purpose: 'confirm the change', uses: [change], main: 'confirm_change' }, scope);
    },

    async rollBackChange(input, scope) {
      const values = { role: input.role };
      await run(input, { purpose: 'undo the change', uses: CHANGING, values, main: 'roll_back_change' }, scope);
    },

    async claimHost(input, scope) {
      await run(input, { purpose: 'claim the host', main: 'claim' }, scope);
    },

    async uninstallNode(input, scope) {
      const values = { keep_volumes: input.keepVolumes };
      // The claim is recorded only where there is something to remove.
      const main = 'fence; ! is_installed || record_claim; uninstall';
      await run(input, { purpose: 'uninstall k3s', uses: [uninstall], values, main }, scope);
    },
  };
}
