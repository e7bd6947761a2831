import re
from pathlib import Path
from typing import get_args

import pytest

from fairtrial.cli.main import COMMANDS
from fairtrial.cli.run import command as run
from fairtrial.records.failure import Cause

PROJECT = Path(__file__).parents[2]
PAGES = sorted(
    [PROJECT / "README.md", *PROJECT.glob("docs/*.md"), *PROJECT.glob("examples/**/README.md")]
)


def test_the_reference_names_every_command_and_option():
    page = (PROJECT / "docs/cli.md").read_text()

    assert [name for name in COMMANDS if not re.search(f"`{name}[ `]", page)] == []
    assert [each.opts for each in run.params if not re.search(f"`{each.opts[0]}[ `]", page)] == []


def test_every_cause_of_an_error_is_explained():
    page = (PROJECT / "docs/troubleshooting.md").read_text()

    assert [cause for cause in get_args(Cause) if f"`{cause}`" not in page] == []


def test_the_readme_lists_every_page():
    readme = (PROJECT / "README.md").read_text()

    assert [
        page.name for page in PROJECT.glob("docs/*.md") if f"docs/{page.name}" not in readme
    ] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(PROJECT)))
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text())
    links = re.findall(r"\]\((?!\w+:)([^)#]+)", prose)

    assert [link for link in links if not (page.parent / link).exists()] == []


def anchors(page):
    prose = re.sub(r"(?s)```.*?```", "", page.read_text())
    headings = re.findall(r"(?m)^#+ (.*)", prose)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(PROJECT)))
def test_links_to_a_section_find_its_heading(page):
    links = re.findall(r"\]\((?!\w+:)([^)#]*)#([^)]+)\)", page.read_text())

    assert [
        f"{path}#{anchor}"
        for path, anchor in links
        if anchor not in anchors(page.parent / (path or page.name))
    ] == []
