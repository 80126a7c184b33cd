# Three masters behind a virtual address, and two pools of workers, with Cilium as the network.
kind: proxmox
name: homelab
provider:
  url: https://pve1.example.com:8006
  token: { env: PROXMOX_TOKEN }
  fingerprint: 5E:0B:7C:41:9A:D2:63:F8:1B:E4:77:20:AC:39:D5:8E:46:F1:0A:B3:92:6D:C8:15:7F:E0:34:A9:5B:C2:88:1D
spec:
  cluster_name: homelab
  k3s_version: v1.34.3+k3s1
  proxmox_nodes: [pve1, pve2, pve3]
  private_ssh_key: ~/.ssh/id_ed25519

  ha_control_plane: true
  api_vip: 192.0.2.10
  kube_vip_enable: true
  cilium: true
  cilium_version: 1.18.2
  k3s_snapshotter: overlayfs
  k3s_master_node_taints: ['CriticalAddonsOnly=true:NoExecute']

  masters:
    image: debian-13
    ssh_user: debian
    ssh_keys: { file: ~/.ssh/id_ed25519.pub }
    subnet: 192.0.2.0/24
    gw: 192.0.2.1
    master_start_index: 11
    cores: 2
    memory: 4096
    disks: [{ size: 20G }]

  pools:
    - name: general
      workers: 3
      image: debian-13
      ssh_user: debian
      ssh_keys: { file: ~/.ssh/id_ed25519.pub }
      subnet: 192.0.2.0/24
      gw: 192.0.2.1
      worker_start_index: 20
      cores: 4
      memory: 8192
      disks: [{ size: 40G }]
    - name: storage
      image: debian-13
      ssh_user: debian
      ssh_keys: { file: ~/.ssh/id_ed25519.pub }
      subnet: 198.51.100.0/24
      gw: 198.51.100.1
      tag: 20
      disks:
        - { size: 20G }
        - { id: 1, size: 500G, storage: tank, discard: 'on' }
