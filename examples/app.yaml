kind: app
name: shop
cluster: prod
spec:
  namespace: shop
  create_namespace: true
  image: registry.example.com/shop:1.4.2
  ports:
    '8080':
      protocol: TCP
      ingress: { shop.example.com: [/, /api] }
      default_ingress_annotations: traefik
      cert_manager_cluster_issuer: letsencrypt
  environment_variables: { LOG_LEVEL: info }
  environment_variables_from_secret:
    DB_PASSWORD: { secret_name: db, secret_key: password }
  readiness_probes:
    http_get: { path: /healthz, port: 8080 }
  resources_limits: { cpu: none, memory: 512Mi }
  hpa: { enabled: true, min_replicas: 2, max_replicas: 10 }
  disruption_budget: { max_unavailable: 1 }
