"""Finds what Claude Code's settings, plugins and front matter make it load or run."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from fairtrial.agents.base import Pointer, ReadText
from fairtrial.agents.events import Fields
from fairtrial.agents.pointers import (
    Origin,
    definition,
    folder_above,
    front_matter,
    one_or_many,
    or_problem,
    parse_json,
)

MANIFEST = ".claude-plugin/plugin.json"
MARKETPLACE = ".claude-plugin/marketplace.json"
SETTINGS = (".claude/settings.json", ".claude/settings.local.json")
PLUGIN_FOLDERS = ("skills", "commands", "agents", "outputStyles")
"""The keys under which a manifest or a marketplace's entry names a plugin's further files."""

_RUN_WHEN_LOADED = re.compile(r"(?:^|\s)!`([^`\n]+)`")


def find(path: str, text: str, read: ReadText) -> Iterator[Pointer]:
    """Yield the pointers of any file that Claude Code reads. Its path tells which kind it is."""
    folder = posixpath.dirname(path)
    above = posixpath.dirname(folder)
    if f"/{path}".endswith(tuple(f"/{each}" for each in SETTINGS)):
        yield from _of_settings(parse_json(text), _in_workspace(above), read)
    elif f"/{path}".endswith(f"/{MANIFEST}"):
        yield from _of_manifest(parse_json(text), above, read)
    elif f"/{path}".endswith(f"/{MARKETPLACE}"):
        yield from _offered(parse_json(text), above)
    elif f"/{path}".endswith("/hooks/hooks.json") and posixpath.basename(above) != ".claude":
        yield from _of_plugin_file("hooks", text, above)
    elif posixpath.basename(path) == ".mcp.json":
        if read(posixpath.join(folder, MANIFEST)) is not None or "CLAUDE_PLUGIN_ROOT" in text:
            yield from _of_plugin_file("mcpServers", text, folder)
        else:
            yield from _in_workspace(folder).servers(parse_json(text)["mcpServers"])
    elif path.endswith(".md") and ("hooks" in text or "mcpServers" in text or "!`" in text):
        yield from _of_markdown(path, text)


def _up(folder: str) -> str:
    return posixpath.dirname(folder)


def _in_workspace(folder: str) -> Origin:
    return Origin(folder, {"CLAUDE_PROJECT_DIR": folder})


def _in_plugin(folder: str) -> Origin:
    """A plugin's commands run in its user's project, which is not known."""
    return Origin(None, {"CLAUDE_PLUGIN_ROOT": folder})


def _of_settings(settings: Fields, origin: Origin, read: ReadText) -> Iterator[Pointer]:
    if not settings.flag("disableAllHooks"):
        yield from origin.hooks(settings["hooks"])
    for key, enabled in settings["enabledPlugins"].raw.items():
        if enabled:
            name, _, market = key.partition("@")
            source = settings["extraKnownMarketplaces"][market]["source"]
            yield from _enabled(name, source, origin, read)


def _enabled(name: str, source: Fields, origin: Origin, read: ReadText) -> list[Pointer]:
    """Return the pointers of an enabled plugin, whose marketplace lies at `source`."""
    bare = Pointer("plugin", name, definition(source.raw))
    place = origin.path(source.text("path"))
    if place is None or source.text("source") not in ("directory", "file"):
        return [bare]
    listing = place if source.text("source") == "file" else posixpath.join(place, MARKETPLACE)
    bare = replace(bare, paths=(listing,), required=(listing,))
    text = read(listing)
    if text is None:
        return [bare]
    root = _up(_up(listing))
    for offer in or_problem(listing, lambda: _offered(parse_json(text), root)):
        if offer.problem:
            return [bare, offer]
        if offer.name == name:
            paths = (listing, *_loaded_from(offer, parse_json(text)))
            return [replace(offer, paths=paths, required=(listing,), enabled=True)]
    return [replace(bare, problem=f"{listing} offers no plugin of that name.")]


def _loaded_from(offer: Pointer, marketplace: Fields) -> list[str]:
    """Return a plugin's folder, or its parts alone if the folder is the whole repository."""
    if offer.folder is None:
        return []
    if offer.folder:
        return [offer.folder]
    entry = next(each for each in marketplace.each("plugins") if each.text("name") == offer.name)
    named = [Origin("").path(each) for key in PLUGIN_FOLDERS for each in one_or_many(entry, key)]
    usual = [".claude-plugin", "skills", "commands", "agents", "hooks", ".mcp.json", "bin"]
    return list(dict.fromkeys([*filter(None, named), *usual]))


def _offered(marketplace: Fields, root: str) -> Iterator[Pointer]:
    for entry in marketplace.each("plugins"):
        source = entry.text("source")
        if source and not source.startswith("."):
            source = posixpath.join(marketplace["metadata"].text("pluginRoot"), source)
        folder = Origin(root).path(source)
        yield Pointer(
            "plugin", entry.text("name"), definition(entry.raw), folder=folder, enabled=False
        )


def _of_manifest(manifest: Fields, folder: str, read: ReadText) -> Iterator[Pointer]:
    """Yield the plugin itself, with the files that it names, and then its hooks and servers."""
    named = {
        key: [path for path in map(Origin(folder).path, one_or_many(manifest, key)) if path]
        for key in (*PLUGIN_FOLDERS, "hooks", "mcpServers", "lspServers")
    }
    paths = tuple(path for each in named.values() for path in each)
    name = manifest.text("name") or posixpath.basename(folder)
    yield Pointer("plugin", name, definition(manifest.raw), paths, required=paths, folder=folder)
    for key in ("hooks", "mcpServers"):
        for table in [manifest[key], *manifest.each(key)]:
            yield from _of_plugin_table(key, table, folder)
        for path in named[key]:
            if path.endswith(".json") and (text := read(path)) is not None:
                yield from or_problem(path, partial(_of_plugin_file, key, text, folder))


def _of_plugin_file(key: str, text: str, folder: str) -> list[Pointer]:
    return _of_plugin_table(key, parse_json(text, bom=key != "hooks"), folder)


def _of_plugin_table(key: str, table: Fields, folder: str) -> list[Pointer]:
    """A plugin may wrap its hooks or servers in their key, or leave it out."""
    table = table[key] if key in table.raw else table
    origin = _in_plugin(folder)
    return origin.hooks(table) if key == "hooks" else origin.servers(table)


def _of_markdown(path: str, text: str) -> Iterator[Pointer]:
    """Yield what a skill, command or sub-agent runs: from its front matter, and as it loads."""
    folder, file = posixpath.split(path)
    is_skill = file == "SKILL.md"
    roots = [folder_above(path, each) for each in ("skills", "commands", "agents")]
    root = roots[0] if is_skill else next((each for each in roots[1:] if each is not None), None)
    if root is None and not is_skill:
        return
    if root is not None and posixpath.basename(root) == ".claude":
        origin = _in_workspace(_up(root))
    else:
        origin = _in_plugin(folder if root is None else root)
    origin = replace(origin, variables={**origin.variables, "CLAUDE_SKILL_DIR": folder})
    fields = front_matter(text)
    yield from origin.hooks(fields["hooks"])
    for table in [fields["mcpServers"], *fields.each("mcpServers")]:
        yield from origin.servers(table)
    name = posixpath.basename(folder) if is_skill else file.removesuffix(".md")
    for line in _RUN_WHEN_LOADED.findall(text):
        # Skills about skills show such lines as examples, so nothing here is sure to be needed.
        yield replace(origin.shell("skill", name, line, line), required=())
