// The Terraform modules that Garboard replaces.
import { isKindName, type KindName } from '../../shared/kinds';

interface Module {
  /** Its address in the registry, or its repository's name. */
  source: RegExp;
  /** Inputs that tell it from the others, where `source` is a folder. */
  telltales: string[];
  /** The input that names what it makes. */
  namedBy?: string;
  /** In Terraform this is no input, but the provider's configuration. */
  provider?: string;
}

export const modules: Record<string, Module> = {
  k3s: { source: /xunleii\/k3s\/|terraform-module-k3s\b/i, telltales: ['servers'] },
  proxmox: {
    source: /akazantzidis\/k3s|\/k3s-tf\b/i,
    telltales: ['masters', 'proxmox_nodes'],
    namedBy: 'cluster_name',
    provider: '{ url: https://HOST:8006, token: { env: PROXMOX_TOKEN }, ca: { file: pve-root-ca.pem } }',
  },
  aks: {
    source: /bcochofel\/(aks\/|terraform-azurerm-aks\b)/i,
    telltales: ['dns_prefix', 'default_pool_name'],
    namedBy: 'name',
    provider: '{ subscription_id: ID }',
  },
  yandex: {
    source: /sport24ru\/managed-kubernetes\/|terraform-yandex-managed-kubernetes\b/i,
    telltales: ['folder_id', 'master_locations'],
    namedBy: 'name',
    provider: '{ service_account_key: { file: key.json } }',
  },
  app: {
    source: /datarootsio\/kubernetes-application\/|terraform-module-kubernetes-application\b/i,
    telltales: ['image', 'namespace'],
    namedBy: 'name',
  },
};

export const moduleKinds = Object.keys(modules).filter(isKindName);

export function kindOfSource(source: string): KindName | undefined {
  return moduleKinds.find((kind) => modules[kind]?.source.test(source));
}

export function kindOfInputs(inputs: object): KindName | undefined {
  return moduleKinds.find((kind) => modules[kind]?.telltales.every((input) => input in inputs));
}

/** An address such as `owner/name/provider` says for certain whose module it is. A folder or a fork does not. */
export function isRegistryAddress(source: string): boolean {
  return /^(registry\.(terraform\.io|opentofu\.org)\/)?[\w-]+\/[\w-]+\/\w+(\/\/.*)?$/.test(source);
}
