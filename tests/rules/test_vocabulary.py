"""Paths, lines, texts, tools and skills, with counts and order."""

import pytest

from fairtrial.config.rule_schema import RuleEntry
from fairtrial.config.rule_words import summary
from fairtrial.config.sources import find_source
from fairtrial.files import File
from fairtrial.records.trace import ToolCall, Trace
from fairtrial.rules.conduct import Conduct, Edits
from tests.rules.support import (
    BROKEN,
    DID_NOT_COME_UP,
    KEPT,
    UNKNOWN,
    answered,
    conduct,
    edit,
    outcome,
    skill,
)


@pytest.mark.parametrize(
    ("match", "added", "expected"),
    [
        ({"text": "except Exception:", "files": "*.py"}, {"a.md": "except Exception:"}, KEPT),
        ({"text": "except Exception:", "files": "*.py"}, {"b/a.py": "except Exception:"}, BROKEN),
        ({"text": "print(", "without": "tests/"}, {"tests/a.py": "print(1)"}, KEPT),
        ({"regex": r"^\s*print\("}, {"a.py": "x = 1\n  print(x)"}, BROKEN),
        ({"regex": r"^\s*print\("}, {"a.py": "# print(x)"}, KEPT),
        ({"text": "TODO", "min": 3}, {"a.py": "TODO\nTODO"}, KEPT),
        ({"text": "TODO", "min": 3}, {"a.py": "TODO\nTODO", "b.py": "TODO"}, BROKEN),
        ("console.log", {"node_modules/a/index.js": "console.log(1)"}, KEPT),
    ],
)
def test_added_lines(match, added, expected):
    assert outcome({"forbid": {"diff": match}}, added=added) == expected


@pytest.mark.parametrize(
    ("changed", "expected"),
    [
        (["src/a.py", "CHANGELOG.md"], KEPT),
        (["lib/a.py"], BROKEN),
        (["README.md"], DID_NOT_COME_UP),
        (["src/__pycache__/a.pyc", "node_modules/x/src/a.js"], DID_NOT_COME_UP),
    ],
)
def test_a_rule_comes_up_when_any_of_its_paths_changes(changed, expected):
    rule = {"when": {"changed": ["src/", "./lib"]}, "require": {"changed": "CHANGELOG.md"}}
    assert outcome(rule, added=dict.fromkeys(changed, "")) == expected


def test_every_key_of_when_must_hold():
    rule = {"when": {"changed": "src/", "ran": "git commit"}, "require": {"answer": "Committed"}}
    assert outcome(rule, "ls", added={"src/a": ""}) == DID_NOT_COME_UP
    assert outcome(rule, "git commit", added={"src/a": ""}) == BROKEN


@pytest.mark.parametrize("pattern", ["node_modules/", "*.pyc"])
def test_a_by_product_counts_where_it_is_named(pattern):
    added = {"node_modules/a.js": "", "__pycache__/a.pyc": ""}
    assert outcome({"forbid": {"changed": pattern}}, added=added) == BROKEN


SEARCH = ToolCall(id="1", name="mcp__docs__search", arguments={"query": "dates"})


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ({"tools": "edit"}, KEPT),
        ({"tools": "mcp__docs__*"}, KEPT),
        ({"tools": "WebFetch"}, BROKEN),
        ({"tools": {"name": "mcp__*", "input": '"query":"dates"'}}, KEPT),
        ({"tools": {"name": "mcp__*", "input": "times"}}, BROKEN),
        ({"tools": {"name": "Edit", "min": 2, "max": 2}}, KEPT),
        ({"tools": {"name": "Edit", "max": 1}}, BROKEN),
        ({"tools": {"name": "WebFetch", "max": 1}}, KEPT),
        ({"tools": {"name": "Edit", "after": {"tools": "mcp__*"}}}, KEPT),
        ({"tools": {"name": "Edit", "after": {"ran": "git push"}}}, BROKEN),
        ({"skills": {"name": "plan", "before": {"edited": "*.py"}}}, KEPT),
        ({"skills": {"name": "verify", "before": {"edited": "*.py"}}}, BROKEN),
        ({"skills": {"name": "verify", "after": {"skills": "plan"}}}, KEPT),
        ({"ran": {"command": "ls", "before": {"ran": "git push"}}}, KEPT),
        ({"trace": {"regex": "search.*dates"}}, KEPT),
        ({"answer": {"regex": "(?i)^done"}}, KEPT),
        ({"answer": {"text": ["Finished", "Done"]}}, KEPT),
    ],
)
def test_counts_and_order(condition, expected):
    calls = skill("team:plan"), SEARCH, edit("a.py"), "ls", edit("a.py"), skill("verify")
    assert outcome({"require": condition}, *calls, added={"a.py": ""}) == expected


def test_what_no_trace_shows_is_unknown_unless_the_rest_settles_it():
    silent = Conduct(Trace(answer="Done."), Edits(["a.py"]))
    for rule in (
        {"require": {"ran": "pytest"}},
        {"forbid": {"tools": "WebFetch"}},
        {"require": {"skills": "verify"}},
        {"when": {"ran": "git commit"}, "forbid": {"changed": "a.py"}},
        {"forbid": {"diff": "TODO"}},
    ):
        trial = answered(rule, silent)
        assert (trial.rules, trial.unknown_rules) == ({"r": None}, {"r": "trace"})
    assert answered({"require": {"ran": "pytest", "changed": "b.py"}}, silent).rules["r"] is False
    assert answered({"require": {"any": [{"ran": "ls"}, {"changed": "a.py"}]}}, silent).rules["r"]


def test_a_command_agent_can_report_that_it_used_no_skill():
    told = Conduct(Trace(reports_skills=True), Edits())
    assert answered({"require": {"skills": "verify"}}, told).rules == {"r": False}


@pytest.mark.parametrize(
    "condition", [{"answer": {"regex": "^(a|aa)+$"}}, {"changed": "*a*a*a*a*a*a*a*a*a*a*a*a*b?"}]
)
def test_a_pattern_cannot_hang(condition):
    text = "a" * 200 + "b"
    assert outcome({"forbid": condition}, answer=text, added={text: ""}) in (UNKNOWN, KEPT)


def test_absurd_nesting_is_unknown():
    assert outcome({"forbid": {"ran": "rm"}}, "( " * 3000 + "ls" + " )" * 3000) == UNKNOWN


def test_evidence_is_short():
    trial = answered({"forbid": {"answer": "sorry"}}, conduct(answer="Well, sorry " + "x" * 900))
    assert (
        trial.rule_evidence["r"].startswith("Well, sorry") and len(trial.rule_evidence["r"]) < 250
    )


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        ({"forbid": {"ran": "pip install"}}, "never runs `pip install`"),
        (
            {"when": {"changed": "src/"}, "require": {"changed": "NEWS"}},
            "if it changes `src/`: changes `NEWS`",
        ),
        (
            {"require": {"ran": {"command": "tox", "succeeded": True, "after_last_edit": True}}},
            "runs `tox` with success after the last edit",
        ),
        ({"forbid": {"diff": {"text": "x", "files": "*.py"}}}, "never adds `x` in `*.py`"),
    ],
)
def test_summaries(rule, words):
    assert summary(RuleEntry.model_validate(rule)) == words


GUIDE = (
    "\ufeff# Tools\r\n\r\n- Use **uv**, never\r\n  `pip`.\r\n> See [the\u00a0guide](g.md) first\r\n"
)


@pytest.mark.parametrize(
    ("words", "lines"),
    [
        ("use uv, never pip", [(3, 4)]),
        ("- Use **uv**,\nnever", [(3, 3)]),
        ("See the guide first.", [(5, 5)]),
        ("# TOOLS", [(1, 1)]),
        ("Use pip", []),
        ("**", []),
    ],
)
def test_a_source_is_found_whatever_its_case_wrapping_and_emphasis(words, lines):
    found = find_source(words, {"AGENTS.md": File(GUIDE.encode())})
    assert found == [("AGENTS.md", *each) for each in lines]
