#!/usr/bin/env bash
# Runs however the benchmark ended: removes what it left on the engine, and settles the comment.
set -uo pipefail
# shellcheck source=runner/action/shared.sh
source "$GITHUB_ACTION_PATH/runner/action/shared.sh"

ours=(--quiet --filter "label=fairtrial.job=$FAIRTRIAL_RUN_LABEL")
# Twice, since a runner that is still alive can start a container before it is removed itself.
for _ in 1 2; do
  docker ps --all "${ours[@]}" | xargs -r docker rm --force --volumes >/dev/null
done
docker network ls "${ours[@]}" | xargs -r docker network rm >/dev/null
docker volume ls "${ours[@]}" | xargs -r docker volume rm >/dev/null

if [ -n "$FAIRTRIAL_COMMENTING" ]; then
  describe_container
  "${container[@]}" "$FAIRTRIAL_IMAGE" github --finish ||
    echo "::warning title=fairtrial::The comment could not be brought up to date."
fi
