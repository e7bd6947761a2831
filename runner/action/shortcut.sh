# Answers a pull request that changes nothing under test, with no image.
# shellcheck shell=bash
#
# The runner's own code makes the plan, on the machine's Python, so that it cannot differ from the
# one in the container. Unless that ends well, nothing of it counts and the container does the job.

# try_shortcut PACKAGES. Returns 0 if it has done the whole job.
try_shortcut() {
  local log outputs=$1.outputs summary=$1.summary
  # A job that names a network wants the runner's requests to leave through it.
  if [ -z "$FAIRTRIAL_BASE_COMMIT" ] || [ -n "${FAIRTRIAL_RUNNER_NETWORK:-}" ] ||
    has_image "$FAIRTRIAL_IMAGE"; then
    return 1
  fi
  if ! log=$(install_packages "$1" 2>&1 | hide_logins); then
    echo "The plan needs the runner image, since this machine cannot make it: ${log##*$'\n'}"
    return 1
  fi
  : >"$outputs"
  : >"$summary"
  log=$(GITHUB_OUTPUT=$outputs GITHUB_STEP_SUMMARY=$summary on_host "$1" github --if-idle 2>&1) || {
    rm -rf "$FAIRTRIAL_RESULTS"
    return 1
  }
  echo "$log"
  cat "$summary" >>"$GITHUB_STEP_SUMMARY"
  # The comment never said "running", so the last step has nothing to settle.
  sed '/^commenting=/d' "$outputs" >>"$GITHUB_OUTPUT"
}

# Installs the locked packages, but for those that a plan never imports. Not from within the
# checkout, whose files could choose the Python. Reading the index keeps pip's one thread busy, so
# each processor gets a share of the packages, and the two with the longest pages are kept apart.
install_packages() (
  local python unused='^(contourpy|cycler|fonttools|kiwisolver|matplotlib|numpy|pillow|pyparsing'
  unused+='|python-dateutil|docker|genai-prices|anyio|h11|httpcore2|httpx2|truststore|pygments'
  unused+='|cryptography|markdown-it-py|mdurl|packaging|pycparser|tzdata)=='
  local check='import sys; sys.version_info >= (3, 11) or sys.exit("Its Python is older than 3.11.")'
  mkdir -p "$1/home" "$1/lib/bin" && cd "$1" &&
    python=$(python3 -I -c "$check; print(sys.executable)") && ln -s "$python" python &&
    awk -v unused="$unused" -v shares="$(getconf _NPROCESSORS_ONLN)" '
      /^[a-z]/ { wanted = $0 !~ unused; long = $0 ~ /^(pydantic-core|regex)==/ }
      /^[a-z]/ && wanted { share = dealt[long]++ % (shares > 4 ? 4 : shares) }
      wanted { print > ("share-" share ".txt") }' "$GITHUB_ACTION_PATH/requirements.lock" &&
    printf '%s\n' share-*.txt | xargs -n 1 -P 4 "$python" -I -m pip install -qq \
      --disable-pip-version-check --no-input --retries 1 --timeout 10 --no-deps --no-compile \
      --only-binary :all: --require-hashes --target lib --requirement &&
    cp -R "$GITHUB_ACTION_PATH/runner/fairtrial" lib/
)

# on_host PACKAGES WORDS... Runs fairtrial with only the variables that the container would have.
on_host() (
  local packages=$1 name
  shift
  for name in $(compgen -e); do
    [[ " PATH ${forwarded[*]} " == *" $name "* ]] || export -n "${name?}"
  done
  export HOME=$packages/home PYTHONPATH=$packages/lib LANG=C.UTF-8
  # As in the image: the checkout can make git start no filter, and use no key of this machine.
  export GIT_CONFIG_NOSYSTEM=1 GIT_ALLOW_PROTOCOL=https:http GIT_CONFIG_COUNT=2 \
    GIT_CONFIG_KEY_0=filter.lfs.process GIT_CONFIG_VALUE_0='' \
    GIT_CONFIG_KEY_1=filter.lfs.required GIT_CONFIG_VALUE_1=false
  cd "$GITHUB_WORKSPACE" && exec "$(readlink "$packages/python")" -B -P -S -u -m fairtrial "$@"
)
