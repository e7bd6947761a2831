"""The `sh` that runs in every box. It needs only `sleep`, `rm` and `mkdir` besides."""

import math
import os
import re
import shlex
from collections.abc import Iterable, Iterator, Sequence

from fairtrial.guards.limits import KB

SHELL = "/bin/sh"
END_PROCESSES = "SIGUSR1"
"""Makes the first process kill all others. That takes no new process, so it works in a flood."""

# As the first process it is spared by `kill -9 -1`, and its `wait` reaps orphans. It ends, and the
# container with it, at its time or when its input ends, which is when the runner has gone.
# `command eval` lets it survive a fork that fails.
_FIRST_PROCESS = """
trap 'kill -9 -1' USR1; trap : ALRM HUP INT QUIT TERM
exec 3<&0 </dev/null
clock() { read -r now _ </proc/uptime; now=${now%.*}; }
watch() {
  { sleep $((end - now)); [ $? = 127 ] || kill -ALRM $$; } &
  while read -r _; do :; done <&3 &
  wait $!
}
clock; end=$((now + $1 + 1)); shift
if [ $# -gt 0 ]; then "$@" 3<&- & fi
while clock; [ "$now" -lt "$end" ]; do command eval watch 2>/dev/null && exit; done
"""

SCRATCH = "/fairtrial/scratch"
_STARTED = f"{SCRATCH}/.started"
IDLE = ["sh", "-c", f"true >{_STARTED}; exec sleep infinity"]
"""What an image's own entrypoint is given to run, once it has set things up."""
AWAIT_IDLE = f"n=0; until [ -e {_STARTED} ] || [ $((n += 1)) -gt 30 ]; do sleep 0.1; done"

# The engine closes a command's output soon after its end. A server left behind would die of its
# next line of log, so its output goes through a relay that then discards it. The relay
# outlasts an agent's `killall cat`.
_RUN_WITH_RELAYS = """
relay() {
  exec >&$1 2>/dev/null 7<&0 3>&- 4>&- 5>&-
  until cat; do case $? in 137 | 143) ;; *) exec cat >/dev/null ;; esac; done <&7 &
}
exec 3>&1
run() { (exec "$@" 2>&1 >&5 3>&- 4>&- 5>&-); echo $? >&4; }
if command -v cat >/dev/null; then
  status=$({ { run "$@" | relay 2; } 5>&1 | relay 3; } 4>&1)
else
  (exec "$@"); status=$?
fi
"""

DISK_FULL = "fairtrial: the disk is full"
DISK_FULL_STATUS = 254
_REQUIRE_ROOM = f"""
if [ -w {SCRATCH}/. ] && ! (echo >{SCRATCH}/.room-$$) 2>/dev/null; then
  echo '{DISK_FULL}' >&2; exit {DISK_FULL_STATUS}
fi
"""

KILL_ALL = "kill -9 -1 2>/dev/null"

COUNT_MEMORY_KILLS = """
for file in /sys/fs/cgroup/memory.events /sys/fs/cgroup/memory/memory.oom_control; do
  [ -r $file ] && while read -r name count; do [ $name = oom_kill ] && echo $count; done <$file
done; true
"""


def shell(script: str, *arguments: str) -> list[str]:
    return [SHELL, "-c", script, "sh", *arguments]


def first_process(lifetime: float, entrypoint: Sequence[str] = ()) -> list[str]:
    return shell(_FIRST_PROCESS, str(math.ceil(lifetime)), *entrypoint)


def wrapped(
    argv: Sequence[str], workdir: str, removal: str, end_processes: bool, linger: bool = False
) -> list[str]:
    """If this exits with a status under 128, it was not killed and has done all of its steps.

    `linger` is for an engine that drops the output which is still in the relays at the exit.
    """
    folder = quoted(workdir)
    steps = [
        removal and f"{removal} || exit 125",
        f"cd {folder} 2>/dev/null || {{ mkdir -p {folder} && cd {folder}; }} || exit 125",
        f'(exec "$@"); status=$?; {KILL_ALL}' if end_processes else _RUN_WITH_RELAYS,
        "sleep 0.5 2>/dev/null || sleep 1" if linger and not end_processes else "",
        _REQUIRE_ROOM,
        "exit ${status:-137}",
    ]
    return shell("\n".join(filter(None, steps)), *argv)


def removals(paths: Iterable[str]) -> Iterator[str]:
    """Commands that remove these paths, each short enough to be one argument."""
    words = ""
    for path in paths:
        words += f" {quoted(path)}"
        if len(words) > 24 * KB:
            yield f"rm -rf{words}"
            words = ""
    if words:
        yield f"rm -rf{words}"


def quoted(path: str) -> str:
    """Also for a name that is not UTF-8, which the engine's JSON could not carry."""
    return re.sub(
        "[\udc80-\udcff]",
        lambda byte: f"'\"$(printf '\\{os.fsencode(byte[0])[0]:o}')\"'",
        shlex.quote(path),
    )
