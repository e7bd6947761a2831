# Starts OpenCode: start.sh KIT PROGRAM [ARGUMENT...], with the prompt on stdin.
#
# As it starts, OpenCode writes into the workspace, and that would count as the agent's work. So
# this notes what was there, and our plugin runs `start.sh --put-back` before the first request.
# It writes again as it exits, so `start.sh --done` notes what the agent left.
# shellcheck shell=sh
ours=${0%/*}
kept=$ours/kept

each_file() {
  for path in opencode.json opencode.jsonc .opencode/opencode.json .opencode/opencode.jsonc \
    .opencode/.gitignore .opencode/package.json .opencode/package-lock.json; do
    "$1" "$path"
  done
}

keep() { [ ! -f "$1" ] || cp -p "$1" "$kept/$1"; }

put_back() {
  if [ -f "$kept/$1" ]; then
    [ "$(cksum <"$kept/$1")" = "$(cksum <"$1")" ] || cp -p "$kept/$1" "$1"
  elif [ -f "$1" ]; then
    rm -f "$1"
  fi
}

keep_all() {
  rm -rf "$kept"
  mkdir -p "$kept/.opencode"
  each_file keep
}

if [ "$1" = --done ]; then
  keep_all && : >"$kept/done"
  exit 0
fi

if [ "$1" = --put-back ]; then
  each_file put_back
  [ ! -e "$kept/linked" ] || rm -f .opencode/node_modules
  exit 0
fi

keep_all
# With a package.json of its own, the project has more to install than we have brought.
if [ -w .opencode ] && [ ! -e .opencode/package.json ] && [ ! -e .opencode/node_modules ]; then
  ln -s "$1" .opencode/node_modules && : >"$kept/linked"
  cp "$ours/package-lock.json" .opencode/
fi
shift

# It takes a command as an option, and never from the prompt.
prompt=$(cat)
case $prompt in /*)
  name=${prompt%%[[:space:]]*}
  prompt=${prompt#"$name"}
  prompt=${prompt# }
  set -- "$@" --command "${name#/}"
  ;;
esac
printf %s "$prompt" >"$kept/prompt"
"$@" <"$kept/prompt"
status=$?
[ ! -e "$kept/done" ] || each_file put_back
exit "$status"
