"""Reads the TOML and JSON files of Harbor and NASDE into models that tolerate unknown keys."""

import json
import tomllib
from collections.abc import Iterator
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from fairtrial.config.document import decode
from fairtrial.config.spelling import nearest
from fairtrial.errors import ConfigError
from fairtrial.guards.limits import CONFIG_BYTES, MB

_PASTED = {
    "```": "Remove any Markdown fence around it.",
    "\xa0": "Replace its no-break spaces with plain ones.",
    "“": "Use straight quotes.",
}


class Table(BaseModel):
    model_config = ConfigDict(
        extra="allow",
        frozen=True,
        defer_build=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
    )


T = TypeVar("T", bound=BaseModel)


def parse(data: bytes, path: str) -> Any:
    """Return the value in a .toml or .json file."""
    if len(data) > CONFIG_BYTES:
        raise ConfigError(f"{path} is larger than {CONFIG_BYTES // MB} MB.", "Shorten it.")
    kind, loads = ("JSON", json.loads) if path.endswith(".json") else ("TOML", tomllib.loads)
    text = decode(data, path)
    try:
        return loads(text)
    except ValueError as error:
        fix = next((fix for pasted, fix in _PASTED.items() if pasted in text), "Correct it.")
        raise ConfigError(f"{path} is not valid {kind}: {error}.", fix) from error
    except RecursionError as error:
        raise ConfigError(f"{path} is nested too deeply.", "Flatten it.") from error


def validate(model: type[T], value: Any, path: str) -> T:
    """Check a value against a model. Raises ConfigError, naming the first key that is wrong."""
    try:
        return model.model_validate(value)
    except ValidationError as error:
        first = error.errors()[0]
        key = "".join(f"[{at}]" if isinstance(at, int) else f".{at}" for at in first["loc"])
        if first["type"] == "missing":
            raise ConfigError(f"{path}: `{key[1:]}` is missing.", "Add it.") from error
        reason = first["msg"]
        if first["type"] == "value_error":
            reason = str(first["ctx"]["error"])
        elif first["type"] == "model_type":
            reason = "Input should be a table of keys and values"
        where = f"{path}: `{key.lstrip('.')}`" if key else path
        raise ConfigError(f"{where}: {reason}.", "Correct it.") from error


def unknown_keys(table: BaseModel, prefix: str = "") -> Iterator[str]:
    """Yield each key that no model knows, with the nearest one that is valid there."""
    known = type(table).model_fields
    for key in table.model_extra or {}:
        if near := nearest(key, known):
            yield f"`{prefix}{key}` (did you mean `{near}`?)"
        else:
            yield f"`{prefix}{key}`"
    for key in known:
        children = getattr(table, key)
        if isinstance(children, dict):
            children = children.values()
        elif not isinstance(children, list):
            children = [children]
        for child in children:
            if isinstance(child, Table):
                yield from unknown_keys(child, f"{prefix}{key}.")
