"""What a fork's pull request gets in place of trials: how it changes what the model receives."""

import threading
from collections.abc import Mapping
from pathlib import Path

from fairtrial.config.load import Request
from fairtrial.config.suite import Suite
from fairtrial.engine.context import describe, load_untrusted
from fairtrial.errors import FairtrialError
from fairtrial.github.checkout import find_commits
from fairtrial.github.event import Event
from fairtrial.github.inputs import Inputs
from fairtrial.github.notices import sentence
from fairtrial.github.workflow import SUMMARY_CHARACTERS
from fairtrial.records.run import Selection
from fairtrial.report import gfm
from fairtrial.report.document import Block, Heading, Paragraph, Section
from fairtrial.report.sections.context import MOST_ROWS, account


def changed_by_fork(event: Event, inputs: Inputs, environ: Mapping[str, str]) -> Suite:
    """Return a suite of only the variants whose CLI a fork's pull request sets up differently."""
    commits = find_commits(event, inputs, environ)
    selection = Selection(
        variants=inputs.variants, models=inputs.models, efforts=inputs.efforts, no_judge=True
    )
    config = Path(inputs.config)
    return load_untrusted(
        Request(config=config, base=commits.base, head=commits.head, selection=selection)
    )


def context_summary(
    event: Event, inputs: Inputs, environ: Mapping[str, str], cancel: threading.Event
) -> str:
    """Return Markdown for the job's summary. It is empty if no CLI's set-up changed."""
    try:
        described = describe(changed_by_fork(event, inputs, environ), environ, cancel)
    except FairtrialError as error:
        return sentence(f"What the model would receive is not shown. {error.cause}")
    if not described.contexts:
        return ""
    blocks: list[Block] = [
        Heading("What the model would receive"),
        Paragraph("Each CLI was started against a stub, with no network and no secret."),
    ]
    for each in described.contexts:
        blocks += account(each, compared=described.compared, rows=MOST_ROWS)
        blocks += [Paragraph(each.head.problem)] if each.head.problem else []
    blocks += map(Paragraph, described.notices)
    return gfm.section(Section("context", blocks))[:SUMMARY_CHARACTERS]
