"""Describes the interface of the installed fairtrial, in the form of `surface.json`.

`python -m tests.released.surface` prints it. The stored file is that output for the release
e13acfa. A later release adds a file of its own, and never replaces this one.
"""

import ast
import dataclasses
import importlib
import inspect
import json
import pkgutil
from pathlib import Path

import click
import yaml
from pydantic import BaseModel

import fairtrial
from fairtrial.cli.main import fairtrial as command_line
from fairtrial.config.schema import ConfigFile

PROJECT = Path(__file__).parents[2]


def commands():
    """Each command's flags and arguments."""
    context = click.Context(command_line)
    found = {}
    for name in command_line.list_commands(context):
        parameters = command_line.get_command(context, name).params
        found[name] = sorted(flag for each in parameters for flag in each.opts)
    return found


def config_keys():
    """Each key of fairtrial.yml, as a dotted path in which `*` is a name of the user's."""
    schema = ConfigFile.model_json_schema()

    def below(node, path):
        if "$ref" in node:
            yield from below(schema["$defs"][node["$ref"].rpartition("/")[2]], path)
        for choice in node.get("anyOf", []) + node.get("oneOf", []):
            yield from below(choice, path)
        if "items" in node:
            yield from below(node["items"], path)
        named = [node.get("additionalProperties"), *node.get("patternProperties", {}).values()]
        for inner in named:
            if isinstance(inner, dict):
                yield from below(inner, [*path, "*"])
        for key, inner in node.get("properties", {}).items():
            yield ".".join([*path, key])
            yield from below(inner, [*path, key])

    return sorted(set(below(schema, [])))


def action():
    """The Action's inputs with their defaults, and its outputs."""
    definition = yaml.safe_load((PROJECT / "action.yml").read_text())
    inputs = {name: each.get("default") for name, each in definition["inputs"].items()}
    return {"inputs": inputs, "outputs": sorted(definition["outputs"])}


def parameters(function):
    """A signature as words: `name`, `name=` with a default, `*`, `*args` and `**options`."""
    try:
        signature = inspect.signature(function)
    except (TypeError, ValueError):
        return None
    words = []
    for each in signature.parameters.values():
        if each.kind is each.KEYWORD_ONLY and not any(word.startswith("*") for word in words):
            words.append("*")
        stars = {each.VAR_POSITIONAL: "*", each.VAR_KEYWORD: "**"}.get(each.kind, "")
        words.append(stars + each.name + ("" if each.default is each.empty else "="))
    return " ".join(words)


def fields(kind):
    if issubclass(kind, BaseModel):
        return list(kind.model_fields)
    if dataclasses.is_dataclass(kind):
        return [each.name for each in dataclasses.fields(kind)]
    return []


def signature_of(value):
    """The parameters of a function, a method or a constructor. Anything else has none."""
    if inspect.isclass(value) and issubclass(value, BaseModel):
        required = [name for name, each in value.model_fields.items() if each.is_required()]
        optional = [f"{name}=" for name in value.model_fields if name not in required]
        return " ".join(["*", *required, *optional])
    if inspect.isclass(value) or inspect.isfunction(value) or inspect.ismethod(value):
        return parameters(value)
    return parameters(value) if hasattr(value, "__wrapped__") else None


def _defined_names(module):
    for node in ast.parse(inspect.getsource(module)).body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield node.name
        elif isinstance(node, ast.Assign | ast.AnnAssign) and "TypeVar(" not in ast.unparse(node):
            for target in getattr(node, "targets", None) or [node.target]:
                yield from (each.id for each in ast.walk(target) if isinstance(each, ast.Name))
    yield from getattr(module, "__all__", [])


def _members(kind):
    ours = [base for base in kind.__mro__ if base.__module__.startswith("fairtrial")]
    names = {name for base in ours for name in vars(base)} | set(fields(kind))
    return sorted(name for name in names if not name.startswith(("_", "model_config")))


def modules():
    """Each module's public names, and each class's members, with their signatures."""
    found = {}
    for info in pkgutil.walk_packages(fairtrial.__path__, "fairtrial."):
        if info.name.endswith("__main__"):
            continue
        module = importlib.import_module(info.name)
        names = found[info.name] = {}
        for name in _defined_names(module):
            if name.startswith("_"):
                continue
            value = getattr(module, name)
            names[name] = signature_of(value)
            if inspect.isclass(value) and value.__module__ == info.name:
                for member in _members(value):
                    names[f"{name}.{member}"] = signature_of(getattr(value, member, None))
    return found


if __name__ == "__main__":
    parts = {"commands": commands(), "config": config_keys(), "action": action()}
    print(json.dumps({**parts, "modules": modules()}, indent=0, sort_keys=True))
