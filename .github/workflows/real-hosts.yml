# What .ci/run can only stand in for: Microsoft's Functions host, and real k3s.
name: Real hosts

on:
  workflow_dispatch:
  schedule:
    - cron: '17 3 * * 1'

permissions:
  contents: read

jobs:
  func-start:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - run: npm ci --ignore-scripts
      - run: npm install --global azure-functions-core-tools@4 azurite
      - name: Start Azurite and the host
        run: |
          npm run -s start:func >"$RUNNER_TEMP/settings" 2>"$RUNNER_TEMP/host.log" &
          curl --fail --silent --retry 100 --retry-delay 3 --retry-all-errors http://127.0.0.1:7071/api/health
          cat "$RUNNER_TEMP/settings" >>"$GITHUB_ENV"
      - run: npm run test:conformance
      - if: failure()
        run: cat "$RUNNER_TEMP/host.log"

  real-k3s:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    env:
      RELEASE: https://github.com/k3s-io/k3s/releases/download/v1.34.3%2Bk3s1
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - run: npm ci --ignore-scripts
      - name: Fetch k3s
        working-directory: ${{ runner.temp }}
        run: |
          curl --fail --silent --show-error --location --remote-name "$RELEASE/k3s"
          curl --fail --silent --show-error --location "$RELEASE/sha256sum-amd64.txt" | sha256sum --check --ignore-missing
          chmod +x k3s
      - name: Run the lab suites
        run: >
          sudo env "PATH=$PATH" CI=true "LAB_K3S_BINARY=$RUNNER_TEMP/k3s"
          npm run test:lab -- --testPathIgnorePatterns stand-in
