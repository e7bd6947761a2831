"""Finds the skills and commands that Claude Code will load, its plugins' included."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from fairtrial.agents.base import Pointer, Settings
from fairtrial.agents.claude_pointers import MANIFEST as PLUGIN_MANIFEST
from fairtrial.agents.events import Fields
from fairtrial.agents.installed import MANIFEST, Installed, commands_under, skills_under
from fairtrial.agents.pointers import front_matter, one_or_many
from fairtrial.files import Files


def skill(name: str, fields: Fields, plugin: str = "") -> Installed:
    """Describe a skill, of the project or of a plugin."""
    prefix = f"{plugin}:" if plugin else ""
    own = fields.text("name") or name
    spelled = re.sub(r"[^\w-]", "-", name, flags=re.ASCII) if plugin else name
    by_user = fields.text("user-invocable").lower() != "false" and " " not in spelled
    # It loads these too, but leaves them out of its list.
    unlisted = not by_user or "paths" in fields.raw or not (plugin or fields.raw.get("description"))
    return Installed(
        prefix + name,
        f"/{prefix}{spelled}" if by_user else None,
        aliases=(prefix + spelled, prefix + own, own, name),
        listed=not unlisted,
    )


def others(
    settings: Settings, workspace: Files, pointers: Sequence[Pointer]
) -> Iterator[Installed]:
    """Yield the project's commands, and what its enabled plugins and the variant's hold."""
    for name in commands_under(workspace, ".claude/commands", ".md"):
        yield Installed(name, f"/{name}", is_skill=False)
    for name, files in settings.plugins.items():
        yield from _in_plugin(name, files)
    for pointer in pointers:
        if pointer.kind == "plugin" and pointer.folder is not None:
            start = posixpath.join(pointer.folder, "")
            inside = {p[len(start) :]: file for p, file in workspace.items() if p.startswith(start)}
            for each in _in_plugin(pointer.name, inside):
                # Its marketplace may choose among the skills in its folder.
                yield replace(each, listed=False)


def _in_plugin(plugin: str, files: Files) -> Iterator[Installed]:
    manifest = Fields.parse(files[PLUGIN_MANIFEST].text if PLUGIN_MANIFEST in files else "")
    named = [posixpath.normpath(path) for path in ("skills", *one_or_many(manifest, "skills"))]
    folders = dict.fromkeys(named)
    if not any(path.startswith("skills/") for path in files):
        folders["."] = None  # The plugin may itself be one skill.
    for folder in folders:
        if own := files.get(posixpath.normpath(f"{folder}/{MANIFEST}")):
            fields = front_matter(own.text)
            if folder == ".":
                found = skill(fields.text("name") or plugin, fields, plugin)
                yield replace(found, name=f"{plugin}:{plugin}")
            else:
                yield skill(posixpath.basename(folder), fields, plugin)
        elif folder in named:
            for name, text in skills_under(files, "" if folder == "." else folder):
                yield skill(name, front_matter(text), plugin)
    for path in map(posixpath.normpath, one_or_many(manifest, "commands") or ["commands"]):
        names = commands_under(files, path, ".md")
        if path in files:
            names = [posixpath.basename(path).removesuffix(".md")]
        for name in names:
            yield Installed(f"{plugin}:{name}", f"/{plugin}:{name}", (name,), is_skill=False)
