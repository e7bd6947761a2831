"""A config's variants, with their files as one arm has them."""

from collections.abc import Collection
from dataclasses import replace

from fairtrial.agents import registry
from fairtrial.agents.base import McpServer, Settings
from fairtrial.agents.skills import failure_of
from fairtrial.config.hidden import Hidden
from fairtrial.config.patterns import spelled
from fairtrial.config.schema import McpEntry, ModelEntry, VariantEntry
from fairtrial.config.setup.gathering import Gathering, Setting
from fairtrial.config.source import Source
from fairtrial.config.suite import Variant
from fairtrial.config.under_test import Collector
from fairtrial.config.variables import Variables, refuse_reserved
from fairtrial.errors import ConfigError
from fairtrial.files import Bundle, fingerprint

DEFAULT_ITERATIONS = 3
_NOT_SETTINGS = {"files", "extra_files", "without", "place", "skills", "plugins"}
_NOT_SETTINGS |= {"method_file", "tasks"}
_CHOSEN_LATER = {"model", "effort", "version"}
_LONGEST_SHOWN = 120


def model_settings(entry: ModelEntry, variables: Variables) -> Settings:
    if entry.api_key_env:
        refuse_reserved(entry.api_key_env, variables.environ)
    base_url = entry.base_url and variables.text(entry.base_url)
    if base_url and not (variables.unset or base_url.startswith(("http://", "https://"))):
        raise ConfigError("`base_url` is not a URL.", "Start it with https://.")
    given = entry.model_dump(include=set(ModelEntry.model_fields) - {"env", "base_url"})
    return Settings(**given, base_url=base_url or None, env=variables.each(entry.env))


def variant(
    name: str,
    source: Source,
    hidden: Hidden,
    folders: Collection[str | None],
    setting: Setting | None = None,
) -> Variant:
    """Build a variant. `folders` are the tasks' workspaces, where its files have to land."""
    entry, variables, setting = (
        source.config.variants[name],
        source.variables(),
        setting or Setting(),
    )
    with source.at("variants", name, "agent"):
        agent = registry.find(entry.agent)
    found = Gathering(name, agent, Collector(source, hidden), folders, setting)
    found.gather()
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
            skills={each.name: found.files_of(each) for each in found.skills},
            plugins={each.name: found.files_of(each) for each in found.plugins},
            max_turns=entry.caps.turns,
            allowed_hosts=tuple({each.url: None for each, _ in found.running.found if each.url}),
        )
    if not setting.is_base:
        source.notices += [*found.notices, *agent.remarks(found.collector.files)]
        source.notices += [
            f"{each} no longer holds anything to test. Take it out of {name}, or later runs will "
            "refuse it."
            for each in found.collector.emptied
        ]
    in_plugins = found.plugins_skills()
    failures = [failure_of(agent, each.name, found.files_of(each)) for each in in_plugins]
    core, whole, essence = _fingerprints(found, settings, method)
    return Variant(
        name=name,
        settings=settings,
        fingerprint=whole,
        files=found.collector.files,
        layout=replace(found.layout, settings=core, essence=essence),
        placed=found.placed,
        env=env,
        strategy=entry.strategy,
        method=method,
        iterations=entry.iterations or (DEFAULT_ITERATIONS if "loop" in entry.strategy else 1),
        max_tokens=entry.caps.tokens,
        max_seconds=entry.caps.time,
        artifacts=tuple(entry.artifacts),
        tasks=None if entry.tasks is None else tuple(entry.tasks),
        skills=tuple(each.name for each in in_plugins),
        described=_described(entry, method),
        unset=tuple(variables.unset),
        parts=found.parts(),
        load_failures=(*found.running.failures, *filter(None, failures)),
        watched=found.watched(),
        outline=found.outline([_written(entry), method, Bundle.of(found.placed).digest]),
    )


def _written(entry: VariantEntry) -> dict[str, object]:
    return entry.model_dump(exclude=_NOT_SETTINGS | _CHOSEN_LATER, exclude_defaults=True)


def _fingerprints(found: Gathering, settings: Settings, method: str) -> tuple[str, str, str]:
    """Return the digests of a variant's settings, of all of it, and of what can start a run.

    History knows a variant by the second. What a variant does not use must not enter it.
    """
    layout, files = found.layout, found.collector.files
    written = _written(found.entry)
    skills = {name: Bundle.of(each).digest for name, each in settings.skills.items()}
    plugins = {name: Bundle.of(each).digest for name, each in settings.plugins.items()}
    core = fingerprint(written, method, skills, *([plugins] if plugins else []))
    placed = Bundle.of(found.placed).digest
    patterns = [spelled(layout.patterns), spelled(layout.without)]
    patterns += [spelled(each.patterns) for each in layout.also if each.named]
    whole = fingerprint(core, (Bundle.of(files).digest, placed), *patterns)

    active = {path: file for path, file in files.items() if path not in layout.inert}
    packages = [
        (each.kind, each.name, each.folder, each.manifest and each.manifest.text)
        for each in (*found.skills, *found.plugins)
    ]
    model = [settings.model, settings.effort, settings.version]
    rest = Bundle.of(active).digest
    return core, whole, fingerprint(written, method, model, packages, rest, placed, patterns)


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
