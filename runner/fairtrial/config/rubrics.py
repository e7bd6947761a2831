"""A rubric written inline or in a file."""

import json
import re
from collections.abc import Mapping
from typing import Any

from fairtrial.config.document import Document, decode, parse
from fairtrial.config.schema import DimensionEntry, Dimensions
from fairtrial.config.source import Source
from fairtrial.config.validation import validated
from fairtrial.errors import ConfigError
from fairtrial.records.judgement import Dimension
from fairtrial.repo.trees import join

_SURROGATES = re.compile(r"(?<!\\)\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}", re.IGNORECASE)


def read(
    rubric: str | Mapping[str, DimensionEntry] | None, source: Source
) -> tuple[str | None, list[Dimension]]:
    """A preset's name, or else the dimensions."""
    if not isinstance(rubric, str):
        return None, _listed(rubric) if rubric else []
    if "/" in rubric or "." in rubric or source.tree.read(join(source.folder, rubric)):
        return None, from_file(source.text(rubric).encode(), rubric)
    return rubric.lower(), []


def from_file(data: bytes, name: str) -> list[Dimension]:
    """YAML or JSON: as `rubric` is written inline, or NASDE's list of `dimensions`."""
    document = parse(_as_yaml(data, name) if name.lower().endswith(".json") else data, name)
    given = document.data
    if isinstance(given, dict) and isinstance(given.get("dimensions"), list):
        given = _by_name(given["dimensions"], document)
    kind: Any = Dimensions
    return _listed(validated(kind, document, given))


def _as_yaml(data: bytes, name: str) -> bytes:
    """JSON is YAML but for tabs and escaped surrogate pairs. Its lines stay where they are."""
    text = decode(data, name).replace("\t", " ")
    return _SURROGATES.sub(lambda pair: json.loads(f'"{pair[0]}"'), text).encode()


def _by_name(items: list[Any], document: Document) -> dict[str, Any]:
    named: dict[str, Any] = {}
    for index, item in enumerate(items):
        name = item.get("name") if isinstance(item, dict) else None
        if not isinstance(name, str) or name in named:
            where = document.where(["dimensions", index])
            raise ConfigError(f"{where}: each dimension needs a `name` of its own.")
        named[name] = {
            "max" if key == "max_score" else key: value
            for key, value in item.items()
            if key != "name"
        }
    return named


def _listed(entries: Mapping[str, DimensionEntry]) -> list[Dimension]:
    if not any(entry.weight for entry in entries.values()):
        raise ConfigError("every dimension of the rubric has weight 0.", "Give one a weight.")
    return [Dimension(name=name, **entry.model_dump()) for name, entry in entries.items()]
