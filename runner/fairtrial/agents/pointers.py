"""Reads the shapes that the CLIs' settings files share: hooks, MCP entries and paths."""

import json
import posixpath
import re
import tomllib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import yaml

from fairtrial.agents.base import Pointer
from fairtrial.agents.events import Fields
from fairtrial.agents.shell_words import programs_in, simple_commands
from fairtrial.guards.text import one_line
from fairtrial.records.parts import PartKind

FRONT_MATTER = re.compile(r"---[ \t]*\r?\n(.*?\n)?---", re.DOTALL)
_UNQUOTED = re.compile(r"^(description|argument-hint):[ \t]+([^|>\s].*)$", re.MULTILINE)
_STRING = r'("(?:[^"\\\n]|\\.)*")'
_COMMENT = re.compile(rf"{_STRING}|//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_VARIABLE = re.compile(r"\$(?:(\w+)|\{(\w+)(?::?-[^}]*)?\})")
_GIT_TOP = re.compile(r"(\$\(|`)(git rev-parse --show-toplevel|pwd)[^)`]{0,40}[)`]")
_SUBSTITUTION = re.compile(r"\$\(([^()]+)\)")
_LOOKS_FIRST = re.compile(r"\|\||\btest -|\[ +[-!]|\bcommand -v\b")
_MADE_LATER = {"node_modules", ".venv", "venv", "dist", "build", "target"}
_BASH_WORDS = {"source", "function", "declare", "shopt", "let", "pushd", "select"}
_TOP = "\0"
"""Stands for the repository's top at the start of a word."""


class UnreadableError(Exception):
    """The CLI could not parse a settings file. The message says why."""


def parse_json(text: str, *, comments: bool = False, bom: bool = True) -> Fields:
    """Parse a JSON object. An empty file counts as an empty one.

    `comments` and `bom` say whether the CLI accepts those in this file.
    """
    if text.startswith("\ufeff") and not bom:
        raise UnreadableError("It starts with a byte order mark. Save it as UTF-8 without one.")
    text = text.removeprefix("\ufeff")
    if comments:
        text = without_comments(text)
    try:
        value = json.loads(text if text.strip() else "{}")
    except (ValueError, RecursionError) as error:
        raise UnreadableError(f"It is not valid JSON: {error}.") from error
    if not isinstance(value, dict):
        raise UnreadableError("It is not a JSON object.")
    return Fields(value)


def without_comments(text: str) -> str:
    """Return JSON with its comments blanked, so that all else keeps its place."""
    return _COMMENT.sub(lambda found: found[1] or re.sub(r".", " ", found[0]), text)


def parse_toml(text: str) -> Fields:
    try:
        return Fields(tomllib.loads(text.removeprefix("\ufeff")))
    except (ValueError, RecursionError) as error:
        raise UnreadableError(f"It is not valid TOML: {error}.") from error


def front_matter(text: str) -> Fields:
    """Parse a Markdown file's front matter, with every value as text."""
    found = FRONT_MATTER.match(text.removeprefix("\ufeff"))
    if not found or not found[1]:
        return Fields()
    # The CLIs forgive a colon in an unquoted description.
    quoted = _UNQUOTED.sub(lambda line: f"{line[1]}: {json.dumps(line[2].strip())}", found[1])
    for candidate in (found[1], quoted):
        try:
            # An alias can make a small file stand for a huge value.
            if not any(isinstance(each, yaml.AliasEvent) for each in yaml.parse(candidate)):
                return Fields(yaml.load(candidate, yaml.BaseLoader))
        except (yaml.YAMLError, ValueError, RecursionError):
            continue
    return Fields(dict(re.findall(r"(?m)^([\w-]+):[ \t]*([^\r\n]*)", found[1])))


def or_problem(path: str, find: Callable[[], Iterable[Pointer]]) -> list[Pointer]:
    """Return what `find` finds in a file, or the one pointer that says why it is unreadable."""
    try:
        return list(find())
    except UnreadableError as error:
        return [Pointer("settings", path, str(error), problem=one_line(str(error)))]
    except RecursionError:
        return [Pointer("settings", path, "", problem="It is nested too deeply.")]


def folder_above(path: str, name: str) -> str | None:
    """Return the folder that holds `name`, if `path` is or lies in something of that name."""
    before, found, _ = f"/{path}/".rpartition(f"/{name}/")
    return before.removeprefix("/") if found else None


def one_or_many(fields: Fields, key: str) -> list[str]:
    """Return a setting that may be one text or a list of them."""
    return [fields.text(key)] if fields.text(key) else fields.texts(key)


def definition(value: object) -> str:
    """Spell a parsed value so that layout and the order of keys do not matter."""
    return json.dumps(value, sort_keys=True, default=str)


@dataclass(frozen=True)
class Origin:
    """Turns what one settings file says into pointers with repository paths."""

    folder: str | None
    """What relative paths start from. None if that is not a folder of this repository."""
    variables: Mapping[str, str] = field(default_factory=dict)
    """The folders that the CLI's variables stand for."""

    def path(self, written: str) -> str | None:
        """Return the repository path of a word, or None if it does not name one."""
        word = _VARIABLE.sub(self._value, written.replace(_TOP, ""))
        if word.startswith(_TOP):
            word = word[1:].lstrip("/")
        elif self.folder is None or not word or word.startswith(("/", "~", "-")):
            return None
        else:
            word = posixpath.join(self.folder, word)
        if re.search(r"[$`\0\n]|://", word):
            return None
        path = posixpath.normpath(word)
        return "" if path == "." else path

    def _value(self, reference: re.Match[str]) -> str:
        name = reference[1] or reference[2]
        folder = self.folder if name == "PWD" else self.variables.get(name)
        return reference[0] if folder is None else _TOP + folder

    def setting(self, name: str, written: Sequence[str], *, required: bool = True) -> list[Pointer]:
        """Return the pointer of a setting that names files or folders, if it names any."""
        paths = tuple(filter(None, map(self.path, written)))
        if not paths:
            return []
        sure = tuple(path for path in paths if required and not re.search(r"[*?\[]", path))
        return [Pointer("settings", name, definition(written), paths=paths, required=sure)]

    def shell(self, kind: PartKind, name: str, value: object, line: str) -> Pointer:
        """Return the pointer of something that runs a shell command line."""
        commands = simple_commands(_GIT_TOP.sub("${PWD}", line))
        pointer = self.running(kind, name, value, commands)
        return replace(pointer, required=(), program=None) if _LOOKS_FIRST.search(line) else pointer

    def running(
        self, kind: PartKind, name: str, value: object, commands: Sequence[Sequence[str]]
    ) -> Pointer:
        """Return the pointer of something that runs these commands, each given as its words."""
        here, words, required = self, list[str | None](), list[str | None]()
        for command in commands:
            if command[0] == "cd":
                here = replace(here, folder=here.path(command[-1]))
                continue
            words += (here.path(word) for word in _file_words(command))
            required += map(here.path, programs_in(command))
        sure = [path for path in required if path and not _MADE_LATER & set(path.split("/"))]
        return Pointer(
            kind,
            name,
            definition(value),
            words=tuple(dict.fromkeys(filter(None, words))),
            required=tuple(dict.fromkeys(sure)),
            program=self._program(commands[0][0]) if commands else None,
        )

    def _program(self, word: str) -> str | None:
        if "/" not in word:
            return word if re.fullmatch(r"[\w.+-]+", word) and word not in _BASH_WORDS else None
        if re.fullmatch(r"/[\w./+-]+", word):
            return word
        path = self.path(word)
        return path and f"./{path}"

    def hooks(self, events: Fields) -> list[Pointer]:
        """Return a pointer for each hook of a table from events to groups of hooks."""
        found = []
        for event in events.raw:
            for group in events.each(event):
                for hook in group.each("hooks"):
                    value = [group.raw.get("matcher"), hook.raw]
                    if "args" in hook.raw:
                        command = [hook.text("command"), *hook.texts("args")]
                        found.append(self.running("hook", event, value, [command]))
                    else:
                        found.append(self.shell("hook", event, value, hook.text("command")))
        return found

    def servers(self, table: Fields) -> list[Pointer]:
        """Return a pointer for each MCP server of a table by name, unless it is switched off."""
        found = []
        for name, entry in table.entries():
            if not entry or entry.raw.get("enabled") is False:
                continue
            here = replace(self, folder=self.path(entry.text("cwd") or "."))
            command = [entry.text("command"), *entry.texts("args")]
            pointer = here.running("mcp", name, entry.raw, [command])
            url = entry.text("httpUrl") or entry.text("url")
            url = re.sub(r"\$\{\w+:-([^}]*)\}", r"\1", url)
            found.append(replace(pointer, url=url or None))
        return found


def _file_words(command: Sequence[str]) -> list[str]:
    """Return the words of a command that may name a file."""
    words = []
    for before, word in zip(["", *command], command, strict=False):
        if before == "-m":
            module = word.replace(".", "/")
            words += [f"{module}.py", f"{module}/__main__.py"]
        elif before in ("-c", "-lc") and word != command[0]:
            words += [each for inner in simple_commands(word) for each in inner]
        elif inside := "\n".join(_SUBSTITUTION.findall(word)):
            words += [each for inner in simple_commands(inside) for each in inner]
        else:
            words.append(re.sub(r"^[\w-]+=", "", word))
    return words
