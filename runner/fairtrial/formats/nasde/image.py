"""The image of a NASDE task that has a git source or a plugin."""

import json
import re
import shlex
from dataclasses import replace

from fairtrial.config.suite import Environment
from fairtrial.errors import ConfigError
from fairtrial.files import Bundle, File
from fairtrial.formats.harbor.compose import COMPOSE_FILE
from fairtrial.formats.harbor.environment import build_context, with_image
from fairtrial.formats.harbor.files import layered
from fairtrial.formats.harbor.folder import Folder
from fairtrial.formats.nasde.plugin import WORKSPACE, Plugin, at_ref
from fairtrial.formats.nasde.schema import DockerTable, SourceTable
from fairtrial.repo import trees

_DOCKERFILE = "_nasde.Dockerfile"
_SOURCE = "_nasde-source"
_PLUGIN = "_nasde-plugin"
_URL = re.compile(r"[a-z+]+://|[\w.-]+@[\w.-]+:")
_EARLIER_STAGE = re.compile(r"# >>> nasde plugin stage.*?# <<< nasde plugin stage <<<", re.DOTALL)
_BENCHMARK = (
    "nasde.toml .nasde tasks variants jobs assessment_dimensions.json fairtrial.yml fairtrial.yaml"
)

_TOOLS = (
    "RUN (command -v git && command -v curl && command -v wget) || (apt-get update"
    " && apt-get install -y --no-install-recommends git curl wget ca-certificates patch less"
    " && rm -rf /var/lib/apt/lists/*)"
)
_COMMIT = (
    "RUN git init -q && git add -A -f && git -c user.name=fairtrial -c user.email=fairtrial@invalid"
    " commit -q --allow-empty -m Start"
)
# A handwritten Dockerfile clones the whole history, and a later commit may hold the answer.
_FORGET_HISTORY = (
    f"if [ -d {WORKSPACE}/.git ]; then cd {WORKSPACE} && git checkout -q --detach"
    " && git for-each-ref --format='delete %(refname)' | git update-ref --no-deref --stdin"
    " && git rev-parse HEAD > .git/shallow && rm -f .git/FETCH_HEAD .git/ORIG_HEAD"
    " && git reflog expire --expire=now --all && git gc -q --prune=now; fi"
)


def with_source_and_plugin(
    environment: Environment,
    task: Folder,
    project: Folder | None,
    source: SourceTable,
    docker: DockerTable,
    plugin: Plugin | None,
    image: str | None,
) -> tuple[Environment, str]:
    """Return the environment with an image that holds the source and the plugin.

    Also return a fingerprint of it without the source, which may move with every commit.
    """
    folder = task / "environment"
    local = bool(source.git) and not _URL.match(source.git)
    dockerfile = f"FROM {image}" if image else _handwritten(folder)
    # For a local source NASDE overwrites the Compose file, only to move the build context.
    if folder.has(COMPOSE_FILE) and not local:
        environment = with_image(environment, docker.base_image, folder)
    layers = [] if local else [("", build_context(folder))]
    exported = []
    if not dockerfile:
        dockerfile = _generated(docker, bool(source.git))
        if source.git:
            exported = [(_SOURCE, _exported(task, project, source))]
    elif local:
        exported = [("", _exported(task, project, source))]
    elif source.git:
        environment = replace(environment, setup=_FORGET_HISTORY)
    if plugin:
        layers.append((_PLUGIN, plugin.files))
        dockerfile += f"\nCOPY {json.dumps([f'{_PLUGIN}/', f'{plugin.root}/'])}"
        if plugin.build:
            dockerfile += f"\nRUN cd {shlex.quote(plugin.root)} && {plugin.build}"
    layers.append(("", Bundle.of({_DOCKERFILE: File(f"{dockerfile}\n".encode())})))
    context = layered(*exported, *layers)
    built = replace(environment, image=None, context=context, dockerfile=_DOCKERFILE)
    return built, layered(*layers).digest


def _handwritten(folder: Folder) -> str:
    """Return the task's own Dockerfile without NASDE's plugin stage, or "" if it has no steps."""
    text = _EARLIER_STAGE.sub("", folder.text("Dockerfile") or "")
    return text if re.search(r"^\s*[^#\s]", text, re.MULTILINE) else ""


def _generated(docker: DockerTable, has_source: bool) -> str:
    """Return a Dockerfile for a task that has none."""
    lines = [
        f"FROM {docker.base_image}",
        'ENV PATH="/root/.local/bin:$PATH"',
        _TOOLS,
        f"WORKDIR {WORKSPACE}",
    ]
    if has_source:
        lines += [f"COPY {_SOURCE}/ {WORKSPACE}/", _COMMIT]
    lines += [f"RUN {command}" for command in docker.build_commands]
    return "\n".join(lines)


def _exported(task: Folder, project: Folder | None, source: SourceTable) -> Bundle:
    """Return the source's files at its ref, without the benchmark, which holds the answers."""
    try:
        if _URL.match(source.git):
            return trees.remote(source.git, source.ref or None).bundle("")
        place = (task.tree.root / task.path / source.git).resolve()
        if not place.is_dir():
            raise ConfigError(f"{place} is no folder.", "Give a path from the task's folder.")
        tree = trees.Tree.around(place)
        if tree.root == task.tree.root:
            tree = task.tree
        elif task.tree.git and not source.ref:
            # A pull request must not be able to copy the runner's other files into an image.
            raise ConfigError(f"{place} lies outside the repository.", "Name a commit with `ref`.")
        under = "" if source.ref else place.relative_to(tree.root).as_posix()
        return at_ref(tree, source.ref).bundle(under, _benchmark_paths(tree, project or task))
    except ConfigError as error:
        where = f"{task.of('task.toml')}: nasde.source"
        raise ConfigError(f"{where}: {error.cause}", error.fix) from error


def _benchmark_paths(source: trees.Tree, benchmark: Folder) -> list[str]:
    """List the paths in the source that belong to the benchmark."""
    place = benchmark.tree.root / benchmark.path
    if not place.is_relative_to(source.root):
        return []
    if place == source.root:
        return _BENCHMARK.split()
    return [place.relative_to(source.root).as_posix(), "fairtrial.yml", "fairtrial.yaml"]
