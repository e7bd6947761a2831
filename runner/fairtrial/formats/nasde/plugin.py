"""The skills, plugins and MCP servers that NASDE's tasks and variants point at."""

import posixpath
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from fairtrial.agents.base import McpServer
from fairtrial.config.evals import eval_paths
from fairtrial.config.patterns import relative
from fairtrial.errors import ConfigError
from fairtrial.files import INSTALLED_FOLDERS, Bundle, Files
from fairtrial.formats.harbor.folder import Folder
from fairtrial.formats.nasde.schema import PluginFile, PluginTable, ServerEntry, ServersFile
from fairtrial.guards.paths import matcher
from fairtrial.repo.trees import OutsideError, Tree

WORKSPACE = "/app"
_CLUTTER = (*(f"{name}/" for name in INSTALLED_FOLDERS), ".DS_Store", "*.pyc", "*.swp", "*~")


@dataclass(frozen=True)
class Plugin:
    files: Bundle
    root: str
    """Where it lies in the image."""
    build: str
    skills: Mapping[str, Files]
    servers: tuple[McpServer, ...]


def pointed_at(origin: Folder, path: str, ref: str = "") -> Folder:
    """The folder that a relative path names, at a ref if there is one.

    A project in no repository may point beside itself. A repository is self-contained, so that a
    pull request cannot read the runner's other files.
    """
    try:
        found = origin / path
    except OutsideError:
        if origin.tree.git:
            raise
        place = (origin.tree.root / origin.path / path).resolve()
        tree = Tree.around(place) if place.is_dir() else Tree(place.parent)
        found = Folder(tree, "", origin.context) / place.relative_to(tree.root).as_posix()
    return Folder(at_ref(found.tree, ref), found.path, found.context)


def at_ref(tree: Tree, ref: str) -> Tree:
    """HEAD, in a file of some commit, means that commit."""
    return tree if not ref or (ref == "HEAD" and tree.commit) else tree.at(ref)


def without_clutter(folder: Folder) -> Bundle:
    """Return a skill's or plugin's folder without caches, editors' files and its own evals."""
    tree = folder.tree
    evals = [path for path in eval_paths(tree) if relative(path, tree.resolve(folder.path))]
    return tree.bundle(folder.path, [*filter(matcher(_CLUTTER), tree.paths(folder.path)), *evals])


def skills_in(folder: Folder) -> Iterator[Folder]:
    for skill in folder.children():
        if skill.has("SKILL.md"):
            yield skill
        else:
            folder.context.warn(skill.path, "it has no SKILL.md, so it is not a skill.")


def load_plugin(task: Folder, table: PluginTable) -> Plugin:
    folder = pointed_at(task, table.path, table.ref)
    manifest = ".claude-plugin/plugin.json"
    if not folder.has(manifest):
        raise ConfigError(
            f"{task.of('task.toml')}: nasde.plugin.path names {table.path}, "
            f"which holds no {manifest}.",
            "Give the plugin's folder, relative to the task's.",
        )
    root = table.install_root or f"/opt/{folder.load(manifest, PluginFile).name or folder.name}"
    root = posixpath.normpath(root)
    servers = folder.load(".mcp.json", ServersFile).servers if folder.has(".mcp.json") else {}
    return Plugin(
        files=without_clutter(folder),
        root=root,
        build=table.build,
        skills={each.name: dict(without_clutter(each)) for each in skills_in(folder / "skills")},
        servers=tuple(
            _in_plugin(name, entry, root, table.env) if entry.command else server(name, entry)
            for name, entry in servers.items()
        ),
    )


def server(name: str, entry: ServerEntry) -> McpServer:
    return McpServer(
        name=name,
        transport="stdio" if entry.command else "sse" if entry.type == "sse" else "http",
        command=entry.command,
        args=tuple(entry.args),
        env=entry.env,
        url=entry.url,
        headers=entry.headers,
    )


def _in_plugin(name: str, entry: ServerEntry, root: str, env: Mapping[str, str]) -> McpServer:
    """Started in the plugin's folder, with the variables that Claude Code gives a plugin."""
    given = {
        "CLAUDE_PLUGIN_ROOT": root,
        "CLAUDE_PLUGIN_DATA": f"{root}-data",
        "CLAUDE_PROJECT_DIR": WORKSPACE,
    }

    def filled(text: str) -> str:
        for variable, value in given.items():
            text = text.replace(f"${{{variable}}}", env.get(variable, value))
        return text

    argv = shlex.join(filled(word) for word in [entry.command or "", *entry.args])
    return McpServer(
        name=name,
        command="sh",
        args=("-c", f"cd {shlex.quote(root)} && exec {argv}"),
        env={key: filled(value) for key, value in {**given, **entry.env, **env}.items()},
    )
