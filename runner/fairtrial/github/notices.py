"""The Markdown for jobs that end with no run to report."""

import re

from fairtrial.errors import CredentialError, FairtrialError
from fairtrial.github.event import HOW_TO_APPROVE, Event
from fairtrial.guards.redaction import SECRETS
from fairtrial.guards.text import one_line
from fairtrial.remedies import worded
from fairtrial.report.markdown import escape

FORK = (
    "This pull request comes from a fork, which gets no secrets, so no agent ran and nothing "
    f"was measured. {HOW_TO_APPROVE}"
)
DEPENDABOT = (
    "Dependabot's runs get only Dependabot's own secrets, so no agent ran and nothing was "
    "measured. To benchmark its changes, add the credential under Settings, Secrets and "
    f"variables, Dependabot. {HOW_TO_APPROVE}"
)
CLOSED = "A label changed on a pull request that is closed, so no agent ran."
PASSING_A_CREDENTIAL = (
    "In a workflow, store the credential as a secret and pass it under `with`, such as "
    "`claude-code-oauth-token: ${{ secrets.CLAUDE_CODE_OAUTH_TOKEN }}`. Other variables "
    "go under `env`, with their names in `pass-env`. A secret that does not exist is empty."
)
_UNFINISHED = (
    "### ⚠️ fairtrial did not finish\n\n"
    "The job was cancelled, timed out or ran out of memory before it had a verdict. "
    "Rerun it to get one."
)
_CODE = re.compile(r"`[\w .:,{}/=-]+`[.,:;]?")
_WORD = re.compile(rf"{_CODE.pattern}(?!\S)|\S+")


def skipped(reason: str) -> str:
    return f"### ⏭️ fairtrial skipped this run\n\n{reason}"


def unposted(verdict: str | None) -> str:
    """Return the text for a comment that still says "running" when the job ends."""
    if not verdict:
        return _UNFINISHED
    return (
        f"### ⚠️ fairtrial's verdict is `{verdict}`, but its report could not be posted\n\n"
        "Read it in the job's summary."
    )


def failed(error: FairtrialError) -> str:
    paragraphs = [sentence(error.cause), sentence(worded(error.remedy, "action"))]
    if isinstance(error, CredentialError):
        paragraphs.append(PASSING_A_CREDENTIAL)
    return "\n\n".join(["### ⚠️ fairtrial could not run", *filter(None, paragraphs)])


def footer(event: Event) -> str:
    commit = f"`{event.pull.head[:7]}` · " if event.pull else ""
    return f"<sub>{commit}[Run]({event.run_url})</sub>"


def sentence(text: str) -> str:
    """Write a message as Markdown. It may quote a pull request, so only plain `code` stays code."""
    words = _WORD.findall(one_line(SECRETS.text(text), 4000))
    return " ".join(word if _CODE.fullmatch(word) else escape(word) for word in words)
