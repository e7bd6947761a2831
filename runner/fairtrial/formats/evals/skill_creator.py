"""Reads skill-creator's evals.json and trigger sets, in the shapes that authors give them."""

import json
import posixpath
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from fairtrial.agents.events import encodable
from fairtrial.agents.installed import MANIFEST
from fairtrial.config.document import decode
from fairtrial.errors import ConfigError
from fairtrial.files import File
from fairtrial.formats.evals.case import Case, CaseError, Cases, Grader, slug, trigger_case, unique
from fairtrial.guards import limits
from fairtrial.guards.paths import is_contained
from fairtrial.guards.text import one_line
from fairtrial.repo.trees import Tree, join

_LISTS = ("evals", "cases", "test_cases", "queries", "trigger_evals")
_TRIGGER_LISTS = {"should_trigger": True, "should_not_trigger": False}
_NAMES = ("name", "eval_name", "id")
_PROMPTS = ("prompt", "query", "question", "task")
_CRITERIA = ("assertions", "expectations", "expected_behavior")
_EXPECTED = ("expected_output", "ground_truth")
_TEXTS = ("text", "description", "check")


@dataclass
class EvalFile:
    tree: Tree
    path: str

    @cached_property
    def _data(self) -> Any:
        file = self.tree.read(self.path, limits.CONFIG_BYTES)
        try:
            return json.loads(decode(file.data if file else b"", self.path), strict=False)
        except json.JSONDecodeError as error:
            cause = f"{self.path}, line {error.lineno}: this is not valid JSON: {error.msg}."
            raise CaseError(cause, "Check its commas and quotes.") from None
        except (RecursionError, ValueError):
            raise CaseError(f"{self.path} nests too deeply.", "Flatten it.") from None

    @property
    def skill_name(self) -> str | None:
        """The skill that the file says it is for."""
        with suppress(ConfigError):
            name = self._data.get("skill_name") if isinstance(self._data, dict) else None
            return name if isinstance(name, str) else None
        return None

    @property
    def has_cases(self) -> bool:
        """Whether it holds a prompt with a way to grade it, as no fixture would."""
        grading = {*_CRITERIA, *_EXPECTED, "should_trigger"}
        with suppress(ConfigError):
            cases = (each.keys() for each in self._entries() if isinstance(each, dict))
            return any(keys & grading and keys & set(_PROMPTS) for keys in cases)
        return False

    def cases(self, skill_folder: str | None) -> Cases:
        """Return every case. Raises ConfigError if the file as a whole cannot be read."""
        found: dict[str, Case | CaseError] = {}
        for number, given in enumerate(self._entries(), 1):
            entry = _Entry(self, skill_folder, given, number)
            try:
                case = entry.case()
                found[unique(case.name, found)] = case
            except CaseError as error:
                found[unique(entry.name, found)] = error
        return list(found.items())

    def _entries(self) -> list[Any]:
        data = self._data
        if isinstance(data, list):
            return data
        keys = data if isinstance(data, dict) else {}
        if not any(key in keys for key in _LISTS) and any(key in keys for key in _PROMPTS):
            return [data]
        present = [key for key in (*_LISTS, *_TRIGGER_LISTS) if key in keys]
        if not present:
            raise CaseError(f"{self.path} has no `evals`.", "List its cases under that key.")
        # Beside the first, a key that holds no list is the author's own, such as a count.
        lists = [present[0], *(key for key in present[1:] if isinstance(keys[key], list))]
        return [_as_case(each, key) for key in lists for each in self._list(key)]

    def _list(self, key: str) -> list[Any]:
        if not isinstance(value := self._data[key], list):
            raise CaseError(f"{self.path}: `{key}` should be a list.", "Put its cases in [ ].")
        return value


@dataclass
class _Entry:
    file: EvalFile
    skill_folder: str | None
    given: Any
    number: int

    @cached_property
    def name(self) -> str:
        keys = self.given if isinstance(self.given, dict) else {}
        names = (slug(str(keys[key])) for key in _NAMES if isinstance(keys.get(key), str | int))
        return next(filter(None, names), str(self.number))

    def case(self) -> Case:
        if not isinstance(self.given, dict):
            raise self._error("it should be an object.", 'Write {"prompt": ...}.')
        prompt, expected = self._text(*_PROMPTS), self._text(*_EXPECTED)
        if not prompt:
            raise self._error("it has no `prompt`.", "Add one.")
        should = self.given.get("should_trigger")
        if should is not None and not isinstance(should, bool):
            raise self._error("`should_trigger` should be true or false.", "Use no quotes.")
        criteria = [text for key in _CRITERIA for text in self._criteria(key)]
        if not (criteria or expected):
            if should is None:
                raise self._error(
                    "it has no `assertions`, `expected_output` or `should_trigger`.",
                    "Add one of them, so that it can be graded.",
                )
            return trigger_case(prompt, should)
        graders = [Grader(str(n), _asking(text), 1, text) for n, text in enumerate(criteria, 1)]
        if not graders:
            graders = [
                Grader("expected", _asking(f"The work matches this: {expected}"), 1, expected)
            ]
        files, shown = self._files()
        if shown:
            prompt += f"\n\nInput files: {', '.join(shown)}"
        return Case(self.name, prompt, tuple(graders), should, expected, files)

    def _text(self, *keys: str) -> str:
        for key in keys:
            value = self.given.get(key)
            if isinstance(value, list) and all(isinstance(line, str) for line in value):
                value = "\n".join(value)
            if isinstance(value, dict) and keys == _EXPECTED:
                value = json.dumps(value, ensure_ascii=False)
            if value is not None and not isinstance(value, str):
                raise self._error(f"`{key}` should be text.", "Put it in quotes.")
            if value and value.strip():
                return _encodable(value).strip()
        return ""

    def _listed(self, key: str) -> list[Any]:
        value = self.given.get(key) or []
        if not isinstance(value, list | str):
            raise self._error(f"`{key}` should be a list.", "Put its items in [ ].")
        return value if isinstance(value, list) else [value]

    def _criteria(self, key: str) -> Iterator[str]:
        for index, each in enumerate(self._listed(key)):
            texts = [each.get(name) for name in _TEXTS] if isinstance(each, dict) else [each]
            text = next((text for text in texts if isinstance(text, str) and text.strip()), None)
            if text is None:
                raise self._error(f"`{key}[{index}]` has no text.", 'Write it as "text".')
            yield _encodable(text).strip()

    def _files(self) -> tuple[dict[str, File], list[str]]:
        """Return the input files by their paths in the workspace, and the paths to tell of."""
        tree, files, shown = self.file.tree, dict[str, File](), list[str]()
        for index, written in enumerate(self._listed("files")):
            if not isinstance(written, str) or not written.strip():
                raise self._error(f"`files[{index}]` should be a path.", "Put it in quotes.")
            written = posixpath.normpath(_encodable(written).strip().replace("\\", "/"))
            path = self._find(written)
            if self.skill_folder is not None and path == join(self.skill_folder, MANIFEST):
                continue  # Each arm has its own, and a copy would give one arm's to the other.
            there = written if is_contained(written) else path
            if file := tree.read(path):
                files[there] = file
            else:
                files |= {join(there, name): each for name, each in tree.files(path).items()}
            shown.append(there)
        return files, shown

    def _find(self, written: str) -> str:
        own = posixpath.dirname(self.file.path)
        for folder in (self.skill_folder, own, posixpath.dirname(own), ""):
            with suppress(ConfigError):
                path = "" if folder is None else join(folder, written)
                if path not in ("", folder, own) and self.file.tree.exists(path):
                    return path
        raise self._error(
            f"`files` names {one_line(written, 200)}, which is not in the repository.",
            "Commit it, with its path from the skill's folder.",
        )

    def _error(self, cause: str, fix: str) -> CaseError:
        return CaseError(f"{self.file.path}, case {self.name}: {cause}", fix)


def _as_case(given: Any, key: str) -> Any:
    """Return an item of a list, with what the list's key says of it."""
    if key not in _TRIGGER_LISTS:
        return given
    keys = given if isinstance(given, dict) else {"query": given}
    return {**keys, "should_trigger": _TRIGGER_LISTS[key]}


def _asking(question: str) -> dict[str, Any]:
    return {"require": {"ask": question}}


def _encodable(text: str) -> str:
    """JSON can spell half of a surrogate pair, or a NUL, which no file or process can take."""
    return encodable(text).replace("\0", "")
