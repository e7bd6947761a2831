"""Finds the single commands in a command line, and what the line's status says of each."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import takewhile
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Language, Node

_JOINING = ("list", "pipeline", "redirected_statement")
_GROUPS = ("program", "subshell", "compound_statement")
_REDIRECTS = ("file_redirect", "heredoc_redirect", "herestring_redirect")
_SIMPLE = ("command", "declaration_command", "unset_command")
_OPERATORS = ("&&", "||", "|", "|&")
_MOST_FEEDERS = 20
_PIPEFAIL = re.compile(r"\bset\s+(?:-\w+\s+)*-\w*o\s+pipefail\b")
_ERREXIT = re.compile(r"\bset\s+-[a-z]*e")
_HEREDOC = re.compile(r"""(?<!<)<<-?[ \t]*(['"]?)([A-Za-z_]\w*)\1""")
_ESCAPE = re.compile(r"\\(.)", re.DOTALL)
_ESCAPE_IN_QUOTES = re.compile(r'\\([$`"\\\n])')


@dataclass
class Command:
    """A program with its arguments."""

    words: list[str]
    text: str
    """As it was written."""
    succeeded: bool | None = None
    """None where the line's status does not tell, as before a pipe."""
    writes: list[str] = field(default_factory=list)
    """The files that its output is sent to."""
    reads: list[str] = field(default_factory=list)
    """The files that its input comes from."""
    stdin: str = ""
    """The text of a here-document."""
    fed_by: list["Command"] = field(default_factory=list, compare=False, repr=False)
    """The commands before it in its pipeline."""

    @property
    def plain(self) -> str:
        """Its words, without quotes."""
        return " ".join(self.words)


@dataclass
class _Link:
    """A command or a group, with the operator before it and the redirections after it."""

    operator: str
    node: "Node"
    redirects: list["Node"] = field(default_factory=list)


def parse(line: str, succeeded: bool | None = None) -> list[Command]:
    """Return a line's commands in the order that they run. `succeeded` is the whole line's.

    What stands around a syntax error still counts. Raises RecursionError for absurd nesting.
    """
    reader = _Reader(bool(_PIPEFAIL.search(line)), bool(_ERREXIT.search(line)))
    return list(reader.commands(_tree(line), succeeded))


def is_well_formed(line: str) -> bool:
    """Return whether the parser understands all of a line."""
    return not _tree(line).has_error


def _tree(line: str) -> "Node":
    from tree_sitter import Parser

    def parsed(text: str) -> "Node":
        return Parser(_bash()).parse(text.encode(errors="replace") + b"\n").root_node

    root = parsed(line)
    return parsed(_with_here_strings(line)) if root.has_error and "<<" in line else root


def _with_here_strings(script: str) -> str:
    """Rewrite here-documents, since the grammar fails on a line like `a <<END 2>&1 | b; c`."""
    lines = iter(script.split("\n"))

    def here_string(start: re.Match[str]) -> str:
        body = takewhile(lambda line: line.lstrip("\t") != start[2], lines)
        return "<<< " + shlex.quote("\n".join(body))

    return "\n".join(_HEREDOC.sub(here_string, line) for line in lines)


@cache
def _bash() -> "Language":
    import tree_sitter_bash
    from tree_sitter import Language

    return Language(tree_sitter_bash.language())


@dataclass(frozen=True)
class _Reader:
    pipefail: bool
    errexit: bool

    def commands(self, node: "Node", succeeded: bool | None) -> Iterator[Command]:
        if node.type in _GROUPS:
            yield from self._sequence(node, succeeded)
        elif node.type in (*_JOINING, *_SIMPLE):
            yield from self._chain(_links(node), succeeded)
        elif node.type == "negated_command":
            opposite = None if succeeded is None else not succeeded
            yield from self.commands(node.named_children[0], opposite)
        else:
            yield from self._inside(node)

    def _inside(self, node: "Node") -> Iterator[Command]:
        for child in node.named_children:
            yield from self.commands(child, None)

    def _sequence(self, node: "Node", succeeded: bool | None) -> Iterator[Command]:
        statements = [child for child in node.named_children if child.type != "comment"]
        for statement in statements:
            following = statement.next_sibling
            if following and following.type == "&":
                status = None
            elif statement == statements[-1]:
                status = succeeded
            else:
                stops_the_rest = self.errexit and len(_pipelines(_links(statement))) == 1
                status = True if stops_the_rest and succeeded else None
            yield from self.commands(statement, status)

    def _chain(self, links: list[_Link], succeeded: bool | None) -> Iterator[Command]:
        """Work back from the end: `a && b` succeeds only if both do, and `a || b` fails so."""
        pipelines = _pipelines(links)
        statuses = []
        for pipeline in reversed(pipelines):
            operator = pipeline[0].operator
            statuses.append(None if operator == "||" and succeeded else succeeded)
            if (operator, succeeded) not in (("&&", True), ("||", False)):
                succeeded = None
        for pipeline, status in zip(pipelines, reversed(statuses), strict=True):
            earlier: list[Command] = []
            for link in pipeline:
                is_told = link is pipeline[-1] or (self.pipefail and status)
                stage = list(self._link(link, status if is_told else None))
                for command in stage:
                    command.fed_by = [*earlier, *command.fed_by]
                earlier = [*earlier, *stage][-_MOST_FEEDERS:]
                yield from stage

    def _link(self, link: _Link, succeeded: bool | None) -> Iterator[Command]:
        node = link.node
        if node.type in _SIMPLE:
            yield from self._inside(node)
            found = [Command(_words(node), _text(node), succeeded)]
        else:
            found = list(self.commands(node, succeeded))
        for redirect in link.redirects:
            for part in redirect.named_children:
                if part.type not in (*_JOINING, *_SIMPLE, *_GROUPS):
                    yield from self.commands(part, None)
        own = [child for child in node.children if child.type in _REDIRECTS]
        for redirect in [*own, *link.redirects] if found else ():
            _redirect(found[-1], redirect)
        yield from (command for command in found if command.words or command.writes)


def _links(node: "Node") -> list[_Link]:
    """Flatten lists and pipelines, since the grammar nests them wrongly around a redirection."""
    links: list[_Link] = []
    operator, waiting = "", [node]
    while waiting:
        part = waiting.pop()
        if part.type in _JOINING:
            waiting += reversed(part.children)
        elif part.type in _OPERATORS:
            operator = part.type
        elif part.type in _REDIRECTS and links:
            links[-1].redirects.append(part)
            if part.type == "heredoc_redirect":  # The rest of its first line lies inside it.
                rest = (*_OPERATORS, *_JOINING, *_SIMPLE, *_GROUPS, "file_redirect")
                waiting += reversed([child for child in part.children if child.type in rest])
        elif part.is_named and part.type != "comment":
            links.append(_Link(operator, part))
    return links


def _pipelines(links: list[_Link]) -> list[list[_Link]]:
    pipelines: list[list[_Link]] = []
    for link in links:
        if link.operator in ("|", "|&") and pipelines:
            pipelines[-1].append(link)
        else:
            pipelines.append([link])
    return pipelines


def _redirect(command: Command, node: "Node") -> None:
    if node.type == "file_redirect":
        targets = [_value(each) for each in node.children_by_field_name("destination")]
        sign = next((child.type for child in node.children if not child.is_named), "")
        if sign in (">", ">>", "&>", "&>>", ">|"):
            command.writes += targets[:1]
        elif sign == "<":
            command.reads += targets[:1]
        command.words += targets[1:]  # In `a >file b`, b is an argument.
    elif node.type == "herestring_redirect":
        command.stdin = "".join(map(_value, node.named_children[-1:]))
    else:
        command.stdin = "".join(_text(c) for c in node.children if c.type == "heredoc_body")
        command.words += map(_value, node.children_by_field_name("argument"))


def _words(node: "Node") -> list[str]:
    if node.type != "command":
        return [_value(child) for child in node.children]
    parts = [*node.children_by_field_name("name"), *node.children_by_field_name("argument")]
    return [_value(part) for part in parts if not part.is_missing and part.text]


def _value(node: "Node") -> str:
    """Return a word without its quotes. A variable or a substitution stays as it is written."""
    text = _text(node)
    if node.type in ("command_name", "concatenation"):
        return "".join(map(_value, node.children))
    if node.type == "raw_string":
        return text[1:-1]
    if node.type == "ansi_c_string":
        return text[2:-1].replace("\\n", "\n")
    if node.type == "string":
        return _ESCAPE_IN_QUOTES.sub(_unescaped, text.strip()[1:-1])
    return _ESCAPE.sub(_unescaped, text) if node.type == "word" else text


def _unescaped(escape: re.Match[str]) -> str:
    return "" if escape[1] == "\n" else escape[1]


def _text(node: "Node") -> str:
    return (node.text or b"").decode(errors="replace")
