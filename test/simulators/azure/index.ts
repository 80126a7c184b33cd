// A stand-in for Azure, as far as an AKS cluster needs it. It follows Microsoft's documentation, and has never been
// compared with Azure itself.
import { Aks } from './aks';
import { Arm } from './arm';
import { provideCompanions } from './companions';
import { NodesApi } from './nodes';
import { AzureServer } from './server';

export const SUBSCRIPTION = '00000000-0000-0000-0000-000000000000';
export const GROUP = `/subscriptions/${SUBSCRIPTION}/resourceGroups/rg-demo`;
export const REGISTRY = `${GROUP}/providers/Microsoft.ContainerRegistry/registries/acrdemo`;

export class AzureSimulator {
  arm!: Arm;
  aks!: Aks;
  nodes!: NodesApi;

  private constructor(readonly server: AzureServer) {
    server.service = (request) => (request.path.startsWith('/api') ? this.nodes : this.arm).answer(request);
    this.reset();
  }

  static async start(): Promise<AzureSimulator> {
    return new AzureSimulator(await AzureServer.start());
  }

  /** The operator's settings that lead Garboard here. */
  get settings(): Record<string, string> {
    return { ...this.server.settings, GARBOARD_AZURE_ENDPOINT: this.server.url };
  }

  /** Back to one resource group with a registry in it. */
  reset(): void {
    const { url, certificate } = this.server;
    this.arm = new Arm(this.server);
    this.nodes = new NodesApi(this.arm);
    this.aks = new Aks(this.arm, {
      cluster: { server: url, 'certificate-authority-data': btoa(certificate.cert) },
      user: { 'client-certificate-data': btoa(certificate.cert), 'client-key-data': btoa(certificate.key) },
    });
    provideCompanions(this.arm);
    this.arm.set({ id: GROUP, location: 'northeurope', properties: {} });
    this.arm.set({
      id: REGISTRY,
      location: 'northeurope',
      properties: { roleAssignmentMode: 'LegacyRegistryPermissions' },
    });
  }

  stop(): Promise<void> {
    return this.server.stop();
  }
}
