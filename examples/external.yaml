kind: external
name: staging
provider:
  kubeconfig: { file: ~/.kube/staging.yaml }

secrets:
  - name: db
    namespace: shop
    data: { password: { env: DB_PASSWORD } }

manifests:
  - { apiVersion: v1, kind: Namespace, metadata: { name: shop } }
  - apiVersion: v1
    kind: ConfigMap
    metadata: { name: settings, namespace: shop }
    data: { theme: dark }

apps:
  - name: web
    namespace: shop
    image: nginx:1.29
    ports: { '80': { protocol: TCP } }
    env_from: [{ secret_name: db, prefix: DB_ }]
    volumes_mounts_from_config_map: { settings: { mount_path: /etc/shop } }
