"""Looks through programs that only start another, such as `sudo`, `uv run` and `bash -c`."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from fairtrial.shell.parsing import Command, parse

DEEPEST = 8

_UV = """--with --with-requirements --with-editable --from -p --python --project --directory
    --package --extra --group --only-group --no-group --env-file --index --index-url --color"""
_NODE = "-p --package -C --dir -F --filter -w --workspace --prefix --cwd"
_DOCKER = """-e --env --env-file -f --file -p --publish -v --volume -w --workdir -u --user --name
    --network --entrypoint --platform --mount --project-name --profile"""
_CONTAINERS = [
    f"{program} {verb}"
    for program in ("docker", "podman", "docker compose", "docker-compose")
    for verb in ("run", "exec")
]
_WRAPPERS = {
    "sudo": "-u --user -g --group -C -D -h -p -R -T -U",
    "doas": "-u",
    "env": "-u --unset -C --chdir",
    "timeout": "-s --signal -k --kill-after",
    "nice": "-n",
    "stdbuf": "-i -o -e",
    "time": "-f -o",
    "watch": "-n",
    "xargs": "-a -d -E -I -L -n -P -s",
    "xvfb-run": "-n -s -f -e",
    "exec": "-a",
    **dict.fromkeys(["command", "builtin", "nohup", "setsid", "cross-env", "corepack"], ""),
    **dict.fromkeys(["uv run", "uvx", "uv tool run"], _UV),
    **dict.fromkeys(["npx", "pnpx", "bunx", "bun x", "npm exec", "npm x"], _NODE),
    **dict.fromkeys(["pnpm exec", "pnpm dlx", "yarn exec", "yarn dlx"], _NODE),
    **dict.fromkeys(["conda run", "mamba run", "micromamba run"], "-n --name -p --prefix"),
    **dict.fromkeys(["poetry run", "pipenv run", "pdm run", "hatch run", "rye run"], "-C -p"),
    **dict.fromkeys(["pipx run", "pixi run"], "--spec --python -e --environment"),
    **dict.fromkeys(_CONTAINERS, _DOCKER),
    "bundle exec": "",
    "coverage run": "--source --rcfile --include --omit --data-file",
    **dict.fromkeys(["python", "pypy"], "-W -X"),
    **dict.fromkeys(["node", "tsx", "ts-node"], "-r --require --import --loader"),
    **dict.fromkeys(["sh", "bash", "zsh", "dash"], "-o -O -eo -euo -euxo"),
    **dict.fromkeys(["ruby", "perl", "php", "source", "."], ""),
}
"""The words that start each wrapper, and those of its options that take a value."""
_SHELLS = ("sh", "bash", "zsh", "dash")
_STARTS_NOTHING = {
    "command": ("-v", "-V"),
    **dict.fromkeys(["python", "pypy"], ("-c", "-")),
    **dict.fromkeys(["node", "tsx", "ts-node"], ("-e", "--eval", "-p", "--print", "--check", "-")),
    **dict.fromkeys(["ruby", "perl", "php"], ("-e", "-r", "-c", "-l", "-pe", "-ne")),
    **dict.fromkeys(_SHELLS, ("-n", "-s")),
}
_PACKAGE_MANAGERS = ("npm", "pnpm", "yarn", "bun")
_SHORT_FOR = {"i": "install", "t": "test", "rm": "remove", "un": "uninstall", "up": "update"}
_THEIR_OWN = {"install", "test", "add", "remove", "link", "unlink", "env", "patch", "ls", "exec"}
_INLINE_SCRIPT = re.compile(r"-[a-z]*c[a-z]*")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_VERSION = re.compile(r"(?<=[a-z])(?:\d+(?:\.\d+)*)?(?:\.exe)?$|(?<=.)@[\w.^~-]+$")


def commands_in(line: str, succeeded: bool | None = None, depth: int = DEEPEST) -> list[Command]:
    """Return a line's commands, with those of a script that it hands to a shell."""
    found = []
    for command in parse(line, succeeded):
        found.append(command)
        for words in forms(command.words) if depth else ():
            if script := _script(words, command.stdin):
                found += commands_in(script, command.succeeded, depth - 1)
                break
    return found


def forms(words: Sequence[str]) -> Iterator[list[str]]:
    """Yield a command, and then what is left of it as each wrapper is taken off."""
    rest = list(words)
    for _ in range(DEEPEST):
        if not rest:
            return
        yield rest
        rest = _unwrapped(rest)


def program_of(word: str) -> str:
    """Return a program's name without its folder and version: `pip` for `.venv/bin/pip3.12`."""
    return _VERSION.sub("", posixpath.basename(word), count=1)


def spelled_out(words: Sequence[str]) -> list[str]:
    """Return one spelling of a package manager's command: `npm test` for `npm run test`."""
    if not words or program_of(words[0]) not in _PACKAGE_MANAGERS:
        return list(words)
    rest = _after_options(words[1:], _NODE)
    start = words[: len(words) - len(rest)]
    if len(rest) > 1 and rest[0] in ("run", "run-script"):
        return [*start, *rest[1:]]
    return [*start, *(_SHORT_FOR.get(word, word) for word in rest[:1]), *rest[1:]]


def _unwrapped(words: list[str]) -> list[str]:
    name, rest = program_of(words[0]), words[1:]
    if name == "find":
        starts = [index for index, word in enumerate(words) if word in ("-exec", "-execdir")]
        return words[starts[0] + 1 :] if starts else []
    if name not in _WRAPPERS:
        with_values = _NODE if name in _PACKAGE_MANAGERS else f"{_UV} {_DOCKER}"
        longer = name
        for _ in range(2):
            subcommand, *rest = _after_options(rest, with_values) or [""]
            if (longer := f"{longer} {subcommand}") in _WRAPPERS:
                inner = _after_options(rest, _WRAPPERS[longer])
                return inner[1:] if longer in _CONTAINERS else inner
        # These run a dependency's program by its bare name.
        inner = _after_options(spelled_out(words)[1:], _NODE)
        runs_it = name in _PACKAGE_MANAGERS[1:] and inner and inner[0] not in _THEIR_OWN
        return inner if runs_it else []
    inner = _after_options(rest, _WRAPPERS[name])
    options = rest[: len(rest) - len(inner)]
    if any(option in _STARTS_NOTHING.get(name, ()) for option in options) or _script(words):
        return []
    if name == "python" and options and re.fullmatch(r"-m\w+", options[-1]):
        return [options[-1][2:], *inner]
    return inner[1:] if name == "timeout" else inner


def _after_options(words: Sequence[str], with_values: str) -> list[str]:
    index, takes_value = 0, with_values.split()
    while index < len(words) and (words[index][:1] == "-" or _ASSIGNMENT.match(words[index])):
        if words[index] == "--":
            return list(words[index + 1 :])
        index += 2 if words[index] in takes_value else 1
    return list(words[index:])


def _script(words: list[str], stdin: str = "") -> str:
    """Return the text that a command has a shell run."""
    name = program_of(words[0])
    if name == "eval":
        return " ".join(words[1:])
    if name not in _SHELLS:
        return ""
    rest = _after_options(words[1:], _WRAPPERS[name])
    if any(map(_INLINE_SCRIPT.fullmatch, words[1 : len(words) - len(rest)])):
        return "".join(rest[:1])
    return "" if rest else stdin
