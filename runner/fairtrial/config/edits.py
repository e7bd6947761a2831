"""What a pull request changed of the rules that it is graded by."""

from collections.abc import Iterator

from fairtrial.config import judging
from fairtrial.config.rules import rule_edits
from fairtrial.config.schema import ConfigFile, Section
from fairtrial.config.source import Source
from fairtrial.config.tasks import Tasks
from fairtrial.errors import ConfigError

_COMPARED_APART = {"tasks", "variants", "judge", "template", "rules"}


def ignored_edits(base: Tasks, head: Tasks) -> list[str]:
    """Return what the head changes that takes effect only once it is merged."""
    rules = rule_edits(base.rulebook, head.rulebook)
    return [*_task_edits(base, head), *rules, *_judge_edits(base, head), *_key_edits(base, head)]


def template(source: Source) -> str | None:
    with source.at("template"):
        return source.text(source.config.template) if source.config.template else None


def _task_edits(base: Tasks, head: Tasks) -> Iterator[str]:
    for name, definition in base.definitions.items():
        if name not in head.definitions:
            yield f"task {name} was removed"
        elif definition and head.definitions[name] != definition:
            yield f"task {name} was edited"


def _judge_edits(base: Tasks, head: Tasks) -> Iterator[str]:
    before = judging.configured(base.source, base.hidden)
    try:
        after = judging.configured(head.source, head.hidden)
    except ConfigError as error:
        yield f"the judge was edited, and is now broken: {error.cause}"
        return
    if bool(before) != bool(after):
        yield f"the judge was {'added' if after else 'removed'}"
    elif len({(each.fingerprint, each.settings.model) for each in (before, after) if each}) > 1:
        yield "the judge or its rubric was edited"


def _key_edits(base: Tasks, head: Tasks) -> Iterator[str]:
    for key in ConfigFile.model_fields:
        if key not in _COMPARED_APART:
            old, new = getattr(base.source.config, key), getattr(head.source.config, key)
            yield from _differences(key, old, new)
    if template(base.source) != template(head.source):
        yield "the template was edited"


def _differences(key: str, old: object, new: object) -> Iterator[str]:
    if isinstance(old, Section):
        for inner in type(old).model_fields:
            yield from _differences(f"{key}.{inner}", getattr(old, inner), getattr(new, inner))
    elif old != new and isinstance(old, dict | list):
        yield f"{key} was edited"
    elif old != new:
        yield f"{key} was changed from {_shown(old)} to {_shown(new)}"


def _shown(value: object) -> str:
    return "unset" if value is None else f"{value:g}" if isinstance(value, float) else str(value)
