"""`fairtrial init` and `fairtrial mine`."""

import pytest
import yaml

from fairtrial.onboarding.ecosystems import detect

MINE = ("mine", "--command", "for t in {tests}; do sh $t || exit 1; done", "--attempts", 2)
CONFIG = "# Ours.\nsandbox: local\ntasks:\n- {name: t, prompt: p}\nvariants: {v: {agent: oracle}}\n"


def test_init_writes_a_config_that_works_and_overwrites_nothing(repo):
    files = {"go.mod": "", "a.go": "", "api/GEMINI.md": "", ".gemini/skills/s/SKILL.md": ""}
    repo.commit(files)
    result = repo.fairtrial("init", "--action", "OWNER/fairtrial")
    for fact in ("api/GEMINI.md", ".gemini/skills/s", "go test", "GEMINI_API_KEY", "Windows"):
        assert fact in result.stdout
    workflow = yaml.safe_load((repo.path / ".github/workflows/fairtrial.yml").read_text())
    job = workflow["jobs"]["benchmark"]
    assert job["permissions"] == {"contents": "write", "pull-requests": "write"}
    assert list(job["steps"][1]["with"]) == ["gemini-api-key", "doctor"]

    edited = "sandbox: local\n" + (repo.path / "fairtrial.yml").read_text()
    repo.write({"fairtrial.yml": edited})
    assert "Kept fairtrial.yml" in repo.fairtrial("init").stdout
    assert (repo.path / "fairtrial.yml").read_text() == edited
    assert "1 valid" in repo.fairtrial("check", "--attempts", 1).stdout


def test_init_in_a_package_names_its_config_in_the_workflow(repo):
    repo.commit({"my app/package.json": "{}"})
    repo.fairtrial("init", cwd="my app")
    workflow = yaml.safe_load((repo.path / ".github/workflows/fairtrial-my-app.yml").read_text())
    assert workflow["jobs"]["benchmark"]["steps"][1]["with"]["config"] == "my app/fairtrial.yml"


@pytest.mark.parametrize("folder", [".", "my app"])
def test_mine_keeps_what_fails_before_and_passes_after(repo, folder):
    def commit(message, files):
        repo.commit({f"{folder}/{name}": text for name, text in files.items()}, message)

    commit("Start", {"lib.sh": "one=1", "old.sh": ""})
    test = ". ./lib.sh; test $two = 2 -a ! -f old.sh"
    commit("Give two its value", {"lib.sh": "two=2", "old.sh": None, "tests/a.sh": test})
    commit(
        "Set it so: `three=$((1+2))`",
        {"lib.sh": "three=$((1+2))", "tests/b.sh": "grep three lib.sh"},
    )
    commit("Tidy up the four", {"lib.sh": "four=4", "tests/c.sh": "true"})
    commit("Break the fifth one", {"lib.sh": "five=5", "tests/d.sh": "false"})
    commit("Source only", {"lib.sh": "six=6"})
    repo.write({"fairtrial.yml": CONFIG})

    result = repo.fairtrial(*MINE, folder)
    assert "Kept 2 tasks of 6 commits" in result.stdout, result.output
    assert "Tidy up the four: its tests pass before the change" in result.stdout
    assert "Break the fifth one: its tests fail after the change" in result.stdout
    assert "1 dropped because it changes no test file" in result.stdout
    assert result.stdout.count("gives the answer away") == 1
    listed = CONFIG.replace("tasks:\n", "tasks:\n- .bench/tasks/*\n")
    assert (repo.path / "fairtrial.yml").read_text() == listed
    assert [t["reward"] for t in repo.run("--tasks", "give-*,set-*").trials] == [1, 1]
    assert "2 commits had been mined already" in repo.fairtrial(*MINE, folder).stdout
    assert (repo.path / "fairtrial.yml").read_text() == listed


def test_mine_says_what_it_lacks(repo):
    assert "no git history" in repo.fairtrial("mine").stderr
    repo.commit({"a.c": ""})
    result = repo.fairtrial("mine")
    assert (result.status, "--command" in result.stderr) == (2, True)


@pytest.mark.parametrize(
    ("marker", "tests", "command"),
    [
        ("setup.py", ["t/conftest.py", "t/test_a b.py"], "python3 -m pytest -q 't/test_a b.py'"),
        ("package.json", ["a.test.js"], "npm test"),
        ("go.mod", ["a_test.go", "x/b_test.go"], "go test ./ ./x"),
        ("Cargo.toml", ["tests/api.rs"], "cargo test --test api"),
    ],
)
def test_each_language_has_its_test_command(marker, tests, command):
    assert detect([marker]).command(tests) == command


def test_python_tasks_share_their_dependencies_but_never_a_release_of_the_project():
    files = {
        "pyproject.toml": '[project]\nname = "My_App"\ndependencies = ["idna>=3"]\n'
        'optional-dependencies.test = ["my-app[cli]", "freezegun"]',
        "requirements.txt": "-e .\n./vendored\ngit+https://example.com/x\nrich  # Colours\n",
    }
    shared = detect(files).shared_setup(files.get)
    assert shared == "python3 -m pip install -q freezegun 'idna>=3' pytest rich || true"
