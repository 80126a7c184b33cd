export interface Taint {
  key: string;
  value?: string;
  effect: 'NoSchedule' | 'PreferNoSchedule' | 'NoExecute';
}

export interface NodeFields {
  annotations: Record<string, string>;
  labels: Record<string, string>;
  taints: Taint[];
}

/** The keys that Garboard set on a node. It removes no others. A taint's is `key:Effect`. */
export type FieldKeys = Record<keyof NodeFields, string[]>;

/** The part of a Node object that plans and waits need. */
export interface LiveNode extends NodeFields {
  name: string;
  uid: string;
  addresses: string[];
  kubeletVersion: string;
  cordoned: boolean;
  /** It carries the mark of a cordon that Garboard made and has not lifted. */
  cordonedByGarboard: boolean;
  /** When the kubelet last renewed its lease, by the node's own clock. */
  heartbeat?: string;
  conditions: Record<string, { status: string; reason?: string; message?: string }>;
}
