#!/usr/bin/env bash
# Renders docs/ from the schema, templates/ and examples/, then checks it against the registry's rules.
# With --check it changes nothing, and fails if docs/ is stale.
set -euo pipefail
cd "$(dirname "$0")/.."

# tfplugindocs downloads the latest Terraform unless it finds one on PATH.
terraform=$(scripts/tool.sh terraform)
PATH=$(dirname "$terraform"):$PATH
export CHECKPOINT_DISABLE=1 TF_CLI_CONFIG_FILE=/dev/null

# tfplugindocs logs every file it looks at, so its output is shown only when it fails.
tfplugindocs() {
  local log
  log=$(go -C tools tool tfplugindocs "$@" --provider-dir .. --provider-name ekssg 2>&1) || {
    echo "$log" >&2
    return 1
  }
}

case ${1:-} in
  "")
    tfplugindocs generate
    ;;
  --check)
    # The output directory must be relative to the checkout. Starting from a copy keeps pages that are not generated.
    fresh=$(mktemp -d .tools/docs.XXXXXX)
    trap 'rm -rf "$fresh"' EXIT
    mkdir -p docs
    cp -R docs/. "$fresh"
    tfplugindocs generate --rendered-website-dir "$fresh"
    diff -ru docs "$fresh" || {
      echo "docs/ is stale: run 'make docs' and commit the result." >&2
      exit 1
    }
    ;;
  *)
    echo "usage: docs.sh [--check]" >&2
    exit 2
    ;;
esac
tfplugindocs validate
