"""report.html, in a real browser."""

import json
import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

from fairtrial.records.atif import to_atif
from fairtrial.records.trace import ToolCall, Trace, Turn
from tests.report import runs

MARKUP = '</pre></title><img src=x onerror="window.ran=1"><script>window.ran=1</script>'


@pytest.fixture(scope="module")
def browser():
    names = ("chromium", "chromium-browser", "google-chrome")
    path = next(filter(None, map(shutil.which, names)), None)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs Chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a copy of a report.html, alone and offline. It must ask for nothing and log nothing."""
    page = browser.new_page(offline=True)
    complaints, requests = [], []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", complaints.append)
    page.on("request", lambda request: requests.append(request.url))

    def visit(result):
        page.goto(f"file://{shutil.copy(result.out / 'report.html', tmp_path)}")
        assert complaints == []
        assert requests == [page.url]
        return page

    yield visit
    page.close()


def folder(arm, command, line):
    call = ToolCall(id="1", name="Bash", kind="shell", command=command, output="its output")
    trace = Trace(turns=[Turn(text="Looking.", calls=[call])], answer=f"Done on {arm}.")
    files = {
        "trajectory.json": json.dumps(to_atif(trace, "Fix it.", "claude", "1")),
        "changes.patch": f"--- a/auth.py\n+++ b/auth.py\n-return 301\n+{line}\n",
        "check.txt": f"the check on {arm}",
    }
    return {f"trials/fix-login__claude__{arm}__1/{name}": text for name, text in files.items()}


def test_an_alert_shows_a_passing_and_a_failing_trial_side_by_side(repo, visit):
    run = runs.regression()
    for trial in run.trials:
        trial.add_judgement(runs.judgement(0.5, summary=f"The judge on {trial.arm}."))
    files = folder("base", "pytest -q", "return 302") | folder("head", "ls", "return 303")

    page = visit(runs.report(repo, run, files=files))

    assert page.title() == "Regressed: claude got worse on fix-login"
    passing, failing = page.locator(".passing"), page.locator(".failing")
    for side, arm, own in ((passing, "base", "pytest -q"), (failing, "head", "+return 303")):
        for expected in (own, f"Done on {arm}.", f"the check on {arm}", f"The judge on {arm}."):
            assert expected in side.inner_text()
    left, right = passing.bounding_box(), failing.bounding_box()
    assert left["y"] == right["y"] and left["x"] + left["width"] <= right["x"]
    widths = page.eval_on_selector_all("img", "images => images.map(each => each.naturalWidth)")
    assert widths and all(widths)


def test_every_trial_opens_to_its_prompt_rules_transcript_and_diff(repo, visit):
    made = runs.trials("fix-login", [1, 1], seconds=5)
    made[0].rules = {"tidy": True, "uv": False, "changelog": None, "asks": None}
    made[0].unknown_rules, made[0].rule_evidence = {"asks": "judge"}, {"uv": "pip install x"}
    made[0].seconds = 9
    files = folder("head", "ls", "return 303") | {f"{made[0].dir}/prompt.md": "Fix the login."}
    page = visit(runs.report(repo, runs.sweep(made), files=files))
    page.locator("#trials").get_by_role("button", name="Time").click()
    trial = page.locator("#trials > tbody").last
    assert "rules broken: 1" in trial.inner_text() and "Fix the login." not in trial.inner_text()

    trial.locator("summary").click()

    for expected in ("Fix the login.", "Done on head.", "+return 303", "the check on head"):
        assert expected in trial.inner_text()
    assert [row.split("\t")[:2] for row in trial.locator("details tr").all_inner_texts()][1:] == [
        ["uv", "broken"],
        ["asks", "unknown"],
        ["tidy", "kept"],
        ["changelog", "did not come up"],
    ]
    assert "pip install x" in trial.inner_text()


def test_a_page_of_many_long_trials_is_bounded_and_opens_the_failed_ones(repo):
    made = runs.trials("a", [1] * 519 + [0], rules={f"rule-{n}": True for n in range(100)})
    files = {f"{trial.dir}/answer.md": f"answer {trial.attempt} " + "x" * 20_000 for trial in made}

    page = (runs.report(repo, runs.sweep(made), files=files).out / "report.html").read_text()

    assert len(page) < 5_000_000
    assert page.count('<tr class="inside">') == 500
    assert "answer 520 " in page and "40 more are in result.json" in page


def test_trials_sort_by_value_with_unknowns_last(repo, visit):
    made = runs.trials("a", [1] * 4)
    for trial, seconds in zip(made, [100, None, 9, 20], strict=True):
        trial.seconds = seconds
    page = visit(runs.report(repo, runs.sweep(made)))

    def times_after_click():
        page.locator("#trials").get_by_role("button", name="Time").click()
        return page.locator("#trials td:nth-child(7)").all_inner_texts()

    assert times_after_click() == ["9.0 s", "20 s", "1.7 min", ""]
    assert times_after_click() == ["1.7 min", "20 s", "9.0 s", ""]


def test_markup_from_a_trial_stays_text_and_the_policy_would_stop_it_anyway(repo, visit):
    run = runs.saying(MARKUP)
    names = ("answer.md", "changes.patch", "check.txt", "prompt.md")
    files = {f"{trial.dir}/{name}": MARKUP for trial in run.trials for name in names}

    page = visit(runs.report(repo, run, files=files))

    assert page.locator(".failing pre").all_inner_texts()[0] == MARKUP
    assert page.locator("script").count() == 1
    assert page.locator("img:not([src^='data:image/png'])").count() == 0
    page.evaluate(
        "document.body.append(Object.assign(document.createElement('script'),"
        " {textContent: 'window.ran = 1'}))"
    )
    assert page.evaluate("window.ran") is None


def test_a_huge_output_is_cut_and_a_link_is_not_followed(repo):
    place = repo.path / "out/trials/fix-login__claude__head__1"
    repo.write({"private.txt": "not for the report"})
    repo.write({place / "check.txt": b"start \xff" + b"x" * 3_000_000 + b" end"})
    (place / "changes.patch").symlink_to(repo.path / "private.txt")

    page = (runs.report(repo, runs.regression()).out / "report.html").read_text()

    assert len(page) < 300_000
    assert "start \ufffdx" in page and "x end" in page and "characters left out" in page
    assert "not for the report" not in page
