# A regional cluster with a fixed node group in three zones and an autoscaled one in a single zone.
kind: yandex
name: prod
provider:
  service_account_key: { env: YANDEX_KEY_JSON }
spec:
  folder_id: b1g00000000000000000
  network_id: enp00000000000000000
  service_account_name: prod-master
  node_service_account_name: prod-nodes

  master_version: '1.32'
  master_locations:
    - { zone: ru-central1-a, subnet_id: e9b0000000000000000a }
    - { zone: ru-central1-b, subnet_id: e2l0000000000000000b }
    - { zone: ru-central1-d, subnet_id: fl80000000000000000d }
  master_maintenance_windows:
    - { day: sunday, start_time: '01:00', duration: 4h }
  network_policy_provider: CALICO

  node_groups:
    general:
      cores: 4
      memory: 8
      fixed_scale: { size: 3 }
    batch:
      preemptible: true
      auto_scale: { min: 0, max: 10 }
      node_taints: ['dedicated=batch:NoSchedule']
  node_groups_locations:
    batch: [{ zone: ru-central1-a, subnet_id: e9b0000000000000000a }]
