"""Model names: whose they are, and when two mean the same model."""

import re

from fairtrial.agents.prices import is_listed

_VENDORS = {
    "anthropic": r"claude-|(opus|sonnet|haiku|fable|opusplan)(\[|$)",
    "openai": r"gpt-|o\d|codex-|chatgpt-",
    "google": r"gemini-|gemma-|(pro|flash|flash-lite)$",
}
_ANY_MODEL = re.compile(r"default|best|opusplan|auto(-gemini-.*)?")
_FAMILY = re.compile(r"[a-z]+(-lite)?")
_OF_A_FAMILY = re.compile(r"(claude-)?(opus|sonnet|haiku|fable)|(gemini-)?(pro|flash|flash-lite)")
_EDITION = re.compile(r"(\d+|mini|nano|lite|pro|max|codex|chat|preview|image|audio|spark)\b")
"""What a vendor adds to one model's name to name another."""
_RELEASE = re.compile(r"([-@](\d{8}|\d{4}-\d\d-\d\d|\d\d-\d{2,4}|0\d\d|v\d+|latest|customtools))+$")


def vendor_of(model: str) -> str | None:
    name = _plain(model)
    return next((vendor for vendor, start in _VENDORS.items() if re.match(start, name)), None)


def same_model(asked: str, answered: str) -> bool:
    """Providers add dates and prefixes, and CLIs resolve aliases such as `sonnet`."""
    asked, answered = _core(asked), _core(answered)
    if _ANY_MODEL.fullmatch(asked):
        return True
    family = asked.removeprefix("gemini-")
    if _FAMILY.fullmatch(family):
        return f"-{family}-" in f"-{answered}-"
    return asked.removesuffix("-0") == answered.removesuffix("-0")


def is_alias(asked: str, answered: str) -> bool:
    """Return whether a name is one that an account made up for the model that answered.

    Gateways' aliases, Azure's deployments and Bedrock's application profiles are.
    """
    name, true = _core(asked), _core(answered)
    if name.startswith(f"{true}-"):
        return not _EDITION.match(name.removeprefix(f"{true}-"))
    if _OF_A_FAMILY.fullmatch(name):
        return False
    if vendor_of(asked):
        return not re.search(r"\d", name)
    return not is_listed(asked)


def _plain(model: str) -> str:
    """Return a name without its provider, or Bedrock's region and vendor."""
    return re.sub(r"^([\w-]+\.)?anthropic\.", "", model.lower().rpartition("/")[2])


def _core(model: str) -> str:
    return _RELEASE.sub("", re.split(r"[\[:]", _plain(model))[0].replace(".", "-"))
