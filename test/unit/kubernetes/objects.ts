// Objects as the API returns them, with only what a test cares about spelt out.
export function node(name: string, { metadata = {}, conditions = {}, ...rest }: any = {}): any {
  return {
    metadata: { name, uid: `uid-${name}`, resourceVersion: '1', ...metadata },
    status: { conditions: Object.entries(conditions).map(([type, condition]: any) => ({ type, ...condition })) },
    ...rest,
  };
}

export function pod(name: string, { owner, phase = 'Running', spec = {}, ...metadata }: any = {}): any {
  return {
    metadata: {
      name,
      namespace: 'shop',
      uid: `uid-${name}`,
      creationTimestamp: '2026-01-01T00:00:00Z',
      ownerReferences: owner && [{ kind: owner, uid: `uid-${owner}`, controller: true }],
      ...metadata,
    },
    spec: { nodeName: 'one', ...spec },
    status: { phase },
  };
}
