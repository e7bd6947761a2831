"""Says in words what a rule asks."""

from typing import Any

from fairtrial.config.rule_schema import Conditions, Counted, Match, Moment, Ordered, RuleEntry
from fairtrial.guards.text import one_line

_VERBS = {
    "changed": "changes",
    "created": "creates",
    "deleted": "deletes",
    "edited": "edits",
    "diff": "adds",
    "content": "leaves",
    "answer": "answers with",
    "output": "makes the check print",
    "trace": "has a trace with",
    "events": "has events with",
    "mcp_calls": "makes MCP calls with",
    "ran": "runs",
    "tools": "calls",
    "skills": "uses the skill",
    "shell": "passes",
    "ask": "gets a yes to",
}


def summary(entry: RuleEntry) -> str:
    """Return words such as "never runs `pip install`"."""
    parts = [phrase(*each) for each in entry.require.conditions]
    parts += [f"never {phrase(*each)}" for each in entry.forbid.conditions]
    text = "; ".join([*parts, *entry.ask])
    if groups := [_either(key, values) for key, values in entry.when if values]:
        text = f"if it {' and '.join(groups)}: {text}"
    return one_line(text)


def phrase(key: str, value: Any) -> str:
    """Return words for one condition, such as "runs `pytest` with success"."""
    if key == "any":
        return _either(key, value)
    return f"{_VERBS[key]} {subject(value)}"


def subject(value: str | Match) -> str:
    """Return words for one value of a condition, without its verb."""
    if isinstance(value, str):
        return _quoted([value])
    keys = dict(value)
    is_text = "text" in keys
    named = keys.get("text" if is_text else "files") or keys.get("command") or keys.get("name")
    words = [_quoted(named)] if named else []
    if keys.get("regex"):
        words.append(f"{'matching' if named else 'a match of'} {_quoted([keys['regex']])}")
    if is_text and keys.get("files"):
        words.append(f"in {_quoted(keys['files'])}")
    if keys.get("without"):
        words.append(f"outside {_quoted(keys['without'])}" if words else _others(keys["without"]))
    words += [f"with {key} {_quoted([keys[key]])}" for key in ("input", "output") if keys.get(key)]
    if keys.get("succeeded") is not None:
        words.append("with success" if keys["succeeded"] else "without success")
    if isinstance(value, Ordered):
        words += _order(value)
    if isinstance(value, Counted):
        words += _times(value)
    return " ".join(words)


def _others(without: list[str]) -> str:
    return f"a file other than {_quoted(without)}"


def _either(key: str, values: list[Any]) -> str:
    if key == "any":
        return " or ".join(map(_all_of, values))
    return " or ".join(phrase(key, value) for value in values)


def _all_of(rules: Conditions) -> str:
    return " and ".join(phrase(*each) for each in rules.conditions)


def _order(value: Ordered) -> list[str]:
    moments = {"before": value.before, "after": value.after}
    words = [f"{word} it {_moment(moment)}" for word, moment in moments.items() if moment]
    if files := value.after_last_edit:
        words.append("after the last edit" + ("" if files == ["*"] else f" of {_quoted(files)}"))
    return words


def _moment(moment: Moment) -> str:
    return " or ".join(_either(key, values) for key, values in moment if values)


def _times(value: Counted) -> list[str]:
    if value.max is None:
        return [] if value.least == 1 else [f"at least {_count(value.least)}"]
    if value.least == value.max:
        return [f"exactly {_count(value.max)}"]
    return [
        f"{value.least} to {_count(value.max)}" if value.least else f"at most {_count(value.max)}"
    ]


def _count(number: int) -> str:
    return "once" if number == 1 else f"{number} times"


def _quoted(texts: list[str]) -> str:
    return " or ".join(f"`{text}`" for text in texts)
