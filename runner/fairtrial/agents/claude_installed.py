"""Finds the skills and commands that Claude Code will load, its plugins' included."""

import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import replace

from fairtrial.agents.base import Pointer, Settings
from fairtrial.agents.claude_pointers import MANIFEST as PLUGIN_MANIFEST
from fairtrial.agents.events import Fields
from fairtrial.agents.installed import MANIFEST, Installed, commands_under, skills_under
from fairtrial.agents.pointers import front_matter, one_or_many
from fairtrial.files import Files


def skill(name: str, fields: Fields, plugin: str = "") -> Installed:
    """Describe a skill. One that only the model or only some paths can call goes unlisted."""
    prefix = f"{plugin}:" if plugin else ""
    own = fields.text("name") or name
    by_user = fields.text("user-invocable").lower() != "false"
    return Installed(
        prefix + name,
        f"/{prefix}{name}" if by_user else None,
        aliases=(prefix + own, own, name),
        listed=by_user and "paths" not in fields.raw,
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
    folders = dict.fromkeys(map(posixpath.normpath, ["skills", *one_or_many(manifest, "skills")]))
    for folder in folders:
        if own := files.get(f"{folder}/{MANIFEST}"):
            yield skill(posixpath.basename(folder), front_matter(own.text), plugin)
        for name, fields in skills_under(files, "" if folder == "." else folder):
            yield skill(name, fields, plugin)
    if MANIFEST in files and not any(path.startswith("skills/") for path in files):
        fields = front_matter(files[MANIFEST].text)
        yield skill(fields.text("name") or plugin, fields, plugin)
    for path in map(posixpath.normpath, one_or_many(manifest, "commands") or ["commands"]):
        names = commands_under(files, path, ".md")
        if path in files:
            names = [posixpath.basename(path).removesuffix(".md")]
        for name in names:
            yield Installed(f"{plugin}:{name}", f"/{plugin}:{name}", (name,), is_skill=False)
