"""What a mined task's check runs, with each kind of project, and which commits get none."""

import json
import os

import pytest

from fairtrial.onboarding.ecosystems import NODE, PYTHON, RUST
from fairtrial.onboarding.runners import runner_for
from fairtrial.onboarding.toolchains import toolchain
from tests.onboarding.test_fair_tasks import WITH_PYTEST, rewards

LOCALLY = ("mine", "--sandbox", "local", "--attempts", 1)
IN_SH = ("mine", "--sandbox", "local", "--command", "for t in {tests}; do sh $t || exit 1; done")
WORDS = {"pytest.ini": "", "words.py": "one = 1\n"}
OLD_TEST = "from words import one\ndef test_one():\n    assert one == 1\n"


def test_a_failing_test_does_not_take_those_with_longer_names_out_of_the_check(repo):
    repo.commit(WORDS)
    tests = (
        "import words\ndef test_two():\n    open('no-database.sock')\n"
        "def test_two_is_even():\n    assert words.two == 2\ndef test_exists():\n    words.two\n"
    )
    repo.commit({"words.py": "two = 2\n", "tests/test_a.py": tests}, "Add the number two")
    repo.fairtrial(*LOCALLY, env=WITH_PYTEST)
    agents = {"right": "echo two=2 > words.py", "wrong": "echo two=3 > words.py"}
    assert rewards(repo, agents, sandbox="local") == {"right": 1, "wrong": 0}


@pytest.mark.parametrize("body", ["open('no-database.sock')", "pytest.skip('no database')"])
def test_a_commit_is_dropped_if_a_bare_name_would_pass(repo, body):
    repo.commit(WORDS | {"tests/test_a.py": OLD_TEST})
    tests = f"import pytest\nfrom words import save\n{OLD_TEST}def test_one_saves():\n    {body}\n"
    change = {"words.py": "one = 1\ndef save(): pass\n", "tests/test_a.py": tests}
    repo.commit(change, "Save words in the database")
    result = repo.fairtrial(*LOCALLY, env=WITH_PYTEST)
    assert "1 dropped because its new tests fail or are skipped" in result.stdout, result.output


def test_an_agent_cannot_pass_by_emptying_an_older_test(repo):
    repo.commit({"a.sh": "x=1", "spec/x.sh": ". ./a.sh; test $x = 1"})
    repo.commit({"a.sh": "x=1; y=2", "spec/y.sh": ". ./a.sh; test $y = 2"}, "Give y its value")
    repo.fairtrial(*IN_SH)
    agents = {
        "right": "echo 'x=1; y=2' > a.sh",
        "wrong": "echo y=2 > a.sh; cd spec; : > x$(echo .)sh",
    }
    assert rewards(repo, agents, sandbox="local") == {"right": 1, "wrong": 0}


@pytest.mark.parametrize(("attempts", "said"), [(2, "Kept 1 task"), (3, "its tests are flaky")])
def test_the_tests_run_as_often_as_asked(repo, tmp_path, attempts, said):
    runs = tmp_path / "runs"
    repo.commit({"a.sh": "x=1"})
    test = f". ./a.sh; test $x = 2 && echo >> '{runs}' && test $(wc -l < '{runs}') != 3"
    repo.commit({"a.sh": "x=2", "tests/t.sh": test}, "Raise x to two")
    assert said in repo.fairtrial(*IN_SH, "--attempts", attempts).stdout


def test_a_name_that_is_not_utf8_costs_only_its_commit(repo):
    repo.commit({"a.sh": "x=1"})
    repo.commit({"a.sh": "x=2", os.fsdecode(b"tests/\xff.sh"): "false"}, "Raise x to two")
    result = repo.fairtrial(*IN_SH)
    assert "1 dropped because it changes a file whose name is not UTF-8" in result.stdout
    assert "If builds or tests fail" not in result.stdout  # None was tried.


@pytest.mark.parametrize("place", [".", "a.sh"])
def test_tasks_need_a_folder_of_their_own(repo, place):
    repo.commit({"a.sh": "x=1"})
    result = repo.fairtrial(*IN_SH, "--out", place)
    assert (result.status, "cannot hold the tasks" in result.stderr) == (2, True)


@pytest.mark.parametrize(
    ("files", "is_off"),
    [
        ({"pytest.ini": "[pytest]\r\naddopts =\r\n  -q # Short\r\n  --cov=a\r\n"}, True),
        ({"pyproject.toml": '[tool.pytest]\naddopts = [\n  "--cov",\n]'}, True),
        ({"tox.ini": "[pytest]\naddopts = -q # --cov\n[testenv]\ncommands = pytest --cov"}, False),
    ],
)
def test_a_floor_for_coverage_is_no_part_of_a_check(files, is_off):
    assert ("--no-cov" in runner_for(PYTHON, None, files.get).check([], ())) is is_off


def package(**keys):
    return {"package.json": json.dumps(keys)}


@pytest.mark.parametrize(
    ("ecosystem", "files", "in_image", "setup", "check"),
    [
        (
            PYTHON,
            {"pyproject.toml": "[tool.poetry.group.test]\n[tool.poetry.extras]\ndev = []"},
            "install -q poetry",
            "poetry install --extras dev --with test",
            "python3 -m pytest -q",
        ),
        (
            PYTHON,
            {"pyproject.toml": "[project.optional-dependencies]\ntest = []", "pdm.lock": "#"},
            "'pdm[locked]'",
            "pdm install",
            "python3 -m pytest -q",
        ),
        (NODE, package(packageManager="bun@1.2.0"), "bun@1.2.0", "bun install", "bun test"),
        (
            NODE,
            package(scripts={"test": "cross-env TZ=UTC jest"}) | {"yarn.lock": "#\n__metadata:"},
            "@yarnpkg/cli-dist@4",
            "yarn install",
            "TZ=UTC yarn exec jest --ci",
        ),
    ],
    ids=["poetry", "pdm", "bun", "yarn"],
)
def test_each_package_manager_has_its_commands(ecosystem, files, in_image, setup, check):
    tools = toolchain(ecosystem, files.get)
    assert in_image in tools.dockerfile("base", with_git=False)
    assert tools.setup.partition(" && ")[0] == setup
    assert runner_for(ecosystem, None, files.get).check([], ()) == check


CARGO_OUTPUT = """\
test tests::one ... ok
test refuses - should panic ... FAILED
test src/lib.rs - one (line 1) ... ok
test slow ... ignored

test result: FAILED. 2 passed; 1 failed; 1 ignored
"""


def test_a_rust_check_has_the_unit_tests_and_leaves_out_single_tests():
    cargo = runner_for(RUST, None, {}.get)
    assert cargo.passes(CARGO_OUTPUT) == {"tests::one", "src/lib.rs - one (line 1)"}
    check = cargo.check(cargo.everything([]), cargo.failures([], CARGO_OUTPUT))
    assert check == "cargo test --workspace -- --exact --skip=refuses"
