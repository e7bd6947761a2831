"""The comment for a pull request that changes only tasks."""

from fairtrial.engine.checking import Checked
from fairtrial.engine.validity import Finding, count_statuses
from fairtrial.guards.redaction import SECRETS
from fairtrial.guards.text import counted, end_of, one_line
from fairtrial.report import gfm
from fairtrial.report.document import Block, Bullets, Heading, Paragraph, Section, Table, Text

_MOST_ROWS = 50


def comment_on(checked: Checked) -> str:
    """Return the findings as Markdown, the faulty tasks first."""
    findings = sorted(checked.findings, key=lambda finding: not finding.faulty)
    tasks = counted(len(findings), "edited task")
    headline = f"✅ No fault found in {tasks}"
    if checked.faulty:
        headline = f"❌ {len(checked.faulty)} of {tasks} cannot be trusted"
    blocks: list[Block] = [
        Heading(headline),
        Paragraph("Only tasks changed, so `fairtrial check` tried them, and no agent ran."),
    ]
    if findings:
        blocks.append(Table.of([_row(finding) for finding in findings], _MOST_ROWS))
    blocks.append(Paragraph(count_statuses(findings)))
    if checked.ignored_edits:
        edits: list[Text] = [f"Takes effect once merged: {edit}" for edit in checked.ignored_edits]
        blocks.append(Bullets(edits, _MOST_ROWS))
    return gfm.section(Section("check", blocks)) + "\n"


def _row(finding: Finding) -> dict[str, Text]:
    why = [f"{finding.reason}.", *finding.warnings]
    if finding.faulty and (ending := end_of(SECRETS.text(finding.output).strip(), 200)):
        why.append(f"Output: {ending}")
    return {
        "Task": one_line(finding.task, 80),
        "Result": finding.status,
        "Why": one_line(SECRETS.text(" ".join(why)), 500),
    }
