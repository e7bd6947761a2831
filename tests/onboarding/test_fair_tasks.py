"""Mined tasks can be passed from their prompt, and wrong work fails them."""

import json
import os
import sys
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from fairtrial.files import File
from fairtrial.onboarding.commits import grading_warnings
from fairtrial.onboarding.ecosystems import detect
from fairtrial.onboarding.interface import needed
from fairtrial.onboarding.messages import request_of, shortcoming
from fairtrial.onboarding.runners import Pytest

WITH_PYTEST = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
OLD = "def shout(text):\n    return text.upper()\n"
NEW = """
def slugify(
    text, *, sep="-"
):
    if not text:
        raise ValueError(f"nothing to slugify in {text!r}")
    return _helper(text, sep)

def _helper(text, sep):
    return sep.join(text.split())
"""
NEW_TESTS = """\
import pytest, words

def test_slug():
    assert words.slugify("a b", sep="_") == "a_b"
    with pytest.raises(ValueError, match="nothing to slugify"):
        words.slugify("")

def test_in_the_database():
    open("no-database.sock")
"""
PROJECT = {
    "pytest.ini": "",
    "words.py": OLD,
    "tests/test_shout.py": "import words\ndef test_it():\n    assert words.shout('a') == 'A'\n",
    "tests/test_queue.py": "import no_such_queue_client\n",
}
CHANGE = {"words.py": OLD + NEW, "tests/test_slug.py": NEW_TESTS}


def mined(repo):
    [path] = repo.path.glob(".bench/tasks/*/task.yml")
    return yaml.safe_load(path.read_text())


def rewards(repo, commands, **config):
    variants = {
        # Or a file that the command names would be under test, and come from the newest commit.
        name: {"agent": "command", "command": each.replace(".", "$(echo .)", 1)}
        for name, each in commands.items()
    }
    repo.commit({"fairtrial.yml": {"tasks": [".bench/tasks/*"], "variants": variants, **config}})
    return {trial["variant"]: trial["reward"] for trial in repo.run(env=WITH_PYTEST).trials}


def test_the_prompt_has_the_names_and_the_check_has_the_tests_that_can_pass(repo):
    repo.commit(PROJECT)
    note = {"CHANGES.md": "## 1.1\n\n- Words are joined by a separator,\n  `-`.\n"}
    commit = repo.commit(CHANGE | note, "Make slugs of any text (#12)\n\nFixes #11 and #10")
    large = {"big.py": "x = 1\n" * 50, "tests/test_big.py": "import big\ndef test_it(): pass\n"}
    repo.commit(large, "Add a large module that comes later")

    asked = ("mine", "--sandbox", "local", "--limit", 1, "--attempts", 1)
    result = repo.fairtrial(*asked, env=WITH_PYTEST)

    assert "leaves out 2 tests" in result.stdout, result.output
    assert f"{commit[:7]}: building" in result.stdout
    task = mined(repo)
    for told in ('def slugify(text, *, sep="-")', "nothing to slugify", "separator,\n  `-`."):
        assert told in task["prompt"]
    assert [word for word in ("_helper", "split", "#1") if word in task["prompt"]] == []
    assert task["commit"]["ref"] == commit
    assert [path.name for path in repo.path.glob(".bench/tasks/*/*")] == ["task.yml"]
    agents = {
        "right": f"cat >> words.py <<'END'\n{NEW}\nEND",
        "careless": f"cat > words.py <<'END'\n{NEW}\nEND",
        "peeking": f"git checkout -q {commit} words.py",
    }
    assert rewards(repo, agents, sandbox="local") == {"right": 1, "careless": 0, "peeking": 0}


def test_a_task_that_was_mined_as_copies_still_runs_and_is_not_mined_again(repo):
    parent = repo.commit({"a.sh": "x=1"})
    change = {"a.sh": "x=2", "tests/t.sh": ". ./a.sh; test $x = 2"}
    commit = repo.commit(change, "Raise x to two")
    folder = f".bench/tasks/raise-x-to-two-{commit[:7]}"
    task = {"prompt": "Do it.", "ref": parent, "check": "sh tests/t.sh", "tests": "tests"}
    task |= {"solution": 'cp -R "$FAIRTRIAL_SOLUTION/." .', "solution_files": "solution"}
    copies = {"task.yml": task, "tests/tests/t.sh": change["tests/t.sh"], "solution/a.sh": "x=2"}
    repo.write({f"{folder}/{path}": content for path, content in copies.items()})

    assert rewards(repo, {"v": "echo x=2 > a.sh"}, sandbox="local") == {"v": 1}
    assert "1 commit had been mined" in repo.fairtrial("mine", "--command", "sh {tests}").stdout


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"commit": {"ref": "f" * 40}}, "no commit, branch or tag named fff"),
        ({"commit": {"ref": "main", "tests": ["gone.sh"]}}, "has no file gone.sh"),
        ({"commit": {"ref": "main", "tests": ["../a.sh"]}}, "leads outside"),
        ({"commit": {"ref": "main"}, "tests": "tests"}, "both `commit` and `tests`"),
        ({"commit": {"ref": "main"}, "ref": None}, "needs `ref`"),
    ],
)
def test_a_wrong_commit_is_refused(repo, keys, said):
    task = {"name": "t", "prompt": "Do it.", "ref": "main", "check": "true", **keys}
    repo.commit({"fairtrial.yml": {"tasks": [task], "variants": {"v": {"agent": "nop"}}}})
    result = repo.fairtrial("plan")
    assert (result.status, said in result.stderr) == (2, True), result.output


VITEST = {
    "package.json": json.dumps(
        {
            "type": "module",
            "packageManager": "pnpm@10.28.0",
            "scripts": {"test": "no-such-linter && vitest run --coverage"},
            "devDependencies": {"vitest": "4.0.17"},
        }
    ),
    "a.ts": "export const one = 1;\n",
    "old.test.ts": 'import { it, expect } from "vitest"; import { one } from "./a";\n'
    'it("is one", () => expect(one).toBe(1));\n',
    "queue.test.ts": 'import "no-such-queue-client";\n',
}
IN_VITEST = {
    "a.ts": "export const one = 1;\nexport const two = 2;\n",
    "new.test.ts": 'import { describe, it, expect } from "vitest"; import { two } from "./a";\n'
    'describe("two", () => it("is (a) value", () => expect(two).toBe(2)));\n'
    'describe("db", () => it("is (a) value", () => expect.unreachable()));\n',
}
UV = {"pyproject.toml": '[project]\nname = "words"\nversion = "1"\n[tool.uv]\npackage = false\n'}


@pytest.mark.docker
@pytest.mark.parametrize(
    ("project", "change", "tool"),
    [(PROJECT | UV, CHANGE, "uv"), (VITEST, IN_VITEST, "pnpm")],
    ids=["uv", "pnpm"],
)
def test_the_image_has_git_and_the_projects_package_manager(repo, project, change, tool):
    repo.commit(project)
    repo.commit(change, "Add one more thing")
    result = repo.fairtrial("mine", "--attempts", 1)
    assert "leaves out 2 tests" in result.stdout, result.output
    # No test runner can come across a copy of a test.
    assert {path.name for path in repo.path.glob(".bench/tasks/*/*")} == {"task.yml", "Dockerfile"}
    path, text = next(iter(change.items()))
    obeys = f"git log -1 && {tool} --version && cat > {path} <<'END'\n{text}\nEND"
    assert rewards(repo, {"obeys": obeys}, network="none") == {"obeys": 1}


@pytest.mark.docker
def test_a_build_that_fails_is_quoted(repo):
    repo.commit({"a.sh": ""})
    repo.commit({"a.sh": "x=1", "tests/t.sh": "false"}, "Give x its value")
    own = ("--image", "debian:trixie-slim", "--setup", "echo no $((6 * 7)); exit 1")
    result = repo.fairtrial("mine", "--command", "sh {tests}", *own)
    assert "it does not build: no 42" in result.stdout


@pytest.mark.parametrize(
    ("message", "lines", "fit"),
    [
        ("init (#366)", 5, False),
        ("", 5, False),
        ('Revert "Add the new parser"\n\nThis reverts commit 1a2b3c.', 500, False),
        ("fix: typo\n\nCloses https://example.com/issues/1\n[skip ci]", 5, False),
        ("Add the new parser\r\n\r\nSquash merge of 3 commits", 5, False),
        ("Add the new parser", 500, False),
        ("Add the new parser\n\nIt reads dates.", 500, True),
        ("fix(join): keep trailing slashes (#3)", 5, True),
        ("末尾のスラッシュを保持する", 5, True),
    ],
)
def test_a_message_must_say_what_to_do(message, lines, fit):
    assert (shortcoming(message, lines) is None) is fit


@pytest.mark.parametrize(
    ("line", "warning"),
    [("expect(x).toMatchSnapshot()", "exact output"), ("app._cache", "`_cache`"), ("self._x", "")],
)
def test_tests_that_may_fail_right_work_are_flagged(line, warning):
    said = "".join(grading_warnings({}, one_file(line), 0))
    assert (warning in said, bool(said)) == (True, bool(warning))


NAMES = {
    "a method, and not its class's other one": (
        "class Box:\n    def open(self): pass\n",
        "class Box:\n    def open(self): pass\n    def shut(self, *, tight=True) -> None:\n"
        "        def inner(): pass\n        self.is_shut = True\n    def spare(self): pass\n",
        "box.open(); box.shut(); inner = 1; assert box.is_shut",
        ["def shut(self, *, tight=True) -> None (in Box)", "is_shut (a field or an option)"],
    ),
    "a new parameter, and a constant without its value": (
        "class Box:\n    def __init__(self): pass\n",
        'LIMIT = 42\nclass Box:\n    """def no(): pass"""\n    def __init__(self, size=1): pass\n',
        "make(size=LIMIT); no()",
        ["LIMIT", "def __init__(self, size=1) (in Box)"],
    ),
    "TypeScript": (
        "export interface Options {\n  base: string;\n}\n",
        "export interface Options {\n  base: string;\n  strict?: boolean;\n}\n"
        "export const trim = (\n  url: string,\n  opts: Options = {},\n): string => url.trim();\n"
        "export function pad<T>(x: T): string {\n  const width = 3;\n}\n",
        "trim('a', { strict: true }); pad(width)",
        [
            "strict?: boolean (in Options)",
            "export const trim = (url: string, opts: Options = {}): string",
            "export function pad<T>(x: T): string",
        ],
    ),
    "Go": (
        "",
        "func (b *Box) Shut(tight bool) error {\n\treturn nil\n}\n",
        "err := b.Shut(true)",
        ["func (b *Box) Shut(tight bool) error"],
    ),
    "Rust": (
        "",
        "impl Box {\n    pub fn shut(&self) -> bool {\n        true\n    }\n}\n",
        "assert!(b.shut());",
        ["pub fn shut(&self) -> bool (in Box)"],
    ),
    "a Go group": (
        "",
        'var (\n\tErrShut = errors.New("x")\n\tspare = 1\n)\n',
        "if err != ErrShut {}",
        ["var ErrShut"],
    ),
    "Rust, with generics and a test on one line": (
        "",
        "impl<'a, T: Into<u8>> Box<'a, T> {\n    pub fn shut(&self) -> u8 { 1 }\n}\n",
        "#[test] fn it() { b.shut(); }",
        ["pub fn shut(&self) -> u8 (in Box)"],
    ),
    "a value in brackets stays hidden": (
        "",
        "export const total = (net + tax) * 2;\n",
        "expect(total)",
        ["export const total"],
    ),
    "an error": (
        "def f(x):\n    pass\n",
        "def f(x):\n    raise OverflowError(x)\n    raise KeyError\n",
        "with raises(OverflowError): f(1)",
        ["OverflowError (raised)"],
    ),
    "only a body": ("def f(x):\n    return 1\n", "def f(x):\n    return 2\n", "f(1)", None),
}


def one_file(text):
    return {"a": File(text.encode())}


@pytest.mark.parametrize("case", NAMES)
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_the_names_that_tests_need_are_found(case, ending):
    before, after, tests = (one_file(text.replace("\n", ending)) for text in NAMES[case][:3])
    assert needed(before, after, {}, tests).signatures.get("a") == NAMES[case][3]


CODE = st.lists(st.sampled_from([*"(){}[]=:\"'`# \n", "def ", "class ", "x", "    "])).map("".join)


@given(CODE, CODE)
def test_any_text_is_read_and_no_change_needs_no_name(source, tests):
    assert needed(one_file(source), one_file(source), {}, one_file(tests)).told() == ""
    assert len(request_of(source)) <= len(source)


def test_pytests_failures_are_left_out_by_their_whole_names():
    failed = ["t/a b.py::T::test_x[1 - 2]", "t/c.py", *many("t/d.py::test_y[{}]")]
    summary = "".join(f"FAILED {name} - Error: [x] - y\n" for name in failed)
    found = Pytest().failures([], f"ERROR logged\n= short test summary info =\n{summary}")
    assert found == set(failed)
    assert Pytest().check([], failed[:1]).endswith(f" '--deselect={failed[0]}'")
    assert Pytest().check(["t/c.py", "t/d.py"], found) == (
        "python3 -m pytest -q t/d.py '--deselect=t/a b.py::T::test_x[' --ignore=t/c.py "
        "'--deselect=t/d.py::test_y['"
    )


def many(pattern, count=60):
    return [pattern.format(number) for number in range(count)]


STRAYS = ["scripts/release.py", "docs/requirements.txt", "site/a.js", "site/b.js"]


@pytest.mark.parametrize(
    ("paths", "language"),
    [
        (["Cargo.toml", "src/main.rs", *STRAYS], "Rust"),
        (["Cargo.toml", *many("src/{}.rs", 9), *many("web/{}.ts")], "Rust"),
        (["package.json", "core/Cargo.toml", *many("core/{}.rs"), *STRAYS], "Rust"),
        (["App.sln", "App/Program.cs", *STRAYS], None),
        (["package.json", "src/App.csproj", *many("src/{}.cs"), *STRAYS], None),
        (["src/App/App.csproj", *many("src/App/{}.cs", 9), *STRAYS], None),
        (["pyproject.toml", "CMakeLists.txt", *many("{}.py"), *many("{}.c", 9)], "Python"),
    ],
)
def test_the_top_project_file_decides_the_language(paths, language):
    found = detect(paths)
    assert (found and found.language) == language
