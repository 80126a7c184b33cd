// Checks each body against Microsoft's own schema, where GARBOARD_VENDOR_SPECS names the folder that holds them.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import Ajv from 'ajv-draft-04';
import { azureError } from './server';

const TYPES: Record<string, [file: string, definition: string, type: string]> = {
  managedclusters: ['Microsoft.ContainerService.Aks', 'managedClusters', 'Microsoft.ContainerService/managedClusters'],
  agentpools: [
    'Microsoft.ContainerService.Aks',
    'managedClusters_agentPools',
    'Microsoft.ContainerService/managedClusters/agentPools',
  ],
  workspaces: ['Microsoft.OperationalInsights', 'workspaces', 'Microsoft.OperationalInsights/workspaces'],
  datacollectionrules: ['Microsoft.Insights', 'dataCollectionRules', 'Microsoft.Insights/dataCollectionRules'],
  datacollectionruleassociations: [
    'Microsoft.Insights',
    'dataCollectionRuleAssociations',
    'Microsoft.Insights/dataCollectionRuleAssociations',
  ],
  roleassignments: ['Microsoft.Authorization', 'roleAssignments', 'Microsoft.Authorization/roleAssignments'],
};

/** Azure reports these and ignores them in a request. The schemas describe only what can be written. */
const READ_ONLY = new Set(
  'id eTag provisioningState powerState currentKubernetesVersion currentOrchestratorVersion fqdn privateFQDN resourceUID maxAgentPools customerId'.split(
    ' ',
  ),
);

export const vendorSpecs = process.env.GARBOARD_VENDOR_SPECS;

let ajv: Ajv | undefined;

/** Takes out template expressions, and closes each object, so that a misspelt key is caught. */
function load(path: string): object {
  return JSON.parse(readFileSync(join(vendorSpecs!, 'azure/schemas', path), 'utf8'), (key, node) => {
    if (key === 'oneOf' && Array.isArray(node))
      return node.filter(({ $ref }) => !$ref?.endsWith('/definitions/expression'));
    // The API takes any stream's name, and the schema lists only five. This one is from Microsoft's onboarding templates.
    if (key === 'enum' && node.includes?.('Microsoft-Perf'))
      return [...node, 'Microsoft-ContainerInsights-Group-Default'];
    const isOpen = node?.type === 'object' && node.properties && !('additionalProperties' in node);
    return isOpen ? { ...node, additionalProperties: false } : node;
  });
}

function writable(body: any): any {
  return JSON.parse(JSON.stringify(body), (key, value) => {
    if (key === 'identity' && value?.type)
      return { type: value.type, userAssignedIdentities: value.userAssignedIdentities };
    return READ_ONLY.has(key) || value === null ? undefined : value;
  });
}

export function checkSchema(id: string, apiVersion: string, body: object): void {
  if (!vendorSpecs) return;
  const [kind, name] = id.split('/').slice(-2);
  const [file, definition, type] = TYPES[kind.toLowerCase()];
  const key = `${apiVersion}/${file}.json`;
  const options = {
    strict: false,
    validateSchema: false,
    unicodeRegExp: false,
    validateFormats: false,
    inlineRefs: false,
  };
  ajv ??= new Ajv({ ...options, code: { optimize: false } }).addSchema(load('common/definitions.json'));
  if (!ajv.schemas[key]) ajv.addSchema(load(key), key);
  const validate = ajv.getSchema(`${key}#/resourceDefinitions/${definition}`)!;
  if (validate({ ...writable(body), name, type, apiVersion })) return;
  const faults = validate.errors!.map(({ instancePath, params }) => `${instancePath} ${JSON.stringify(params)}`);
  throw azureError(400, 'InvalidRequestContent', `The body does not match Microsoft's schema: ${faults.join('; ')}`);
}
