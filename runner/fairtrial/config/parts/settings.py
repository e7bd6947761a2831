"""The keys of a variant that a change edits, and the config's text with some of them undone."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import yaml

from fairtrial.agents.registry import CLIS
from fairtrial.config.document import decode, parse
from fairtrial.config.parts.edits import BOM, Part, line_ending
from fairtrial.config.schema import ConfigFile, VariantEntry
from fairtrial.config.source import Source
from fairtrial.config.suite import Variant
from fairtrial.config.validation import validated
from fairtrial.errors import ConfigError
from fairtrial.files import File
from fairtrial.records.change import Hunk

_CONNECTION = {"agent", "base_url", "auth", "api_key_env"}
_WITH_A_CONNECTION = _CONNECTION | {"model", "effort", "version", "command", "env"}
"""So that no mix sends one arm's key, or names one arm's model, to the other's provider."""
_STRATEGY = {"strategy", "method_file", "iterations"}


def setting_parts(
    head: Source, name: str, old: VariantEntry, variants: tuple[Variant, Variant]
) -> list[Part]:
    """Return a part for each key that differs from `old`, or for those that go together."""
    new = head.config.variants[name]
    keys = [key for key, value in new if key != "tasks" and value != getattr(old, key)]
    may_change_cloud = "env" in keys and variants[1].settings.agent in CLIS
    reconnects = may_change_cloud or _CONNECTION.intersection(keys)
    together = [_STRATEGY, _WITH_A_CONNECTION if reconnects else set()]
    groups: dict[frozenset[str], dict[str, Hunk]] = {}
    for key in keys:
        line = head.document.line(("variants", name, key)) if head.document else 1
        removed, added = _shown(key, old, variants[0]), _shown(key, new, variants[1])
        group = frozenset(next((each for each in together if key in each), {key}))
        hunk = Hunk(file=head.path, base_line=line, line=line, removed=removed, added=added)
        groups.setdefault(group, {})[key] = hunk
    return [Part(tuple(group.values()), settings=group) for group in groups.values()]


def config_with(
    head: File, base: File, names: tuple[str, str], keys: Collection[str], wanted: VariantEntry
) -> File | None:
    """Return the head's config with some keys as the base spells them, if that gives `wanted`.

    `names` are the variant's in the base and in the head. YAML's anchors can stand in the way.
    """
    text, old = decode(head.data, "config"), decode(base.data, "config")
    try:
        for key in keys:
            start, end = _spans(old, names[0])[1].get(key, (0, 0))
            text = _with_key(text, names[1], key, old[start:end])
        document = parse(text.encode(), "config")
        found = validated(ConfigFile, document, document.data).variants[names[1]]
        if found.model_dump() != wanted.model_dump():
            return None
    except (ConfigError, KeyError, yaml.YAMLError):
        return None
    mark = BOM if head.data.startswith(BOM) else b""
    return replace(head, data=mark + text.encode().replace(b"\n", line_ending(head)))


def _shown(key: str, entry: VariantEntry, variant: Variant) -> list[str]:
    """Prefer the variant's description, which holds no value that may be a secret."""
    value = getattr(entry, key)
    if value == VariantEntry.model_fields[key].get_default(call_default_factory=True):
        return []
    return [f"{key}: {variant.described.get(key, value)}"]


def _with_key(text: str, name: str, key: str, written: str) -> str:
    node, spans = _spans(text, name)
    gap = ", " if node.flow_style else "\n" + " " * node.value[0][0].start_mark.column
    if key not in spans:
        end = max(end for _, end in spans.values())
        return text[:end] + gap + written + text[end:]
    start, end = spans[key]
    if not written and (earlier := [each for _, each in spans.values() if each < start]):
        start = max(earlier) if node.flow_style else text.rindex("\n", 0, start)
    elif not written:
        end = min(each for each, _ in spans.values() if each > start)
    return text[:start] + written + text[end:]


def _spans(text: str, name: str) -> tuple[yaml.MappingNode, dict[str, tuple[int, int]]]:
    """Return a variant's node, and where each of its keys is written, with its value."""
    node: Any = yaml.compose(text, yaml.BaseLoader)
    for key in ("variants", name):
        node = {each.value: value for each, value in node.value}[key]
    spans = {}
    for each, value in node.value:
        start = each.start_mark.index
        spans[each.value] = start, start + len(text[start : value.end_mark.index].rstrip())
    return node, spans
