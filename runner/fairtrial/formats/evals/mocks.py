"""Reads the stand-ins for a plugin's MCP servers."""

import posixpath
import re
from collections.abc import Sequence
from typing import Any

from fairtrial.agents import registry
from fairtrial.agents.claude_pointers import MANIFEST as PLUGIN_MANIFEST
from fairtrial.agents.events import Fields
from fairtrial.config.session import MockTool
from fairtrial.config.validation import validated
from fairtrial.errors import ConfigError
from fairtrial.formats.evals.javascript import pattern_of
from fairtrial.formats.evals.markdown import read_markdown
from fairtrial.formats.evals.owners import Owner
from fairtrial.formats.evals.plugin_schema import MockEntry
from fairtrial.repo.trees import Tree, join

_TYPES = ("string", "number", "boolean", "array", "object")
_REGEX = re.compile(r"/(.+)/([a-z]*)", re.DOTALL)


def read_mocks(tree: Tree, folders: Sequence[str], owner: Owner) -> dict[str, dict[str, MockTool]]:
    """Return the tools of each server. A later folder's mock prevails."""
    paths = {
        (path.split("/")[-2], posixpath.basename(path).removesuffix(".md")): path
        for folder in folders
        for path in tree.paths(join(folder, "mocks"))
        if path.endswith(".md") and path.count("/") == join(folder, "mocks").count("/") + 2
    }
    own = _own_servers(tree, owner) if paths else []
    servers: dict[str, dict[str, MockTool]] = {}
    for (server, tool), path in paths.items():
        if not server.startswith("."):
            name = f"plugin_{owner.plugin}_{server}" if server in own else server
            servers.setdefault(re.sub(r"[^\w-]", "_", name), {})[tool] = _tool(tree, path, tool)
    return servers


def _own_servers(tree: Tree, owner: Owner) -> list[str]:
    """Return the servers that the plugin declares, whose tools Claude Code names after it."""
    if owner.plugin_folder is None:
        return []

    def read(path: str) -> str | None:
        file = tree.read(path)
        return file.text if file else None

    paths = (join(owner.plugin_folder, name) for name in (PLUGIN_MANIFEST, ".mcp.json"))
    claude = registry.find("claude")
    pointers = (each for path in paths for each in claude.pointers(path, read(path) or "", read))
    return [pointer.name for pointer in pointers if pointer.kind == "mcp"]


def _tool(tree: Tree, path: str, name: str) -> MockTool:
    document, body = read_markdown(tree, path)
    entry = validated(MockEntry, document, document.data or {})
    if entry.type == "agent" or name == "_server":
        raise ConfigError(
            f"{document.where(['type'])}: a mock of `type: agent` cannot be honoured.",
            "Give it a fixed answer.",
        )
    folder = posixpath.dirname(path)
    saved = tree.read(join(folder, "_tools.json"))
    listed = Fields.parse(saved.text if saved else "").each("tools")
    described = next((each.raw for each in listed if each.text("name") == name), {})
    files = tree.files(folder) if "{{file:" in body else {}
    try:
        expect = {key: _expectation(value) for key, value in entry.expect.items()}
    except (ValueError, re.error) as error:
        cause = f"{document.where(['expect'])}: `expect` has a bad pattern: {error}."
        raise ConfigError(cause, "Repair it.") from None
    fixtures = {name: file.text for name, file in files.items() if not file.link}
    return MockTool(body, entry.error, expect, dict(described), fixtures)


def _expectation(value: str | list[str]) -> dict[str, Any]:
    if isinstance(value, list):
        return {"one_of": value}
    if value in _TYPES:
        return {"type": value}
    if found := _REGEX.fullmatch(value):
        return {"pattern": re.compile(pattern_of(found[1], found[2])).pattern}
    return {"one_of": [value]}
