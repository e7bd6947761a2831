"""Tells what a provider's error means. Agents and API judges both ask here."""

import re

from fairtrial.guards.redaction import SECRETS
from fairtrial.guards.text import one_line
from fairtrial.records.failure import Cause, Failure

_QUOTA = re.compile(
    r"usage.limit|hit your .{0,20}limit|insufficient.(quota|credits|balance)|credit balance"
    r"|exceeded your current quota|quota exceeded\. check|daily quota|exhausted your"
    r"|spend(ing)? cap|out of (extra usage|usage credits)|key limit exceeded",
    re.IGNORECASE,
)
# Google words a limit per minute as it does one per day, and adds when to come back.
_BRIEF = re.compile(
    r"not your usage limit|PerMinute|(retry|reset) (in|after) (\d{1,2}(\.\d+)?s|[\d.]+ms)",
    re.IGNORECASE,
)
_LASTING = re.compile(r"PerDay|daily quota|limit: 0\b", re.IGNORECASE)
_CONTEXT_FULL = re.compile(
    r"prompt is too long|context.length.exceeded|maximum context length"
    r"|(room in|exceeds) the (model.s )?context window|input token count.{0,20} exceeds",
    re.IGNORECASE,
)
_BLOCKED = re.compile(r"s gateway: the way out is blocked: (.+?)(\\*\"|, url: |\. This is a|$)")
"""fairtrial's own gateway, whose words reach us only inside a CLI's."""
_OUTDATED = re.compile(
    r"version \S+ or (newer|later) is required|requires a newer version of|version_too_old"
    r"|older than the minimum version|or later is required for your organization",
    re.IGNORECASE,
)
_WITHDRAWN = re.compile(
    r"no longer available to new users|model_(deprecated|decommissioned)|end of its life"
    r"|model.{0,120}(has been (deprecated|retired|decommissioned)|is no longer available)",
    re.IGNORECASE,
)
_NO_ROLE = re.compile(
    r"is not authorized to perform|Permission \S+ denied|lacks the required data action"
    r"|Principal does not have access"
)
_BY_STATUS: dict[int, Cause] = {
    401: "credential",
    402: "quota",
    403: "credential",
    429: "throttling",
}
_BY_WORDS: dict[Cause, str] = {
    "credential": r"api.key.(not valid|invalid|expired)|(invalid|incorrect) api.key"
    r"|invalid authentication|unauthori[sz]ed|log (out and sign )?in again",
    "unknown-model": r"model.{0,120}(not.found|does not exist|not supported|not a valid)"
    r"|not_found_error|not a valid model"
    r"|(not|n.t) have access to (the )?model|model identifier is invalid|DeploymentNotFound"
    r"|on-demand throughput isn.t supported",
    "throttling": r"rate.limit|too many requests|resource.{0,10}exhausted",
}


def provider_failure(status: int | None, message: str) -> Failure:
    """Classify an error that a provider or a CLI reported. Never give it the agent's own words."""
    words = one_line(message[:4000], 4000)
    detail = excerpt(message, 500) or f"The provider answered {status}."
    if blocked := _BLOCKED.search(words):
        return Failure.of("network", f"The gateway has no way out: {excerpt(blocked[1])}.")
    if _OUTDATED.search(words):
        return Failure.of("outdated-cli", detail)
    if _WITHDRAWN.search(words):
        return Failure.of("unknown-model", detail, "Set `model` to one that is still offered.")
    cause = _cause(status or 0, words) or "provider"
    if cause == "credential" and "security token included in the request is expired" in words:
        return Failure.of(
            cause, detail, "Log in to AWS for longer, as with `role-duration-seconds`."
        )
    if cause == "credential" and _NO_ROLE.search(words):
        return Failure.of(cause, detail, "Grant this identity the right to call the model.")
    return Failure.of(cause, detail)


def context_is_full(failure: Failure) -> bool:
    """Return whether the provider refused a prompt for its length."""
    return failure.cause == "provider" and bool(_CONTEXT_FULL.search(failure.detail))


def excerpt(text: str, limit: int = 300) -> str:
    """Return the start of a text as one line, redacted first so that no half secret is left."""
    return one_line(SECRETS.text(text)[: 8 * limit], limit)


def _cause(status: int, message: str) -> Cause | None:
    if status >= 500:
        return None
    if _QUOTA.search(message):
        return "throttling" if _BRIEF.search(message) and not _LASTING.search(message) else "quota"
    worded = [cause for cause, words in _BY_WORDS.items() if re.search(words, message, re.I)]
    if status == 403 and "unknown-model" in worded:
        return "unknown-model"  # The key is good for its other models.
    if status == 404:
        return next(iter(worded), "unknown-model")
    return _BY_STATUS.get(status) or next(iter(worded), None)
