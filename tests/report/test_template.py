"""A user's own template for the comment."""

import re
from pathlib import Path

import pytest

from fairtrial.report.markdown import SECTIONS, Links, render
from tests.report import runs
from tests.report.reading import read


def test_a_template_rearranges_sections_and_reads_the_run(repo):
    template = (
        "## {{ headline }}\n\n{{ sections.results }}\n{{ sections.trend }}\n"
        "{% for alert in run.alerts if alert.task == 'fix-login' %}\n"
        "- @team, look at {{ alert.task | code }}: {{ alert.evidence }}\n"
        "{% endfor %}"
    )
    repo.write({"comment.md.j2": template})

    text = runs.report(repo, runs.regression(), "--template", "comment.md.j2").markdown

    assert text.startswith("## Regressed: claude got worse on fix-login\n\n| Task |")
    assert text.endswith("- @team, look at `fix-login`: 6/6 on base, 0/6 here\n")


def test_report_keeps_the_template_of_the_run(repo):
    suite = {
        "sandbox": "local",
        "tasks": [{"name": "a", "prompt": "Rest.", "check": "true"}],
        "variants": {"idle": {"agent": "nop"}},
    }
    templates = {"ours.j2": "Ours: {{ '=' * 2 ** 2 }}", "other.j2": "Other"}
    repo.commit({"fairtrial.yml": {**suite, "template": "ours.j2"}, **templates})
    result = repo.fairtrial("run", "--out", "out")

    def again(*options):
        assert repo.fairtrial("report", "out", *options).status == 0
        return result.markdown

    assert again("--template", "other.j2") == "Other\n"
    assert again().replace("\\", "") == "Ours: ====\n"
    repo.commit({"fairtrial.yml": suite})
    repo.fairtrial("run", "--out", "out")
    assert again().startswith("### ")


def test_a_template_can_wrap_the_usual_comment():
    links = Links(run="https://github.example/run?a=1&b=2")

    text = render(runs.regression(), links, "{{ comment }}\n[Logs]({{ links.run }})")

    assert text == f"{render(runs.regression(), links)}\n[Logs]({links.run})\n"


@pytest.mark.parametrize(
    "template",
    [
        "{{ run.stopped }}",
        "{{ 'Said: ' ~ run.stopped ~ sections.footer }}",
        "{% macro show(text) %}{{ text }}{% endmacro %}{{ show(run.stopped) }}",
        "{{ run.notices | join(' ') }} {{ run.notices }}",
    ],
)
def test_values_in_a_template_stay_text(template):
    comment = read(render(runs.saying("<img src=x> [a](http://b) @octocat"), template=template))

    assert comment.tags == {"p"}
    assert "<img src=x> [a](http://b) @octocat" in comment.text
    assert "@octocat" not in "".join(comment.prose)


@pytest.mark.parametrize(
    ("template", "why"),
    [
        ("fine\n{% if %}", "line 2: Expected an expression"),
        ("{{ verdcit }}", "'verdcit' is undefined"),
        ("{{ 1 / 0 }}", "division by zero"),
        ("{{ run.__class__.__mro__ }}", "unsafe"),
        ("{% include 'other.md' %}", "no loader"),
        ("{% for i in range(99999) %}long{% endfor %}", "more than 60,000 characters"),
        ("{% macro again() %}{{ again() }}{% endmacro %}{{ again() }}", "recursion"),
        ("{{ 9 ** (9 ** 9) }}", "range error"),
        ("{{ '-' * 10 ** 12 }}", "repeats something"),
        ("{# nothing #}", "it gave no text"),
    ],
)
def test_a_broken_template_gives_the_usual_comment_and_says_why(template, why):
    text = render(runs.regression(), template=template)

    assert text.startswith("### 🔴 Regressed")
    assert "passed 6 of 6 trials before this change" in text
    assert why in read(text).text.partition("The comment template was not used: ")[2]


def test_the_manual_lists_every_section_and_its_template_works():
    manual = (Path(__file__).parents[2] / "docs/reports.md").read_text()
    template = re.search(r"(?s)```jinja\n(.*?)```", manual)[1]

    listed = re.findall(r"(?m)^\| `(\w+)` \|", manual.partition("### Sections")[2])

    assert tuple(listed) == SECTIONS
    assert "- `fix-login`: 6/6 on base, 0/6 here\n\n@our-org" in render(
        runs.regression(), template=template
    )
