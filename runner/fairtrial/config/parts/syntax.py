"""Tells whether a mix of two versions of a file is still something that its reader can parse."""

import ast
import warnings

import yaml

from fairtrial.agents.pointers import FRONT_MATTER, UnreadableError, parse_json, parse_toml
from fairtrial.agents.skills import filled_fields
from fairtrial.files import File

_PARSED = (".json", ".jsonc", ".toml", ".yml", ".yaml", ".py", ".md", ".mdc")
"""The endings of the files that a mix can break. Of Markdown, only the front matter counts."""


def can_break(path: str, base: File, head: File) -> bool:
    """Tell whether two versions of a file differ in something that has to parse."""
    return path.endswith(_PARSED) and _parsed_text(path, base) != _parsed_text(path, head)


def is_sound(path: str, mix: File, base: File, head: File) -> bool:
    """Tell whether a mix parses, or is as one of the arms in all that has to."""
    text = _parsed_text(path, mix)
    if text in (_parsed_text(path, base), _parsed_text(path, head)):
        return True
    if path.endswith((".md", ".mdc")):
        return bool(text) and filled_fields(text) is not None
    try:
        _parse(path, text)
    except (UnreadableError, yaml.YAMLError, SyntaxError, ValueError, RecursionError):
        return False
    return True


def _parsed_text(path: str, file: File) -> str:
    text = file.text.replace("\r\n", "\n")
    if not path.endswith((".md", ".mdc")):
        return text
    if found := FRONT_MATTER.match(text):
        return found[1] or "\n"
    return "[" if text.startswith("---") else ""  # Front matter with no end parses as nothing.


def _parse(path: str, text: str) -> None:
    if path.endswith((".json", ".jsonc")):
        parse_json(f'{{"value": {text}\n}}', comments=True)
    elif path.endswith(".toml"):
        parse_toml(text)
    elif path.endswith((".yml", ".yaml")):
        list(yaml.compose_all(text, yaml.BaseLoader))
    elif path.endswith(".py"):
        with warnings.catch_warnings(action="ignore"):
            ast.parse(text)
