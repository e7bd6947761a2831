#!/usr/bin/env bash
# Finds the engine, and names the runner image and this step's folder.
set -euo pipefail
# shellcheck source=runner/action/shared.sh
source "$GITHUB_ACTION_PATH/runner/action/shared.sh"

[ -z "${FAIRTRIAL_JOB_CONTAINER:-}" ] ||
  fail 3 "This job has a \`container\`, whose files the Action cannot share with its own." \
    "Give the Action a job with no \`container\`, and name that image as the tasks' \`image\`."
docker version >/dev/null 2>&1 ||
  fail 3 "No Docker engine answers on this runner." \
    "Use a Linux runner with Docker, such as ubuntu-latest, or correct DOCKER_HOST."
engine=${DOCKER_HOST:-$(docker context inspect --format '{{.Endpoints.docker.Host}}')}
[[ $engine == unix://* ]] ||
  fail 3 "The Action shares the checkout with its container, so it needs a local engine." \
    "Set DOCKER_HOST to a unix:// socket, or install fairtrial and call \`fairtrial github\`."

digest_of_sources() (
  cd "$GITHUB_ACTION_PATH"
  files=$(find Dockerfile requirements.lock runner -type f -not -path '*/__pycache__/*' | sort)
  { echo "$files" && tr '\n' '\0' <<<"$files" | xargs -0 cat; } | git hash-object --stdin
)

image=${FAIRTRIAL_INPUT_IMAGE:-fairtrial-runner:$(digest_of_sources | cut -c1-16)}
scratch=$(mktemp -d "$RUNNER_TEMP/fairtrial.XXXXXXXX")
{
  echo "image=$image"
  echo "socket=${engine#unix://}"
  echo "results=$scratch/results"
  echo "label=$GITHUB_RUN_ID-${scratch##*.}"
} >>"$GITHUB_OUTPUT"
