# Plans the one document in cluster.yaml on a pull request, and on merge applies it, approving that plan's digest.
# If the cluster or the document has changed since, an apply that would lose something stops and changes nothing.
#
# Copy it to .github/workflows. It needs a service that lasts, such as one on Azure, and these repository settings:
#   variables  GARBOARD_URL, and GARBOARD_PACKAGE: the git URL or tarball to install Garboard from
#   secrets    GARBOARD_API_KEY, and each secret that the document names as { env: NAME }
# A plan needs an admin key, so whoever can push a branch here can administer the cluster.
name: Garboard

on:
  pull_request:
    branches: [main]
    types: [opened, synchronize, reopened, closed]
    paths: [cluster.yaml]

permissions:
  contents: read
  pull-requests: write

env:
  GARBOARD_URL: ${{ vars.GARBOARD_URL }}
  GARBOARD_PACKAGE: ${{ vars.GARBOARD_PACKAGE }}
  PULL: ${{ github.event.pull_request.number }}
  HEAD: ${{ github.event.pull_request.head.sha }}

defaults:
  run:
    shell: bash

jobs:
  garboard:
    if: github.event.action != 'closed' || github.event.pull_request.merged
    runs-on: ubuntu-24.04
    concurrency: garboard-${{ github.event.pull_request.merged && 'apply' || github.event.pull_request.number }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - name: Install Garboard
        run: |
          npm install --prefix "$RUNNER_TEMP/garboard" "$GARBOARD_PACKAGE"
          echo "$RUNNER_TEMP/garboard/node_modules/.bin" >>"$GITHUB_PATH"

      - name: Plan
        if: github.event.action != 'closed'
        env:
          GH_TOKEN: ${{ github.token }}
          GARBOARD_API_KEY: ${{ secrets.GARBOARD_API_KEY }}
          SSH_PRIVATE_KEY: ${{ secrets.SSH_PRIVATE_KEY }}
        run: |
          garboard plan -f cluster.yaml | tee "$RUNNER_TEMP/plan"
          digest=$(sed -n 's/^Digest: //p' "$RUNNER_TEMP/plan")
          {
            echo "<!-- garboard $HEAD ${digest:-none} -->"
            echo
            sed 's/^/    /' "$RUNNER_TEMP/plan"
          } | gh pr comment "$PULL" --body-file -

      - name: Apply
        if: github.event.pull_request.merged
        env:
          GH_TOKEN: ${{ github.token }}
          GARBOARD_API_KEY: ${{ secrets.GARBOARD_API_KEY }}
          SSH_PRIVATE_KEY: ${{ secrets.SSH_PRIVATE_KEY }}
        run: |
          # Only this workflow's own comments on the merged commit count.
          digest=$(gh api --paginate "repos/$GITHUB_REPOSITORY/issues/$PULL/comments" \
            --jq '.[] | select(.user.login == "github-actions[bot]") | .body' |
            sed -nE "s/^<!-- garboard $HEAD ([0-9a-f]{24}|none) -->.*/\1/p" | tail -n 1)
          case $digest in
            '') echo 'The merged commit has no plan.' >&2 && exit 1 ;;
            none) garboard apply -f cluster.yaml --yes ;;
            *) garboard apply -f cluster.yaml --approve "$digest" ;;
          esac
