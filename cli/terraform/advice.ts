// What `import` tells the user: what to fill in, and how to take over what is running.
import { quote } from 'shlex';
import { formatPath } from '../../shared/document/findings';
import { GAP } from '../../shared/document/gaps';
import { type Line, linesOf, type Style } from '../output/terminal';
import type { Draft } from './draft';
import { modules } from './modules';

const WITHHELD = 'It is left out, as Terraform has it as sensitive and this input takes no { env }.';
const USE_A_SECRET = "To keep it out of the file, use the cluster's secrets and environment_variables_from_secret.";

function consoleLine(expression: string): string {
  return `    printf '%s\\n' ${quote(expression)} | terraform console`;
}

/** The console puts a string in quotes and escapes it, unless it has a newline. */
function asPastableJson(expression: string): string {
  return `format("%#v\\n", ${expression})`;
}

function part(title: string, style: Style, lines: string[]): Line[] {
  return lines.length === 0 ? [] : [{ text: title, style }, ...lines.flatMap((line) => linesOf(line))];
}

export function adviceOn({ call, document, gaps, variables, errors, warnings }: Draft): Line[] {
  const { kind, place, label, repeatedBy } = call;
  const provider = modules[kind]?.provider;
  const additions = [
    provider && `provider: ${provider}`,
    kind === 'app' && !document.cluster && 'cluster: the name that its cluster has in Garboard',
    repeatedBy && `a copy of the document for each instance that ${repeatedBy} makes, with a name of its own`,
  ];
  const fillings = gaps.flatMap(({ path, expression }) => [
    `  ${formatPath(path)}`,
    expression ? consoleLine(asPastableJson(expression)) : `    ${WITHHELD}${kind === 'app' ? ` ${USE_A_SECRET}` : ''}`,
  ]);
  const settings = variables.flatMap(({ name, path, expression }) => [
    `  ${name}: the value that Terraform has for ${formatPath(path)}`,
    ...(expression && !name.startsWith('TF_VAR_') ? [consoleLine(`nonsensitive(sensitive(${expression}))`)] : []),
  ]);
  const indented = (lines: unknown[]): string[] => lines.filter(Boolean).map((line) => `  ${String(line)}`);
  return [
    { text: `${kind} ${document.name}, from ${label ? `module.${label} at ` : ''}${place}`, style: 'bold' },
    ...part(`Fill in each value that is marked ${GAP}. In the Terraform folder, this prints it:`, 'yellow', fillings),
    ...part('Correct:', 'red', indented(errors)),
    ...part('Add:', 'yellow', indented(additions)),
    ...part('Secrets are left out of the document. Set these environment variables:', 'yellow', settings),
    ...part('Note:', 'yellow', indented(warnings)),
    '',
  ];
}

export function adoptionSteps(drafts: Draft[]): Line[] {
  const addresses = drafts.map(({ call }) => `module.${call.label ?? 'NAME'}`).join(' ');
  return part('To take over what is running, with the output saved in this folder as FILE:', 'cyan', [
    '  1. Put `adopt: true` beside each `kind`.',
    '  2. garboard plan -f FILE, until it shows only what you mean to change',
    '  3. garboard apply -f FILE',
    `  4. terraform state rm ${addresses}`,
    '  5. Delete the module blocks. Before step 4, that or `terraform destroy` would destroy what they made.',
  ]);
}
