"""Finds what Codex's project settings make it load or run."""

import posixpath
from collections.abc import Iterator

from fairtrial.agents.base import Pointer
from fairtrial.agents.pointers import Origin, definition, folder_above, parse_json, parse_toml

FILE_SETTINGS = (
    "model_instructions_file",
    "experimental_compact_prompt_file",
    "model_catalog_json",
)
FALLBACK_NAMES = "project_doc_fallback_filenames"


def find(path: str, text: str) -> Iterator[Pointer]:
    """Yield the pointers of hooks.json, config.toml or a sub-agent's file under `.codex`."""
    workspace = folder_above(path, ".codex")
    if workspace is None:
        return
    inside = posixpath.relpath(f"/{path}", posixpath.join("/", workspace, ".codex"))
    if inside == "hooks.json":
        yield from Origin(workspace).hooks(parse_json(text, bom=False)["hooks"])
    elif inside == "config.toml" or (inside.startswith("agents/") and inside.endswith(".toml")):
        yield from _of_config(text, Origin(workspace), Origin(posixpath.dirname(path)))


def _of_config(text: str, workspace: Origin, beside: Origin) -> Iterator[Pointer]:
    """Commands run in the workspace, and paths start beside the file that names them."""
    config = parse_toml(text)
    yield from workspace.hooks(config["hooks"])
    yield from workspace.servers(config["mcp_servers"])
    for key in FILE_SETTINGS:
        yield from beside.setting(key, [config.text(key)])
    for name, role in config["agents"].entries():
        yield from beside.setting(f"agents.{name}.config_file", [role.text("config_file")])
    if names := tuple(config.texts(FALLBACK_NAMES)):
        yield Pointer("settings", FALLBACK_NAMES, definition(names), file_names=names)
