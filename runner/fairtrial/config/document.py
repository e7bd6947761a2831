"""YAML as people type it.

Every scalar stays text until a model asks for a number or a date, so `no`, `2024` and `1.10`
can be names. Each key remembers its line.
"""

import codecs
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import yaml

from fairtrial.errors import ConfigError
from fairtrial.guards import limits

Location = Sequence[str | int]

_PARSER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_NULLS = ("", "~", "null", "Null", "NULL")
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_TOO_DEEP = f"nesting is deeper than the limit of {limits.CONFIG_DEPTH} levels."
_QUOTE_IT = "Put the value in quotes."


class _Node(NamedTuple):
    value: Any
    line: int
    children: dict[Any, "_Node"]
    size: int = 1
    depth: int = 0


@dataclass(frozen=True)
class Document:
    name: str
    _root: _Node

    @property
    def data(self) -> Any:
        return self._root.value

    def where(self, location: Location) -> str:
        """The file and line of a key. Parts of the location that name nothing are skipped."""
        return f"{self.name}, line {self.line(location)}"

    def line(self, location: Location) -> int:
        node = self._root
        for part in location:
            node = node.children.get(part, node)
        return node.line


def decode(data: bytes, name: str) -> str:
    """Text with plain line ends, from UTF-8 or whatever its byte-order mark says."""
    encoding = next((code for mark, code in _MARKS if data.startswith(mark)), "utf-8")
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ConfigError(f"{name}, line {line}: this is not UTF-8.", "Save it as UTF-8.") from None
    if "\0" in text:
        raise ConfigError(f"{name} is not a UTF-8 text file.", "Save it as UTF-8.")
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def parse(data: bytes, name: str) -> Document:
    text = decode(data, name).removesuffix("\x1a")
    try:
        return Document(name, _Reader(yaml.parse(text, Loader=_PARSER), name).document())
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(error, text, name) from None
    except yaml.reader.ReaderError as error:
        found = chr(error.character) if isinstance(error.character, int) else error.character
        line = text.count("\n", 0, text.find(found)) + 1
        raise ConfigError(
            f"{name}, line {line}: YAML does not allow the character {found!r}.", "Remove it."
        ) from None


def _syntax_error(error: yaml.MarkedYAMLError, text: str, name: str) -> ConfigError:
    if "nesting depth" in str(error.problem):
        return ConfigError(f"{name}: {_TOO_DEEP}", "Flatten it.")
    number = error.problem_mark.line if error.problem_mark else 0
    start = error.context_mark.line if error.context_mark else number
    lines = text.split("\n")
    line = lines[min(number, len(lines) - 1)]
    indent = line[: len(line) - len(line.lstrip())]
    fix = "Check the indentation, and quote a value that has `: ` in it or starts with a symbol."
    if indent.strip(" "):
        fix = "Indent with plain spaces, not tabs or no-break spaces."
    elif line.startswith("```"):
        fix = "Remove the Markdown fence around it."
    elif odd := [
        n for n in (number, number - 1) if n >= 0 and ":\xa0" in "".join(lines[n : n + 1])
    ]:
        fix = f"Line {odd[0] + 1} has a no-break space after a colon: type a plain one."
    context = f" {error.context} from line {start + 1}" if start != number else ""
    return ConfigError(
        f"{name}, line {number + 1}: this is not valid YAML: {error.problem}{context}.", fix
    )


class _Reader:
    """Builds from the parser's events, so that limits apply before anything is expanded."""

    def __init__(self, events: Iterator[yaml.Event], name: str) -> None:
        self._events = events
        self._name = name
        self._anchors: dict[str, _Node] = {}
        self._count = 0

    def document(self) -> _Node:
        root = _Node(None, 1, {})
        for event in self._events:
            if isinstance(event, yaml.NodeEvent):
                node = self._node(event, 0)
                if node.value is not None and root.value is not None:
                    raise self._error(node.line, "a second document starts.", "Remove the `---`.")
                root = root if node.value is None else node
        return root

    def _node(self, event: Any, depth: int, is_key: bool = False) -> _Node:
        line = event.start_mark.line + 1
        if isinstance(event, yaml.AliasEvent):
            return self._alias(str(event.anchor), line, depth)
        self._spend(1, depth, line)
        if event.tag and event.tag != "tag:yaml.org,2002:str":
            raise self._error(line, "YAML reads the leading `!` as a tag.", _QUOTE_IT)
        if isinstance(event, yaml.ScalarEvent):
            null = event.value in _NULLS and not (event.style or event.tag or is_key)
            node = _Node(None if null else event.value, line, {})
        elif isinstance(event, yaml.SequenceStartEvent):
            items = [self._node(each, depth + 1) for each in self._members()]
            node = _collection([item.value for item in items], line, dict(enumerate(items)))
        else:
            pairs = self._pairs(depth + 1)
            node = _collection({key: each.value for key, each in pairs.items()}, line, pairs)
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _members(self) -> Iterator[yaml.Event]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _pairs(self, depth: int) -> dict[Any, _Node]:
        pairs: dict[Any, _Node] = {}
        for event in self._members():
            key = self._node(event, depth, is_key=True)
            if not isinstance(key.value, str):
                raise self._error(key.line, "a key must be plain text.", _QUOTE_IT)
            if key.value != key.value.lstrip():
                raise self._error(key.line, "a key starts with a blank.", "Use plain spaces.")
            if key.value in pairs:
                raise self._error(
                    key.line,
                    f"duplicate key `{key.value}`, first given on line {pairs[key.value].line}.",
                    "Keep one of them.",
                )
            pairs[key.value] = self._node(next(self._events), depth)._replace(line=key.line)
        return self._merged(pairs.pop("<<")) | pairs if "<<" in pairs else pairs

    def _merged(self, node: _Node) -> dict[Any, _Node]:
        sources = list(node.children.values()) if isinstance(node.value, list) else [node]
        if not all(isinstance(source.value, dict) for source in sources):
            raise self._error(node.line, "`<<` merges only mappings.", "Give it an alias of one.")
        return {key: each for source in sources[::-1] for key, each in source.children.items()}

    def _alias(self, anchor: str, line: int, depth: int) -> _Node:
        if anchor not in self._anchors:
            raise self._error(line, f"the alias `*{anchor}` has no finished anchor.", _QUOTE_IT)
        node = self._anchors[anchor]
        self._spend(node.size, depth + node.depth, line)
        return node._replace(line=line)

    def _spend(self, nodes: int, depth: int, line: int) -> None:
        self._count += nodes
        if depth > limits.CONFIG_DEPTH:
            raise self._error(line, _TOO_DEEP, "Flatten it.")
        if self._count > limits.CONFIG_NODES:
            cause = (
                f"with aliases expanded, it is over the limit of {limits.CONFIG_NODES:,} values."
            )
            raise self._error(line, cause, "Use fewer aliases, or split the suite.")

    def _error(self, line: int, cause: str, fix: str) -> ConfigError:
        return ConfigError(f"{self._name}, line {line}: {cause}", fix)


def _collection(value: object, line: int, children: dict[Any, _Node]) -> _Node:
    size = 1 + sum(child.size for child in children.values())
    depth = 1 + max((child.depth for child in children.values()), default=0)
    return _Node(value, line, children, size, depth)
