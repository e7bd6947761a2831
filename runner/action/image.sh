# Gets the runner image onto the engine.
# shellcheck shell=bash

has_image() { docker image inspect -- "$1" >/dev/null 2>&1; }

# pull IMAGE FIX
pull() {
  local pause said
  for pause in 0 1 3 10; do
    sleep "$pause"
    said=$(docker pull --quiet -- "$1" 2>&1) && return
    # These answers will not change.
    [[ ! ${said,,} =~ denied|unauthorized|no\ basic\ auth|not\ found|manifest\ unknown|invalid\ ref ]] ||
      break
  done
  fail 3 "The image $1 cannot be pulled from its registry: ${said##*$'\n'}" "$2"
}

build_image() {
  local base name status=0 buildkit=0 context=${FAIRTRIAL_RESULTS%/*}/sources
  local network=${FAIRTRIAL_BUILD_NETWORK:-default}
  local options=(--tag "$FAIRTRIAL_IMAGE" --network "$network" --force-rm)
  base=$(sed -n '/^FROM /{s/^FROM \([^ ]*\).*/\1/p;q;}' "$GITHUB_ACTION_PATH/Dockerfile")
  has_image "$base" ||
    pull "$base" "Rerun the job. If pulls are limited, run \`docker login\` in an earlier step."
  # Only the older builder joins a named network, and only its interface reaches Podman's.
  if [[ $network =~ ^(default|host|none)$ ]] && docker buildx version >/dev/null 2>&1 &&
    [[ $(docker version) != *Podman* ]]; then
    buildkit=1
    options+=(--load --progress plain)
  fi
  # apt reads only this spelling, and the older builder does not add it.
  local -x http_proxy=${http_proxy:-${HTTP_PROXY:-}}
  for name in $(proxy_variables) ${PIP_INDEX_URL:+PIP_INDEX_URL}; do
    options+=(--build-arg "$name")
  done
  # A copy, so that the job's certificates can lie beside the sources.
  mkdir -p "$context"
  cp -R "$GITHUB_ACTION_PATH"/{Dockerfile,.dockerignore,requirements.lock,runner} "$context"
  [ -z "$(certificates)" ] || certificates >"$context/authorities.pem"
  echo "::group::Build the runner image"
  DOCKER_BUILDKIT=$buildkit docker build "${options[@]}" "$context" 2>&1 |
    hide_logins | tee "$context.log" || status=$?
  echo "::endgroup::"
  [ "$status" = 0 ] ||
    fail 3 "The runner image did not build." \
      "$(fix_for_build "$context.log"), or name a prebuilt image in the \`image\` input."
}

# Prints what to do about the failure in a build's log.
fix_for_build() {
  if grep -q CERTIFICATE_VERIFY_FAILED "$1"; then
    echo "It met an unknown authority. Name that certificate's file in NODE_EXTRA_CA_CERTS"
  elif grep -qE '407 +(Proxy )?Authentication|Failed to parse' "$1"; then
    echo "The proxy's login failed. Correct it in HTTP_PROXY and HTTPS_PROXY, percent-encoded"
  elif grep -qE 'failure (resolving|in name)|not resolve|(not|Unable to) connect' "$1"; then
    echo "It could not reach its packages. Set both HTTP_PROXY and HTTPS_PROXY if you have a" \
      "proxy, try FAIRTRIAL_BUILD_NETWORK=host"
  else
    echo "Read the log above and rerun"
  fi
}

obtain_image() {
  if has_image "$FAIRTRIAL_IMAGE"; then
    echo "The runner image $FAIRTRIAL_IMAGE is already here."
  elif [ -n "${FAIRTRIAL_INPUT_IMAGE:-}" ]; then
    pull "$FAIRTRIAL_IMAGE" \
      "Check the \`image\` input, run \`docker login\` in an earlier step, or leave the input out."
  else
    build_image
  fi
}

# The engine looks for a shared path on its own machine, which is not ours if we are in a container.
require_shared_paths() {
  local container=(docker create --label "fairtrial.job=$FAIRTRIAL_RUN_LABEL") made
  share "$GITHUB_WORKSPACE"
  share "${FAIRTRIAL_RESULTS%/*}"
  made=$("${container[@]}" "$FAIRTRIAL_IMAGE" 2>&1) ||
    fail 3 "The Docker engine cannot share this job's folders with a container: ${made##*$'\n'}" \
      "If the runner is itself a container, mount its work folder at the same path as on the engine's machine, or install fairtrial and call \`fairtrial github\`."
  docker rm "${made##*$'\n'}" >/dev/null
}
