"""`fairtrial report` and `fairtrial trend`, and the reports of real runs."""

import re
import shlex

import pytest

from fairtrial.history.history import History
from fairtrial.history.store import FolderStore
from fairtrial.report.markdown import render
from tests.report import runs
from tests.report.reading import first_screen, read

SECRET = "made_up_secret_*value*"
CONFIG = {
    "sandbox": "local",
    "tasks": [{"name": "greet", "prompt": "Greet.", "check": "cat said; grep -q hello said"}],
    "variants": {
        "ours": {
            "agent": "command",
            "command": "sh agent.sh",
            "files": ["agent.sh"],
            "env": {"OUR_KEY": "${OUR_KEY}"},
        }
    },
}


@pytest.fixture
def project(repo):
    repo.commit({"fairtrial.yml": CONFIG, "agent.sh": "echo hello > said"})
    return repo


def test_a_real_regression_is_explained_and_its_command_repeats_it(project):
    project.commit({"agent.sh": 'echo "goodbye $OUR_KEY" | tee said'})
    env = {"OUR_KEY": SECRET}

    result = project.run("--base", "HEAD~", env=env)

    assert result.status == 5
    assert "What changed: agent.sh" in first_screen(result.markdown)
    assert "goodbye [redacted]" in first_screen(result.markdown)
    assert result.stdout.endswith("Regressed: ours got worse on greet\n")
    page = (result.out / "report.html").read_text()
    assert "+hello" in page and "made_up" not in page + result.markdown

    first = result.markdown
    assert project.fairtrial("report", result.out).status == 0
    assert result.markdown == first

    project.commit({"agent.sh": "echo hello again > said"})
    words = shlex.split(re.search(r"(?s)```sh\n(.*?)```", first)[1].replace("\\\n", ""))
    assert "OUR_KEY" in words
    assert project.fairtrial(*words[words.index("fairtrial") + 1 :], env=env).status == 5


def test_an_unaffected_run_is_brief_and_never_imports_matplotlib(project):
    project.commit({"README.md": "Words."})
    arguments = ["run", "--base", "HEAD~", "--out", "out"]

    result = runs.afresh(project, *arguments, OUR_KEY=SECRET, PYTHONPROFILEIMPORTTIME="1")

    assert result.returncode == 0
    assert "fairtrial.report.page" in result.stderr and "matplotlib" not in result.stderr
    comment = (project.path / "out/report.md").read_text()
    assert comment.startswith("### ⚪ Unaffected") and "<details>" not in comment


def test_a_later_sweep_shows_the_trend_of_real_runs(project):
    options = ["--history", project.home / "history", "--tag"]
    project.run(*options, "v1", env={"OUR_KEY": SECRET})
    project.commit({"agent.sh": "echo > said"})

    result = project.run(*options, "v2", env={"OUR_KEY": SECRET})

    assert read(result.markdown).table("this run") == [
        {
            "Task": "greet",
            "Metric": "reward",
            "v1": "1 of 1",
            "this run": "0 of 1",
            "Change": "−1.00",
        }
    ]
    assert "charts/trend-by-task.png" in result.markdown


def test_files_of_an_earlier_report_do_not_outlive_their_findings(repo):
    out = runs.report(repo, runs.regression()).out
    assert list(out.glob("evals/*.py")) and list(out.glob("charts/*.png"))

    runs.report(repo, runs.sweep(runs.trials("a", [1])), files={"evals/notes.txt": "Mine."})

    assert [path.name for path in [*out.glob("evals/*"), *out.glob("charts/*")]] == ["notes.txt"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["report", "absent"], "absent holds no report.json"),
        (["report", "damaged"], "report.json is damaged"),
        (["report", "out", "--reference", "cluade"], "Give --reference one of: claude."),
        (["report", "out", "--template", "absent.j2"], "does not exist"),
        (["trend", "--history", "absent"], "Record some with `fairtrial run --history absent`."),
        (["trend", "--history", "history", "--tag", "x"], "The latest tags are: week-4, week-3"),
        (["trend", "--history", "history", "--suite", "x"], "Give --suite one of: default."),
        (["trend", "--history", "history", "--compare-n", "0"], "x>=1"),
    ],
)
def test_bad_input_names_the_cause(repo, history, arguments, message):
    repo.write({"damaged/report.json": "{", "out/report.json": runs.regression().model_dump_json()})

    result = repo.fairtrial(*arguments)

    assert result.status == 2
    assert message in result.stderr


@pytest.fixture
def history(repo):
    """Four weekly runs of two models, and a trial of an idea among them."""
    store = History(FolderStore(repo.path / "history"), "default")
    for day, tag in enumerate(["week-1", "idea", "week-2", "week-3", "week-4"]):
        score = 0.9 - day / 10
        judged = {"scores": [score] * 2, "dimensions": {"clarity": score}, "judge": "one"}
        results = [
            {"model": "claude-opus-4-7", "effort": "high", **judged},
            {"variant": "codex", "model": "gpt-5.4", "rewards": [1, day < 4]},
        ]
        store.add(runs.past(day, results, tag=tag))
    return repo.path / "history"


def table(output):
    header, _, *rows = output.partition("\n\n")[0].splitlines()
    return [re.split(r"\s{2,}", line.strip()) for line in [header, *rows]]


def test_trend_shows_the_last_tagged_runs_per_task_and_dimension(repo, history):
    result = repo.fairtrial("trend", "--history", history, "--tag", "week", "--compare-n", "3")

    opus = ["fix-login", "claude", "claude-opus-4-7, high effort"]
    assert table(result.stdout) == [
        ["Task", "Variant", "Model", "Metric", "week-2", "week-3", "week-4", "Change"],
        [*opus, "judge score", "0.70", "0.60", "0.50", "−0.10"],
        [*opus, "clarity", "0.70", "0.60", "0.50", "−0.10"],
        ["fix-login", "codex", "gpt-5.4", "reward", "2 of 2", "2 of 2", "1 of 2", "−0.50"],
    ]


@pytest.mark.parametrize("grouping", ["task", "model"])
def test_trend_draws_by_task_or_by_model(repo, history, grouping):
    result = repo.fairtrial("trend", "--history", history, "--by", grouping, "--out", "plots")

    assert (result.out / f"trend-by-{grouping}.png").read_bytes().startswith(b"\x89PNG")
    assert "idea" in table(result.stdout)[0]


def test_trend_names_a_damaged_line_and_shows_the_rest(repo, history):
    (journal,) = history.glob("default/runs-*")
    journal.write_bytes(journal.read_bytes() + b"{cut off\n")

    result = repo.fairtrial("trend", "--history", history)

    assert result.status == 0
    assert f"{journal.name}, line 6" in result.stderr
    assert "week-4" in result.stdout


def test_a_changed_judge_starts_a_new_row_of_the_trend():
    earlier = [runs.past(1, [{"scores": [0.9, 0.9], "judge": "another"}])]
    run = runs.sweep(runs.trials("fix-login", [None] * 2, scores=[0.5, 0.5]), trend=earlier)

    rows = read(render(run)).table("this run")

    assert [row["this run"] for row in rows] == ["", "0.50"]
    assert "Change" not in rows[0]
