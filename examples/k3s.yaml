# Three servers and two agents on hosts that you already have. See docs/k3s.md.
kind: k3s
name: prod
spec:
  k3s_version: v1.34.3+k3s1
  api_host: k3s.example.com
  global_flags:
    - --disable traefik
    - --secrets-encryption
  drain_timeout: 10m
  snapshots: { schedule: '0 */6 * * *', retention: 28 }

  connection:
    user: ubuntu
    private_key: { file: ~/.ssh/id_ed25519 }

  servers:
    server-1: &server
      ip: 192.0.2.11
      taints: { CriticalAddonsOnly: 'true:NoExecute' }
    server-2: { <<: *server, ip: 192.0.2.12 }
    server-3: { <<: *server, ip: 192.0.2.13 }

  agents:
    agent-1:
      ip: 192.0.2.21
      labels: { example.com/pool: general }
    gpu-1:
      ip: 192.0.2.22
      connection: { bastion_host: 192.0.2.11 }
      labels: { example.com/pool: gpu }
      taints: { dedicated: 'gpu:NoSchedule' }
