"""The comment."""

from dataclasses import replace

from fairtrial.guards.text import counted, for_log, one_line
from fairtrial.records.run import Run
from fairtrial.report import gfm
from fairtrial.report.charts.catalogue import catalogue
from fairtrial.report.compose import results_of, sections
from fairtrial.report.document import Block, Bullets, Heading, Links, Paragraph, Section, plain
from fairtrial.report.gfm import escape
from fairtrial.report.results import Results
from fairtrial.report.sections import heading, setup

__all__ = ["Links", "comment", "escape", "headline", "render", "render_running"]

LIMIT = 60_000
"""Characters. GitHub refuses a comment of more than 65,536."""

SECTIONS = (
    "heading",
    "alerts",
    "blame",
    "ablation",
    "problems",
    "next_step",
    "overall",
    "edits",
    "tested",
    "findings",
    "additions",
    "results",
    "rules",
    "footer",
    "notes",
    "chart",
    "rule_chart",
    "part_chart",
    "reproduce",
    "more_alerts",
    "recommendations",
    "setup",
    "context",
    "agreement",
    "quality",
    "changes",
    "leaders",
    "tasks",
    "all_rules",
    "trend",
    "dimensions",
)
"""In the order in which they get room."""

_NO_LINKS = Links()


def render(
    run: Run, links: Links = _NO_LINKS, template: str | None = None, limit: int = LIMIT
) -> str:
    """At most `limit` characters. A template that fails gives the usual comment, with a warning."""
    results = results_of(run)
    content = sections(results, links, catalogue(results))
    return comment(results, content, links, template, limit)


def comment(
    results: Results, content: list[Section], links: Links, template: str | None, limit: int = LIMIT
) -> str:
    if template is None:
        return _fitted(content, limit)

    from fairtrial.report.template import TemplateFailure, fill

    written = dict.fromkeys(SECTIONS, "") | {each.name: gfm.section(each) for each in content}
    try:
        return fill(template, results, links, written, _fitted(content, limit * 9 // 10), limit)
    except TemplateFailure as failure:
        warning = Bullets([f"The comment template was not used: {failure}."], warning=True)
        return _fitted(
            [replace(content[0], blocks=[*content[0].blocks, warning]), *content[1:]], limit
        )


def render_running(run: Run, links: Links) -> str:
    planned = f" {counted(run.planned, 'trial')} planned." if run.planned else ""
    blocks: list[Block] = [
        Heading("⏳ Running: the agents are being measured"),
        Paragraph([heading.subject(run, links), f".{planned} The verdict will appear here."]),
    ]
    footer = setup.footer(run, replace(links, artifact=None))
    return _fitted([Section("heading", blocks), footer], LIMIT)


def headline(run: Run) -> str:
    """The verdict as one line of plain text."""
    return for_log(one_line(plain(heading.verdict(results_of(run)))))


def _fitted(content: list[Section], limit: int) -> str:
    """Drops whole sections, the least important first, and names them."""
    written = {section.name: gfm.section(section) + "\n\n" for section in content}
    if sum(map(len, written.values())) > limit:
        titles = {section.name: section.fold or section.name for section in content}
        room = limit - len(_left_out(list(titles.values())))
        dropped = []
        for name in sorted(written, key=SECTIONS.index):
            if len(written[name]) <= room or name == "heading":
                room -= len(written[name])
            else:
                dropped.append(titles[name])
                del written[name]
        footer = written.pop("footer", "")
        written |= {"left out": _left_out(dropped), "footer": footer}
    return "".join(written.values())[:-1][:limit]


def _left_out(titles: list[str]) -> str:
    return escape(f"Too long for a comment, and in report.html: {'; '.join(titles)}.") + "\n\n"
