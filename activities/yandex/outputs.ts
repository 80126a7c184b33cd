import type { ClusterRecord, StoredDocument } from '../../shared/cluster-record';
import { GarboardError, notRunning } from '../../shared/errors';
import type { YandexState } from '../../shared/yandex/state';
import type { KindOutputs } from '../outputs';
import { renderKubeconfig } from '../pki/kubeconfig';

export const yandexOutputs: KindOutputs<ClusterRecord<StoredDocument, Partial<YandexState>>> = {
  /** It holds no credential: Garboard's own token would open the whole cloud to whoever got the file. */
  async kubeconfig({ state: { cluster } }, { ttlMs }, { cluster: name }) {
    if (!cluster?.server) throw new GarboardError(notRunning(name));
    if (ttlMs !== undefined) {
      const cause = "its kubeconfig holds no credential that could expire, and asks `yc` for the user's own token";
      throw new GarboardError({ code: 'unsupported', subject: name, cause, remedy: 'Leave the ttl out.' });
    }
    const exec = { command: 'yc', args: ['k8s', 'create-token'] };
    return renderKubeconfig({ name, server: cluster.server, ca: cluster.ca, user: { exec } });
  },

  secretOutputs: async () => ({}),
};
