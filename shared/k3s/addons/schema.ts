// The inputs for kube-vip and Cilium, which `k3s` and `proxmox` documents share.
import { optional, type ShapeOf } from '../../document/structures';
import { boolean, exactText, host, matching, Refusal, text } from '../../document/values';
import { DEFAULT_CILIUM_VERSION, DEFAULT_HELM_FLAGS } from './cilium';
import { markHelmSecrets, setHelmValues } from './helm-values';
import { DEFAULT_KUBE_VIP_IMAGE } from './kube-vip';

export interface AddonSpec {
  api_vip?: string;
  kube_vip_enable?: boolean;
  kube_vip_dev?: string;
  kube_vip_image?: string;
  cilium?: boolean;
  cilium_version?: string;
  cilium_helm_flags?: string;
}

function readHelmFlags(written: string): string | Refusal {
  const values = setHelmValues({}, written.trim());
  return values instanceof Refusal ? values : markHelmSecrets(written.trim());
}

function readChartVersion(written: string): string | Refusal {
  const version = /^v?(\d+\.\d+(\.\d+(-[\w.]+)?)?)$/.exec(written.trim())?.[1];
  return version ?? new Refusal("is not a version of Cilium's chart", 'Write it as 1.18.2');
}

export function addonInputs(): ShapeOf<AddonSpec> {
  return {
    api_vip: optional(host(), "The API's virtual address: kube-vip's, or that of a load balancer that you run."),
    kube_vip_enable: optional(boolean(), 'Run kube-vip on the servers, to hold `api_vip`.', false),
    kube_vip_dev: optional(
      matching(/^[\w.-]{1,15}$/, 'the name of a network interface'),
      "The interface for `api_vip`, which every server must have. By default, that of each server's default route.",
    ),
    kube_vip_image: optional(matching(/^\w[\w./:@-]*$/, 'an image'), "kube-vip's image.", DEFAULT_KUBE_VIP_IMAGE),
    cilium: optional(
      boolean(),
      'Install Cilium in place of flannel, kube-proxy and the network policy controller.',
      false,
    ),
    cilium_version: optional(exactText(readChartVersion), "The version of Cilium's chart.", DEFAULT_CILIUM_VERSION),
    cilium_helm_flags: optional(
      text(readHelmFlags),
      "Values for Cilium's chart, as Helm's `--set` takes them. `k8sServicePort` counts only beside `k8sServiceHost`.",
      DEFAULT_HELM_FLAGS,
    ),
  };
}
