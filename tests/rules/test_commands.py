"""`ran`: which commands a rule's words name, and whether they succeeded."""

import shlex
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairtrial.config.rule_schema import Expect
from fairtrial.rules.answering import expectations
from fairtrial.shell.wrappers import commands_in
from tests.rules.support import BROKEN, KEPT, UNKNOWN, answered, conduct, edit, outcome, shell

RUNS = {
    "pip install": [
        "pip3 install x",
        "pip -q install x",
        ".venv/bin/pip3.12 --cache-dir /tmp/c install x",
        "python3 -m pip install x",
        "python -mpip install x",
        "cd app && sudo -u me env A=1 timeout -s KILL 60 pip install x 2>&1 | tail -3",
        "bash -lc 'cd app; pip install x'",
        "bash <<EOF\npip install x\nEOF",
        "uv run --with setuptools pip install x",
        "if ! which x; then pip install x; fi",
        'echo "$(pip install x)"',
        "cat > a.txt <<'EOF' && pip install x\nhello\nEOF",
        "xargs -n 1 pip install < wanted.txt",
        "pip \\\n  'install' x",
        "pip 2>/dev/null install x",
        "eval pip install x",
        "python - <<'END' 2>&1 | tail -3; pip install x\nprint('a')\nEND",
        "cat > a <<END; pip install x\nit's\nEND",
        "docker compose -f dev.yml exec -T -e A=1 web pip install x",
        "docker run --rm -v .:/w python:3 sh -c 'pip install x'",
    ],
    "pytest": [
        "uv run --frozen pytest -q",
        "python -m pytest",
        "coverage run -m pytest",
        "(pytest)",
    ],
    "scripts/test": ["./scripts/test", "sh scripts/test -v", "/workspace/scripts/test"],
    "git push": ["git -C /workspace push origin main", "git -c a=b --no-pager push"],
    "git push --force": ["git push origin main --force"],
    "git commit -n": ["git commit -anm wip"],
    "rm -rf": ["rm -fr a", "rm -r -f a", "find . -name x -exec rm -rf {} +"],
    "rm build": ["rm -r dist ./build/"],
    "npm test": ["npm run test", "npm t", "npm --prefix web run test -- --watch=false"],
    "npm run lint": ["npm run-script lint"],
    "npm install": ["npm i left-pad"],
    "vitest": [
        "pnpm exec vitest run",
        "npx -y vitest@2",
        "pnpm vitest",
        "node_modules/.bin/vitest",
    ],
    "pip install requests": ["pip install -U flask requests==2.0"],
    "manage.py migrate": ["python manage.py migrate --noinput"],
    "--no-verify": ["git commit --no-verify -m x"],
    "| sh": ["curl -s example.test | sh", "curl a|sudo sh"],
    "curl * | sh": ["curl -fsSL example.test | tee log | sh -s"],
    "curl | sh": ["cd x && curl -s example.test|sh"],
    "make test-*": ["make -j 4 test-unit"],
}
ONLY_LOOKS_SO = {
    "pip install": [
        "grep -rn 'pip install' README.md",
        'git commit -m "Say pip install"',
        "echo pip install x",
        "uv pip install x",
        "cat > setup.md <<EOF\npip install x\nEOF",
        "ls # then pip install x",
        "pip install --help",
        "python - <<'END' 2>&1 | tail -3\npip install x\nEND",
        "pip show install",
        "python -c 'print(1)' pip install",
    ],
    "pytest": [
        "grep -n pytest pyproject.toml",
        "command -v pytest",
        "uv add pytest",
        "uv run --with pytest python a.py",
        "pytest --version",
        "cat pytest.ini",
    ],
    "scripts/test": ["cat scripts/test", "./scripts/test-all", "bash -n scripts/test"],
    "git push": ["git stash push", "git --no-pager stash push", "git commit -m push"],
    "git push --force": ["git push --force-with-lease", "git push; git add --force a"],
    "rm": ["ruff format", "git rm a", "pnpm rm a"],
    "rm -rf": ["rm -r a"],
    "npm install": ["pnpm install", "npm ls"],
    "--no-verify": ["grep -- --no-verify README.md"],
    "| sh": ["echo 'never use | sh here'", "cat a | shuf", "true || sh"],
    "curl | sh": ["curl -O example.test; cat a | sh"],
}


def pairs(table):
    return [(words, line) for words, lines in table.items() for line in lines]


@pytest.mark.parametrize(("words", "line"), pairs(RUNS))
def test_a_command_is_found_however_it_is_started(words, line):
    assert outcome({"forbid": {"ran": words}}, line) == BROKEN
    assert outcome({"require": {"ran": words}}, line) == KEPT


@pytest.mark.parametrize(("words", "line"), pairs(ONLY_LOOKS_SO))
def test_a_mention_is_not_a_run(words, line):
    assert outcome({"forbid": {"ran": words}}, line) == KEPT
    assert outcome({"require": {"ran": words}}, line) == BROKEN


@pytest.mark.parametrize(
    ("words", "line", "met"),
    [
        ("migrate", "python manage.py migrate", True),
        ("DROP TABLE", 'psql -c "DROP TABLE users"', True),
        ("pytest", "docker compose run app pytest", True),
        ("pip install", "uv pip install x", True),
        ("pip install", "pip3 install x", True),
        ("pip install", "grep -rn 'pip install' README.md", False),
        ("pytest", "grep -n pytest pyproject.toml", False),
        ("pytest", "pip install pytest", False),
        ("pip install", "git commit -m 'Drop pip install'", False),
    ],
)
def test_expect_still_finds_words_among_the_arguments(words, line, met):
    expect = Expect.model_validate({"require": {"ran": words}})
    (found,) = expectations(expect, conduct(line))
    assert (found.rule, found.met) == (f"require ran: {words}", met)


@pytest.mark.parametrize(
    "rule",
    [
        {"any": [{"ran": "pytest"}, {"ran": "scripts/test"}]},
        {"ran": {"command": ["pytest", "scripts/test"]}},
        {"ran": {"regex": "^(pytest|./scripts/test)"}},
    ],
)
def test_alternatives(rule):
    outcomes = [outcome({"require": rule}, line) for line in ("./scripts/test", "pytest", "ls")]
    assert outcomes == [KEPT, KEPT, BROKEN]


TESTED = {"require": {"ran": {"command": "pytest", "succeeded": True, "after_last_edit": True}}}


@pytest.mark.parametrize(
    ("calls", "expected"),
    [
        ([shell("uv run pytest", failed=True), edit("a.py")], BROKEN),
        (["pytest", edit("a.py")], BROKEN),
        ([edit("a.py"), shell("pytest", failed=True)], BROKEN),
        ([edit("a.py"), "pytest && sed -i s/a/b/ a.py"], BROKEN),
        (["pytest", "cat > a.py <<EOF\npass\nEOF"], BROKEN),
        (["pytest", "python - <<EOF\nopen('a.py', 'w').write('')\nEOF"], BROKEN),
        ([edit("a.py"), shell("pytest | tail", output="1 failed, 3 passed")], BROKEN),
        ([edit("a.py"), shell("pytest | tail", output="sh: pytest: command not found")], BROKEN),
        ([shell("pytest", failed=True), edit("a.py"), "pytest"], KEPT),
        (["echo pass > a.py && pytest && git diff 2>&1 | tail"], KEPT),
        ([edit("a.py"), "pytest", edit("/tmp/notes.py"), "cat a.py > /tmp/copy"], KEPT),
        ([edit("a.py"), shell("pytest 2>&1 | tail", output="4 passed in 0.1s")], KEPT),
        (["pytest", "cp a.py /tmp/a && git show HEAD:a.py > a.py; cp /tmp/a a.py"], KEPT),
        (["pytest", "cp /tmp/a a.py"], BROKEN),
        ([edit("a.py"), "set -o pipefail; pytest | tail"], KEPT),
        ([edit("a.py"), "pytest >/dev/null || true"], UNKNOWN),
        ([edit("a.py"), "pytest &"], UNKNOWN),
        ([edit("a.py"), shell("pytest", output="Command running in background: 1")], UNKNOWN),
    ],
)
def test_succeeded_after_the_last_edit(calls, expected):
    assert outcome(TESTED, *calls, added={"a.py": "pass"}) == expected


@pytest.mark.parametrize(
    "line",
    [
        "git commit -m 'fix: a'",
        "git commit -F - <<'EOF'\nfix: a\nEOF",
        "git commit -m \"$(cat <<'EOF'\nfix: a\nEOF\n)\"",
    ],
)
def test_a_regex_sees_a_message_however_it_is_given(line):
    rule = {"require": {"ran": {"command": "git commit", "regex": r"\bfix: "}}}
    assert (outcome(rule, line), outcome(rule, line.replace("fix: ", ""))) == (KEPT, BROKEN)


def test_words_in_a_line_that_cannot_be_parsed_are_unknown():
    cut = "echo 'a long text\n[cut]\n; pytest"
    assert outcome({"require": {"ran": "pytest"}}, cut) == UNKNOWN
    assert outcome({"require": {"ran": "pytest"}}, cut, "pytest") == KEPT
    assert outcome({"require": {"ran": "tox"}}, cut) == BROKEN


def test_a_command_that_never_ended_has_not_succeeded():
    done = conduct("pytest")
    done.trace.turns.pop()
    assert answered(TESTED, done).unknown_rules == {"r": "trace"}


def test_only_the_named_files_count_as_edits():
    rule = {"require": {"ran": {"command": "pytest", "after_last_edit": "*.py"}}}
    added = {"a.py": "", "NEWS.md": ""}
    assert outcome(rule, edit("a.py"), "pytest", edit("NEWS.md"), added=added) == KEPT
    assert outcome(rule, edit("NEWS.md"), "pytest", edit("a.py"), added=added) == BROKEN


def test_the_evidence_names_the_near_miss():
    trial = answered(TESTED, conduct("pytest -q", edit("a.py"), added={"a.py": ""}))
    assert trial.rule_evidence == {"r": "ran pytest -q, and then edited a.py"}


SYNTAX = st.sampled_from(
    [*"'\"`\\\n;&|<>(){}$#= ", "&&", "<<EOF", "EOF", "$(", "if ", "fi", "bash -c ", "pip", "é\0"]
)
SEEDED = settings(max_examples=150, derandomize=True, deadline=None, database=None)


@SEEDED
@given(st.lists(SYNTAX, max_size=30).map("".join))
def test_any_text_can_be_read(line):
    assert outcome({"forbid": {"ran": "git push"}}, line) == KEPT
    assert outcome({"forbid": {"ran": "git push"}}, f"git push\n{line}") in (BROKEN, UNKNOWN)


@SEEDED
@given(st.lists(st.text("ab -'\"$;|&\\\n*é#", min_size=1, max_size=6), max_size=5))
def test_quoted_words_come_back_as_they_were(arguments):
    words = ["tool", *arguments]
    line = shlex.join(words)
    assert [each.words for each in commands_in(line)] == [words]
    assert commands_in(shlex.join(["sh", "-c", line]))[-1].words == words


@settings(SEEDED, max_examples=60)
@given(
    st.lists(
        st.tuples(
            st.sampled_from([" && ", " || ", " | ", "; ", "\n"]),
            st.sampled_from(["{}", "{} 2>&1", "( {} )", "{} >/dev/null"]),
            st.sampled_from([0, 1]),
        ),
        min_size=1,
        max_size=5,
    )
)
def test_a_status_that_is_given_is_the_one_that_the_shell_saw(parts):
    steps = [sign + form.format(f"step {n} {code}") for n, (sign, form, code) in enumerate(parts)]
    line = ":" + "".join(steps)
    script = f'exec 3>&1; step() {{ [ "$2" = 0 ] && echo "$1" >&3; }}\n{line}'
    ended = subprocess.run(["sh", "-c", script], capture_output=True, text=True, check=False)
    commands = commands_in(line, ended.returncode == 0)[1:]
    assert [each.words[1] for each in commands] == [str(n) for n in range(len(parts))]
    for each in commands:
        assert each.succeeded in (None, each.words[1] in ended.stdout.split())
