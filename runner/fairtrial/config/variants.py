"""A config's variants, with their files as one arm has them."""

import posixpath
from collections.abc import Collection, Mapping
from dataclasses import replace

from fairtrial.agents import registry
from fairtrial.agents.base import McpServer, Settings
from fairtrial.config.hidden import Hidden
from fairtrial.config.overlay import landings
from fairtrial.config.patterns import Pattern
from fairtrial.config.schema import McpEntry, ModelEntry, VariantEntry
from fairtrial.config.source import Source
from fairtrial.config.suite import Layout, Variant
from fairtrial.config.under_test import Collector
from fairtrial.config.variables import Variables, refuse_reserved
from fairtrial.errors import ConfigError
from fairtrial.files import Bundle, File, Files, fingerprint
from fairtrial.guards.paths import is_contained
from fairtrial.repo.trees import join

DEFAULT_ITERATIONS = 3
_NOT_SETTINGS = {"files", "without", "place", "skills", "method_file", "tasks"}
_CHOSEN_LATER = {"model", "effort", "version"}
_LONGEST_SHOWN = 120


def model_settings(entry: ModelEntry, variables: Variables) -> Settings:
    if entry.api_key_env:
        refuse_reserved(entry.api_key_env, variables.environ)
    base_url = entry.base_url and variables.text(entry.base_url)
    if base_url and not (variables.unset or base_url.startswith(("http://", "https://"))):
        raise ConfigError("`base_url` is not a URL.", "Start it with https://.")
    given = entry.model_dump(include=set(ModelEntry.model_fields) - {"env", "base_url"})
    return Settings(**given, base_url=base_url or None)


def variant(name: str, source: Source, hidden: Hidden, folders: Collection[str | None]) -> Variant:
    """`folders` are the tasks' workspaces: a file that would land in none is not under test."""
    entry = source.config.variants[name]
    collector, variables = Collector(source, hidden), source.variables()
    with source.at("variants", name, "agent"):
        agent = registry.find(entry.agent)
    with source.at("variants", name, "files"):
        layout = _layout(entry, agent.reads, collector, folders)
    with source.at("variants", name, "place"):
        placed = _placed(entry.place, collector)
    with source.at("variants", name, "skills"):
        skills = _skills(entry.skills, collector)
    with source.at("variants", name, "method_file"):
        method = source.text(entry.method_file) if entry.method_file else ""
    with source.at("variants", name, "env"):
        env = variables.each(entry.env)
    with source.at("variants", name, "mcp_servers"):
        servers = tuple(_server(*item, variables) for item in entry.mcp_servers.items())
    with source.at("variants", name):
        settings = replace(
            model_settings(entry, variables),
            agent=agent.name,
            system_prompt=entry.system_prompt,
            mcp_servers=servers,
            skills=skills,
            max_turns=entry.caps.turns,
        )
    written = entry.model_dump(exclude=_NOT_SETTINGS | _CHOSEN_LATER, exclude_defaults=True)
    digests = {skill: Bundle.of(files).digest for skill, files in skills.items()}
    core = fingerprint(written, method, digests)
    files = Bundle.of(collector.files).digest, Bundle.of(placed).digest
    return Variant(
        name=name,
        settings=settings,
        fingerprint=fingerprint(core, files, repr(layout.patterns), repr(layout.without)),
        files=collector.files,
        layout=replace(layout, settings=core),
        placed=placed,
        env=env,
        strategy=entry.strategy,
        method=method,
        iterations=entry.iterations or (DEFAULT_ITERATIONS if "loop" in entry.strategy else 1),
        max_tokens=entry.caps.tokens,
        max_seconds=entry.caps.time,
        artifacts=tuple(entry.artifacts),
        tasks=None if entry.tasks is None else tuple(entry.tasks),
        described=_described(entry, method),
        unset=tuple(variables.unset),
    )


def _layout(
    entry: VariantEntry,
    reads: Collection[str],
    collector: Collector,
    folders: Collection[str | None],
) -> Layout:
    source = collector.source
    without = tuple(Pattern.named(each, source.folder) for each in entry.without)
    if entry.files is None:
        patterns = tuple(map(Pattern.default, reads))
    else:
        patterns = tuple(Pattern.named(each, source.folder) for each in entry.files)
    matched = sorted({path for pattern in patterns for path in collector.matching(pattern)})
    unwanted = {path for pattern in without for path in pattern.among(matched)}
    matched = [path for path in matched if path not in unwanted]
    layout = Layout(source.folder, patterns, entry.files is not None, without, tuple(matched))
    if not layout.named:
        matched = sorted({path for folder in folders for path, _ in landings(layout, folder)})
    for path in matched:
        collector.add(path)
    return replace(
        layout, matched=tuple(matched), targets=collector.targets, imports=collector.imports
    )


def _placed(place: Mapping[str, str], collector: Collector) -> dict[str, File]:
    placed = {}
    for there, entry in place.items():
        if not is_contained(there) or ".git" in there.lower().split("/"):
            raise ConfigError(
                f"{there} is not a place in the workspace.",
                "Write `place: {path in the workspace: path in this repository}`.",
            )
        for inner, file in collector.folder(entry).items():
            into_folder = there.endswith("/") or not join("", there)
            name = inner or (posixpath.basename(entry) if into_folder else "")
            placed[join(there, name)] = file
    return placed


def _skills(entries: list[str], collector: Collector) -> dict[str, Files]:
    """Each entry is a skill's folder, its SKILL.md, or a folder of skills."""
    source, skills = collector.source, dict[str, Files]()
    for entry in entries:
        entry = entry.removesuffix("SKILL.md").rstrip("/") or "."
        files = collector.folder(entry)
        inner = [p.split("/")[0] for p in files if p.partition("/")[2] == "SKILL.md"]
        if "SKILL.md" not in files and not inner:
            raise ConfigError(f"{entry} holds no SKILL.md.", "Name a skill's folder.")
        for folder in [entry] if "SKILL.md" in files else [f"{entry}/{each}" for each in inner]:
            name = posixpath.basename(source.find(folder)) or "skill"
            if name in skills:
                raise ConfigError(f"two skills are named {name}.", "Keep one of them.")
            skills[name] = files if folder == entry else collector.folder(folder)
    return skills


def _server(name: str, entry: McpEntry, variables: Variables) -> McpServer:
    return McpServer(
        name=name,
        transport=entry.transport or ("http" if entry.url else "stdio"),
        command=entry.command,
        args=tuple(map(variables.text, entry.args)),
        env=variables.each(entry.env),
        url=entry.url and variables.text(entry.url),
        headers=variables.each(entry.headers),
    )


def _described(entry: VariantEntry, method: str) -> dict[str, str]:
    shown_elsewhere = {"agent", "strategy", "method_file"} | _CHOSEN_LATER
    written = entry.model_dump(exclude=shown_elsewhere, exclude_defaults=True)
    described = {}
    for key, value in (written | ({"method": method} if method else {})).items():
        text = ", ".join(value) if isinstance(value, list) else str(value)
        # People do type keys into these, so only their names are shown.
        if key in ("env", "mcp_servers"):
            text = f"{', '.join(value)} ({fingerprint(value)[:8]})"
        elif len(text) > _LONGEST_SHOWN or "\n" in text or (key == "base_url" and "@" in text):
            text = fingerprint(value)[:8]
        described[key] = text
    return described
