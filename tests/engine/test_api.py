"""The Python API, as docs/python.md describes it."""

import re
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import fairtrial
from fairtrial.engine.choices import Choices
from tests.support import command_line, suites
from tests.verdict.project import PASS, Project, breaking

PAGE = Path(__file__).parents[2] / "docs/python.md"


@pytest.fixture
def arguments(repo):
    environ = command_line.environment(repo.home)
    return {"directory": repo.path, "out": repo.path.parent / "out", "environ": environ}


class Listener(fairtrial.Reporter):
    def __init__(self, answer=None):
        self.heard, self.threads, self._answer = [], set(), answer

    def planned(self, preview):
        self.heard.append(preview.tasks)

    def confirm(self, warning):
        self.heard.append(warning)
        return self._answer

    def trial_ended(self, trial, total):
        self.heard.append(trial.task)
        self.threads.add(threading.get_ident())

    def finished(self, run):
        self.heard.append(run.verdict)


def test_a_run_in_another_thread_prints_nothing_and_can_be_opened_again(repo, arguments, capfd):
    project, listener = Project(repo), Listener()
    project.behave(breaking("b"))
    handler = signal.getsignal(signal.SIGINT)

    with ThreadPoolExecutor(1) as threads:
        run = threads.submit(fairtrial.run, base="main", reporter=listener, **arguments).result()
        caller = threads.submit(threading.get_ident).result()

    assert isinstance(run, fairtrial.Run)
    assert (run.verdict, run.exit_status, run.alerts[0].task) == ("regressed", 5, "b")
    assert (listener.heard[0], listener.heard[-1]) == (["a", "b"], "regressed")
    assert (sorted(listener.heard[1:-1]), listener.threads) == (project.calls(), {caller})
    assert capfd.readouterr() == ("", "")
    assert signal.getsignal(signal.SIGINT) is handler
    for path in (arguments["out"], str(arguments["out"] / "report.json")):
        assert fairtrial.open_run(path).model_dump() == run.model_dump()


def test_two_runs_at_once_do_not_disturb_each_other(repo, arguments):
    Project(repo)

    with ThreadPoolExecutor(2) as threads:
        runs = threads.map(
            lambda task: fairtrial.run(**arguments | {"out": repo.home / task}, tasks=task), "ab"
        )

    assert [[(t.task, t.reward) for t in run.trials] for run in runs] == [[("a", 1)], [("b", 1)]]


def test_plan_takes_the_same_arguments_and_spends_and_writes_nothing(repo, arguments):
    project = Project(repo, "abc")
    project.behave(f"{PASS} # reworded")

    preview = fairtrial.plan(base="main", tasks="a, c", attempts=2, **arguments)

    assert isinstance(preview, fairtrial.Preview)
    assert (preview.tasks, preview.forecast.screening_trials) == (["a", "c"], 8)
    assert (project.calls(), arguments["out"].exists()) == ([], False)


def test_a_cancelled_run_returns_what_had_finished_and_can_be_resumed(repo, arguments):
    project, cancel = Project(repo), threading.Event()
    project.world("test $task = b && sleep 60")

    class Impatient(fairtrial.Reporter):
        def trial_ended(self, trial, total):
            cancel.set()

    run = fairtrial.run(reporter=Impatient(), cancel=cancel, jobs=2, **arguments)
    assert (run.verdict, run.stop_reason) == ("incomplete", "interrupted")
    assert [trial.task for trial in run.trials] == ["a"]
    assert "`resume=True`" in (arguments["out"] / "report.md").read_text()

    project.world("")
    resumed = fairtrial.run(resume=True, **arguments)
    assert (resumed.verdict, [trial.reward for trial in resumed.trials]) == ("measured", [1, 1])


def test_a_run_that_was_cancelled_beforehand_starts_no_agent(repo, arguments):
    project, cancel = Project(repo), threading.Event()
    cancel.set()

    assert fairtrial.run(cancel=cancel, **arguments).verdict == "incomplete"
    assert project.calls() == []


def test_an_error_in_the_reporter_is_raised_after_the_work_so_far_is_saved(repo, arguments):
    Project(repo)

    class Faulty(fairtrial.Reporter):
        def trial_ended(self, trial, total):
            raise KeyError(trial.task)

    with pytest.raises(KeyError):
        fairtrial.run(reporter=Faulty(), jobs=1, **arguments)

    saved = fairtrial.open_run(arguments["out"])
    assert (saved.verdict, saved.stop_reason, saved.trials[0].reward) == ("incomplete", "error", 1)


@pytest.mark.parametrize(
    ("answer", "message"), [(None, "pass `yes=True`"), (False, "before anything was spent")]
)
def test_billing_with_no_cap_needs_the_reporters_consent(repo, arguments, answer, message):
    repo.commit({"fairtrial.yml": suites.config(claude={"agent": "claude"})})
    arguments["environ"]["ANTHROPIC_API_KEY"] = "made-up-key"
    listener = Listener(answer)

    with pytest.raises(fairtrial.ConfigError, match=message):
        fairtrial.run(reporter=listener, **arguments)

    assert "bills an API key" in listener.heard[-1]
    assert not arguments["out"].exists()


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"atempts": 2}, "no argument `atempts`. Did you mean `attempts`"),
        ({"jobs": 0}, "`jobs` cannot be 0"),
        ({"timeout": "soon"}, "`timeout` 'soon' is no duration"),
        ({"shard": (3, 2)}, "no shard 3 of 2"),
        ({"base": "nowhere"}, "no commit, branch or tag named nowhere"),
        ({"tasks": ["z"]}, "no task named z"),
    ],
)
def test_a_wrong_argument_is_named(repo, arguments, wrong, message):
    Project(repo)

    with pytest.raises(fairtrial.ConfigError, match=message):
        fairtrial.run(**arguments, **wrong)


def test_the_page_names_the_whole_api_and_its_example_runs(repo):
    page = PAGE.read_text()
    project = Project(repo)
    project.behave(breaking("b"))
    names = [*fairtrial.__all__, *Choices.__annotations__, *vars(fairtrial.Reporter)]

    examples = "\n".join(re.findall(r"(?s)```python\n(.*?)```", page))
    environ = command_line.environment(repo.home)
    printed = subprocess.check_output([sys.executable, "-c", examples], cwd=repo.path, env=environ)

    assert [n for n in names if not n.startswith("_") and not re.search(f"`{n}[`(]", page)] == []
    assert all(hasattr(fairtrial, name) for name in fairtrial.__all__)
    assert b"regressed" in printed
