"""A folder under a NASDE project's variants/."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from fairtrial.agents.base import McpServer, Settings
from fairtrial.config.suite import Variant
from fairtrial.errors import ConfigError
from fairtrial.files import Bundle, File, fingerprint, spelled_tuple
from fairtrial.formats.harbor.folder import Folder
from fairtrial.formats.harbor.task import short_name
from fairtrial.formats.nasde.plugin import WORKSPACE, pointed_at, server, skills_in, without_clutter
from fairtrial.formats.nasde.schema import AgentEntry, HarborConfigFile, ServersFile, VariantFile
from fairtrial.records.parts import part_key

VARIANT_FILE = "variant.toml"
_HARBOR_CONFIG = "harbor_config.json"
_CLAUDE_CONFIG = "claude_config.json"
_INSTRUCTIONS = ("CLAUDE.md", "AGENTS.md", "GEMINI.md")
_SKILL_FOLDERS = {"claude": "skills", "codex": "agents_skills", "gemini": "gemini_skills"}


def load_variant(folder: Folder, project: Folder) -> Variant:
    spec = folder.load(VARIANT_FILE, VariantFile)
    agent = spec.agent.lower()
    added = _handwritten(folder)
    named = [_skill(folder, each.path, each.ref, VARIANT_FILE) for each in spec.skill]
    own = list(skills_in(folder / _SKILL_FOLDERS.get(agent, "skills")))
    extra = [
        _skill(project, _from_project(path, project), "", folder.of(_HARBOR_CONFIG))
        for path in added.skills
        if path not in added.derived_skills
    ]
    skills = {each.name: dict(without_clutter(each)) for each in (*named, *own, *extra)}
    placed = {
        f"{WORKSPACE}/.claude/skills/{each.name}/{path}": file
        for each in (*named, *skills_in(folder / "skills"))
        for path, file in without_clutter(each)
    }
    for name in _INSTRUCTIONS:
        if file := folder.tree.read(folder.of(name)):
            placed[f"{WORKSPACE}/{name}"] = file
    placed.update(_placed(added, folder, project))
    servers = _servers(folder) if agent == "claude" else ()
    in_skills = {
        f"{skill.path}/{path}": file
        for skill in (*named, *own, *extra)
        for path, file in skills[skill.name].items()
    }
    instructions = {
        folder.of(name): placed[f"{WORKSPACE}/{name}"] for name in _INSTRUCTIONS if folder.has(name)
    }
    digests = {name: Bundle.of(files).digest for name, files in skills.items()}
    return Variant(
        name=folder.name,
        settings=Settings(
            agent=agent,
            model=added.model_name or spec.model,
            effort=spec.reasoning_effort or None,
            mcp_servers=servers,
            skills=skills,
        ),
        fingerprint=fingerprint(agent, digests, Bundle.of(placed).digest, _spelled(servers)),
        files=instructions | in_skills,
        placed=placed,
        tasks=tuple(map(short_name, spec.tasks)) or None,
        skills=tuple(sorted(skills)),
        parts={
            **{part_key("skill", name): digest for name, digest in digests.items()},
            **{part_key("mcp", each.name): fingerprint(_spelled([each])) for each in servers},
        },
        watched=(f"{folder.path}/", *(f"{each.path}/" for each in (*named, *extra))),
    )


def _spelled(servers: Sequence[McpServer]) -> str:
    """Spell servers for a fingerprint. Stored history depends on every character."""
    return spelled_tuple(
        [
            f"McpServer(name={each.name!r}, transport={each.transport!r}, "
            f"command={each.command!r}, args={each.args!r}, env={dict(each.env)!r}, "
            f"url={each.url!r}, headers={dict(each.headers)!r})"
            for each in servers
        ]
    )


def _servers(folder: Folder) -> tuple[McpServer, ...]:
    present = folder.has(_CLAUDE_CONFIG)
    entries = folder.load(_CLAUDE_CONFIG, ServersFile).servers if present else {}
    return tuple(server(*entry) for entry in entries.items())


def _handwritten(folder: Folder) -> AgentEntry:
    if not folder.has(_HARBOR_CONFIG):
        return AgentEntry()
    agents = folder.load(_HARBOR_CONFIG, HarborConfigFile).agents
    if agents[1:]:
        raise ConfigError(
            f"{folder.of(_HARBOR_CONFIG)}: `agents` has several entries.",
            "Give each agent a variant of its own.",
        )
    return agents[0] if agents else AgentEntry()


def _skill(origin: Folder, path: str, ref: str, source: str) -> Folder:
    folder = pointed_at(origin, path, ref)
    if not folder.has("SKILL.md"):
        raise ConfigError(
            f"{source} of {origin.name} names the skill {path}, which has no SKILL.md.",
            f"Give the skill's folder, relative to {origin.path or 'the project'}.",
        )
    return folder


def _placed(entry: AgentEntry, folder: Folder, project: Folder) -> Iterator[tuple[str, File]]:
    """The `sandbox_files` that someone added to the ones that NASDE wrote for itself."""
    for target, path in entry.sandbox_files.items():
        _, own, rest = path.partition(f"/variants/{folder.name}/")
        generated = rest in (*_INSTRUCTIONS, _CLAUDE_CONFIG) or rest.startswith("skills/")
        if target in entry.derived_files or (generated and path.startswith("/")):
            continue
        source = folder / rest if own else pointed_at(project, _from_project(path, project))
        file = source.tree.read(source.path)
        if file is None or not target.startswith("/"):
            raise ConfigError(
                f"{folder.of(_HARBOR_CONFIG)}: `sandbox_files` cannot put {path} at {target}.",
                "Map an absolute path in the container to a file of the project.",
            )
        yield target, file


def _from_project(path: str, project: Folder) -> str:
    """NASDE writes absolute paths, which are found here if they lie in the project."""
    root = project.tree.root / project.path
    return Path(path).relative_to(root).as_posix() if Path(path).is_relative_to(root) else path
