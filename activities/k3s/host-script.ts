// Puts a script together from the files in scripts/, runs it on a host, and turns its failure into an error.
import { GarboardError } from '../../shared/errors';
import { JOIN_SETTINGS, type Claim } from '../../shared/k3s/host';
import { quote } from '../../shared/shell';
import type { HostKeys, SshTarget } from '../../shared/ssh/target';
import type { Scope } from '../scope';
import type { Ssh } from '../ssh/ssh';
import { Report } from './report';
import claim from './scripts/claim.sh';
import files from './scripts/files.sh';
import layout from './scripts/layout.sh';
import report from './scripts/report.sh';
import service from './scripts/service.sh';
import { redactedLog } from './settings';

export interface Host {
  claim: Claim;
  ssh: SshTarget;
}

/** A table becomes a shell function that calls its argument once for each row. */
export type Values = Record<string, string | number | boolean | string[][]>;

export interface HostScript {
  /** Completes "could not …". */
  purpose: string;
  /** Files of shell functions, beyond those that every script has. */
  uses?: string[];
  values?: Values;
  /** The functions to call. */
  main: string;
  input?: Uint8Array;
  timeoutMs?: number;
}

export type Target = { ssh: SshTarget; claim?: Claim; node?: string; takeOver?: boolean };

export type RunScript = (target: Target, script: HostScript, scope: Scope) => Promise<Report & HostKeys>;

/** Longer than a script waits for the host's lock, and shorter than an activity may last. */
const TIMEOUT_MS = 9 * 60_000;
export const READ_TIMEOUT_MS = 60_000;

function define([name, value]: [string, Values[string]]): string {
  if (!Array.isArray(value)) return `${name}=${quote(String(value))}`;
  return [`${name}() {`, ':', ...value.map((row) => `"$1" ${row.map(quote).join(' ')}`), '}'].join('\n');
}

function claimValues({ claim, takeOver = false }: Target): Values {
  if (!claim) return {};
  const { clusterId, epoch, clusterName, node } = claim;
  return { claim_id: clusterId, claim_epoch: epoch, claim_cluster: clusterName, claim_node: node, take_over: takeOver };
}

function scriptText(target: Target, { uses = [], values = {}, main }: HostScript): string {
  const definitions = Object.entries({
    role: '',
    join_settings: JOIN_SETTINGS.join('|'),
    ...values,
    ...claimValues(target),
  }).map(define);
  return [layout, report, files, claim, service, ...uses, ...definitions, 'find_k3s', main, ''].join('\n');
}

export function subjectOf({ claim, node, ssh }: Target): string {
  return claim?.node ?? node ?? ssh.host;
}

/** Makes the node the subject of an error that names an address or a URL. */
export function rethrowFor(target: Target): (error: unknown) => never {
  return (error) => {
    const subject = subjectOf(target);
    if (!(error instanceof GarboardError) || error.failure.subject === subject) throw error;
    const cause = `${error.failure.subject}: ${error.failure.cause}`;
    throw new GarboardError({ ...error.failure, subject, cause, transient: error.transient });
  };
}

export function scriptRunner(ssh: Ssh): RunScript {
  return async (target, script, scope) => {
    const { input, timeoutMs = TIMEOUT_MS } = script;
    const { exitCode, stdout, stderr, hostKey, bastionHostKey } = await ssh
      .run(target.ssh, { text: scriptText(target, script), input, timeoutMs }, scope)
      .catch(rethrowFor(target));
    const said = new Report(stdout);
    if (exitCode === 0) return Object.assign(said, { hostKey, bastionHostKey });
    const log = await redactedLog(stderr, said, scope);
    throw new GarboardError({
      code: said.text('code') || 'host-script-failed',
      subject: subjectOf(target),
      cause: scope.secrets.redact(said.text('cause')) || `could not ${script.purpose} (exit status ${exitCode})`,
      ...(said.text('remedy') && { remedy: said.text('remedy') }),
      ...(log.length > 0 && { log }),
      // Above 128, a signal ended it: the host may be going down.
      transient: said.has('transient') || exitCode > 128,
    });
  };
}
