# A cluster in three zones, with Entra ID, logs, an autoscaled pool and a spot pool.
kind: aks
name: prod
provider:
  subscription_id: 00000000-0000-0000-0000-000000000000
spec:
  name: prod
  resource_group_name: rg-prod
  dns_prefix: prod
  kubernetes_version: '1.35'
  automatic_channel_upgrade: patch
  sku_tier: Standard

  enable_azure_active_directory: true
  rbac_aad_admin_group_object_ids: [00000000-0000-0000-0000-000000000001]
  enable_log_analytics_workspace: true

  default_pool_name: system
  node_count: 3
  availability_zones: [1, 2, 3]
  only_critical_addons_enabled: true

  node_pools:
    - name: general
      vm_size: Standard_D4s_v5
      availability_zones: [1, 2, 3]
      enable_auto_scaling: true
      min_count: 3
      max_count: 12
      max_surge: 33%
    - name: batch
      priority: Spot
      enable_auto_scaling: true
      min_count: 0
      max_count: 10
