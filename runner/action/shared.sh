# What the Action's steps share. They get their inputs as FAIRTRIAL_INPUT_* variables.
# shellcheck shell=bash

# fail STATUS CAUSE FIX
fail() {
  echo "::error title=fairtrial could not run::$2 $3"
  printf '### ⚠️ fairtrial could not run\n\n%s %s\n' "$2" "$3" >>"$GITHUB_STEP_SUMMARY"
  echo "verdict=error" >>"$GITHUB_OUTPUT"
  exit "$1"
}

# Sets `container` to the start of a `docker run` command that sees this job's event and files,
# and `forwarded` to the names of its variables.
describe_container() {
  forwarded=()
  container=(docker run --rm --init --log-driver none --label "fairtrial.job=$FAIRTRIAL_RUN_LABEL")
  [ -z "${FAIRTRIAL_RUNNER_NETWORK:-}" ] || container+=(--network "$FAIRTRIAL_RUNNER_NETWORK")
  share "$GITHUB_WORKSPACE" ,readonly
  share "$GITHUB_EVENT_PATH" ,readonly
  share "$GITHUB_OUTPUT"
  share "$GITHUB_STEP_SUMMARY"
  container+=(--workdir "$GITHUB_WORKSPACE")
  forward "${!FAIRTRIAL_@}" CI GITHUB_{ACTIONS,ACTOR,API_URL,EVENT_NAME,EVENT_PATH,OUTPUT,REF} \
    GITHUB_{REPOSITORY,RUN_ATTEMPT,RUN_ID,SERVER_URL,SHA,STEP_SUMMARY}
  for name in $(proxy_variables); do forward "$name"; done
  share_certificates
}

# Only those that are set, since naming another would hide the proxy in Docker's own config.
proxy_variables() {
  local name
  for name in {HTTP,HTTPS,NO}_PROXY {http,https,no}_proxy; do
    [ -z "${!name:-}" ] || echo "$name"
  done
}

# Copies a log without the logins in the job's URLs. pip quotes a URL that it cannot parse, or the
# start of its password, which it takes for a port.
hide_logins() {
  local name url password secret line secrets=()
  for name in $(proxy_variables) PIP_INDEX_URL; do
    url=${!name:-}
    url=${url#*://}
    password=${url#*:}
    [[ $url != *@* ]] || secrets+=("${url%@*}@" "'${password%%[/#?]*}'")
  done
  while IFS= read -r line || [ -n "$line" ]; do
    for secret in "${secrets[@]}"; do line=${line//"$secret"/***}; done
    printf '%s\n' "$line"
  done
}

# Prints the certificates that the job trusts, if it names any. Node's add to the machine's own.
certificates() {
  local bundle=${REQUESTS_CA_BUNDLE:-${SSL_CERT_FILE:-}} extra=${NODE_EXTRA_CA_CERTS:-} file
  for file in /etc/ssl/certs/ca-{certificates,bundle}.crt; do
    [ -f "$bundle" ] || [ ! -f "$extra" ] || bundle=$file
  done
  [ "$extra" != "$bundle" ] || extra=
  for file in "$bundle" "$extra"; do
    [ ! -f "$file" ] || { cat -- "$file" && echo; }
  done
}

# A copy, since an engine in a sidecar container sees only the runner's work folders.
share_certificates() {
  local text copy=$RUNNER_TEMP/fairtrial-ca.pem
  text=$(certificates)
  [ -n "$text" ] || return 0
  echo "$text" >"$copy"
  share "$copy" ,readonly
  export REQUESTS_CA_BUNDLE=$copy SSL_CERT_FILE=$copy GIT_SSL_CAINFO=$copy NODE_EXTRA_CA_CERTS=$copy
  forward REQUESTS_CA_BUNDLE SSL_CERT_FILE GIT_SSL_CAINFO
}

# Paths are the same inside and out, so that those in outputs and messages hold on the host.
share() { container+=(--mount "type=bind,\"source=$1\",\"target=$1\"${2:-}"); }

# By name only, which keeps values out of the command line.
forward() {
  local name
  for name in "$@"; do container+=(--env "$name"); done
  forwarded+=("$@")
}
