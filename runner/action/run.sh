#!/usr/bin/env bash
# Fetches the base, then hands this process over to the runner container, so that signals reach it.
set -euo pipefail
# shellcheck source=runner/action/shared.sh
source "$GITHUB_ACTION_PATH/runner/action/shared.sh"
# shellcheck source=runner/action/image.sh
source "$GITHUB_ACTION_PATH/runner/action/image.sh"
# shellcheck source=runner/action/shortcut.sh
source "$GITHUB_ACTION_PATH/runner/action/shortcut.sh"
cd "$GITHUB_WORKSPACE"
trap 'exit 130' INT # Or a job that is cancelled during one step would go on to the next.

# A failure here is left to the runner, which knows whether it matters and can say so in a comment.
FAIRTRIAL_BASE_COMMIT=$(
  BASE=$FAIRTRIAL_BASE TIP=$FAIRTRIAL_TIP TARGET=$FAIRTRIAL_TARGET \
    TOKEN=$FAIRTRIAL_INPUT_GITHUB_TOKEN CONFIG=$FAIRTRIAL_INPUT_CONFIG \
    bash "$GITHUB_ACTION_PATH/runner/fairtrial/github/commits.sh"
) || true
export FAIRTRIAL_BASE_COMMIT

# For the runner's own pulls. It keeps only the logins, and gives them to no trial.
FAIRTRIAL_DOCKER_LOGINS=$(cat "${DOCKER_CONFIG:-${HOME:-}/.docker}/config.json" 2>/dev/null) || true
export FAIRTRIAL_DOCKER_LOGINS

# shellcheck source=runner/action/clouds.sh
source "$GITHUB_ACTION_PATH/runner/action/clouds.sh"
export_cloud_logins
describe_container
share "${FAIRTRIAL_RESULTS%/*}"
container+=(--mount "type=bind,\"source=$FAIRTRIAL_SOCKET\",target=/var/run/docker.sock")

if [[ $FAIRTRIAL_INPUT_MERGE == /* ]]; then
  mkdir -p "$FAIRTRIAL_INPUT_MERGE"
  share "$FAIRTRIAL_INPUT_MERGE" ,readonly
fi

read -r -d '' -a names <<<"${FAIRTRIAL_INPUT_PASS_ENV//,/ }" || true
for name in "${names[@]}"; do
  # The value is not echoed: a mistaken NAME=value may hold a secret.
  [[ $name =~ ^[A-Za-z_][A-Za-z0-9_]*$ ]] ||
    fail 2 "The \`pass-env\` input takes only names of variables." \
      "Set each value under the step's \`env\`, and list its name."
  forward "$name"
done

if try_shortcut "${FAIRTRIAL_RESULTS%/*}/packages"; then exit 0; fi

obtain_image
require_shared_paths
exec "${container[@]}" "$FAIRTRIAL_IMAGE" github
