#!/usr/bin/env bash
# Fetches the commits that a run needs and the checkout lacks, and prints the base, if any.
# The Action runs this on the host, where the origin can be reached. It only adds to the
# repository: no file, branch or setting changes, and no history is cut.
#
#   BASE    a ref to compare with, exactly; or else
#   TIP     a pull request's commit, and
#   TARGET  the commit that it is to be merged into
#   CONFIG  the config file, whose tasks may name older commits
#   TOKEN   a token for GITHUB_SERVER_URL
set -euo pipefail

export GIT_TERMINAL_PROMPT=0
server=${GITHUB_SERVER_URL:-https://github.com}

has() { git cat-file -e "$1^{commit}" 2>/dev/null; }
is_shallow() { [ "$(git rev-parse --is-shallow-repository)" = true ]; }
is_full_id() { [[ $1 =~ ^[0-9a-f]{40,64}$ ]]; }

fetch() (
  if [ -n "${TOKEN:-}" ]; then
    # The empty value drops a header that the checkout kept, since GitHub refuses two.
    key=http.$server/.extraheader
    login=$(printf 'x-access-token:%s' "$TOKEN" | base64 | tr -d '\n')
    export GIT_CONFIG_COUNT=2 GIT_CONFIG_KEY_0=$key GIT_CONFIG_VALUE_0='' \
      GIT_CONFIG_KEY_1=$key GIT_CONFIG_VALUE_1="AUTHORIZATION: basic $login"
  fi
  git fetch --quiet --no-tags --no-recurse-submodules --no-auto-gc "$@" >&2
)

fetch_tips() {
  if is_shallow; then fetch --depth=1 -- origin "$@"; else fetch -- origin "$@"; fi
}

# Prints the commit that a ref names. A server gives out an abbreviated id only with its history.
resolve() {
  if has "$1"; then
    git rev-parse "$1^{commit}"
  elif is_full_id "$1"; then
    fetch_tips "$1" && echo "$1"
  elif has "origin/$1"; then
    git rev-parse "origin/$1^{commit}"
  elif [[ $1 =~ ^[A-Za-z0-9_./-]+$ ]] && fetch_tips "$1" 2>/dev/null; then
    git rev-parse 'FETCH_HEAD^{commit}'
  else
    fetch_history && git rev-parse --verify --quiet "$1^{commit}"
  fi
}

fetch_history() {
  local branches='+refs/heads/*:refs/remotes/origin/*'
  is_shallow && fetch --unshallow --tags -- origin "$branches" "$(git rev-parse HEAD)"
}

pull_request_base() {
  local first second onto
  # At depth 1, HEAD^1 does not resolve, but the commit still lists its parents.
  read -r first second <<<"$(git cat-file -p HEAD | sed -n '/^$/q; s/^parent //p' | xargs)"
  if [ "$second" = "$TIP" ]; then
    resolve "$first"
    return
  fi
  resolve "$TIP" >/dev/null && onto=$(resolve "$TARGET") || return
  for depth in 50 1000 2147483647; do
    git merge-base "$onto" "$TIP" && return
    is_shallow && fetch --deepen="$depth" -- origin "$onto" "$TIP" || return
  done
  git merge-base "$onto" "$TIP"
}

# Prints the config, and the task and variant files that name no other repository.
definitions() {
  local elsewhere="^[^#]*(repo|git) *[:=] *[\"']?([a-z]+://|git@)"
  git show "$1:./$CONFIG" || true
  git grep -z -L -E "$elsewhere" "$1" -- '*task.yml' '*task.toml' '*variant.toml' |
    xargs -0 -r git show || true
}

# A ref that cannot be fetched may belong to another repository. If not, the run will name it.
fetch_task_refs() {
  local pattern="^([^#]*[^A-Za-z0-9_#-])?ref\"? *[:=] *[\"']?([A-Za-z0-9_][A-Za-z0-9_./-]*).*"
  local commit ref ids=() needs_history=
  for ref in $(for commit; do definitions "$commit"; done | sed -nE "s%$pattern%\\2%p" | sort -u); do
    if has "$ref" || has "origin/$ref"; then
      continue
    elif is_full_id "$ref"; then
      ids+=("$ref")
    else
      needs_history=true
    fi
  done
  [ -z "$needs_history" ] || fetch_history || true
  [ "${#ids[@]}" = 0 ] || fetch_tips "${ids[@]}" || for ref in "${ids[@]}"; do resolve "$ref"; done
}

# Prints each submodule of a commit as the commit that it points at, and its path.
submodules() {
  git -c core.quotepath=false ls-tree -r --full-tree "$1" | sed -n 's/^160000 commit //p'
}

# Prints the URL that a commit gives for the submodule at a path.
submodule_url() {
  local key url origin
  key=$(git config --blob "$1:.gitmodules" --name-only --fixed-value --get-regexp '\.path$' "$2") &&
    url=$(git config --blob "$1:.gitmodules" "${key%.path}.url") || return
  origin=$(git remote get-url origin)
  origin=${origin%/}
  case $url in
    ./* | ../*)
      url=${url#./}
      while [[ $url == ../* ]]; do url=${url#../} origin=${origin%/*}; done
      echo "$origin/$url" ;;
    "git@${server#*://}:"*) echo "$server/${url#*:}" ;;
    *) echo "$url" ;;
  esac
}

# Fetches the submodules that the change moves, and those that seem to hold an agent's set-up, into
# a repository inside the git folder. A pull request can name no server but this one.
fetch_submodules() {
  local store commit id path url unmoved config
  store=$(git rev-parse --git-path fairtrial-submodules)
  unmoved=$(comm -12 <(submodules "$1" | sort) <(submodules "$2" | sort))
  config=$(git show "$2:./$CONFIG" || true)
  for commit; do
    while IFS=$'\t' read -r id path; do
      if grep -qxF "$id"$'\t'"$path" <<<"$unmoved"; then
        [[ $path =~ skill|plugin|(^|/)\.(claude|agents|codex|gemini|pi|opencode)(/|$) ]] ||
          [[ $config == *"$path"* ]] || continue
      fi
      git --git-dir="$path/.git" cat-file -e "$id" || git --git-dir="$store" cat-file -e "$id" &&
        continue
      if ! url=$(submodule_url "$1" "$path"); then
        url=$(submodule_url "$commit" "$path") && [[ $url == "$server"/* ]] || continue
      fi
      git init --quiet --bare "$store"
      GIT_DIR=$store fetch --depth=1 -- "$url" "$id" </dev/null || true
    done < <(submodules "$commit")
  done
}

base=
if [ -n "${BASE:-}" ]; then
  [ -z "${TIP:-}" ] || resolve "$TIP" >/dev/null
  base=$(resolve "$BASE")
elif [ -n "${TIP:-}" ]; then
  is_full_id "$TIP"
  base=$(pull_request_base)
fi
fetch_task_refs HEAD ${base:+"$base"} ${TIP:+"$TIP"} >/dev/null 2>&1 || true
head=HEAD
[ -z "${TIP:-}" ] || git cat-file -p HEAD | grep -qx "parent $TIP" || head=$TIP
fetch_submodules "${base:-HEAD}" "$head" >/dev/null 2>&1 || true
echo "$base"
