"""Which rules a task gets, from which arm, and which are refused."""

import pytest

from fairtrial.config.load import Request, load
from fairtrial.errors import ConfigError
from fairtrial.records.run import Selection
from tests.support import suites

FILES = {
    "AGENTS.md": "Use uv, never pip.\n",
    "skills/verify/SKILL.md": "---\nname: verify\ndescription: Checks work.\n---\nRun the tests.\n",
}
NO_PIP = {"source": "Use uv", "forbid": {"ran": "pip install"}}
NEWS = {"require": {"changed": "NEWS"}}
ASKS = {"ask": "Is it polite?"}
JUDGE = {"agent": "command", "command": "true"}


def config(rules=None, own=None, **top):
    tasks = [suites.task("a", **({"rules": own} if own else {})), suites.task("b")]
    bot = suites.agent("true", files=["AGENTS.md", "skills/"])
    return {"fairtrial.yml": suites.config(top.pop("tasks", tasks), bot=bot, rules=rules, **top)}


def loaded(repo, **request):
    return load(Request(repo.path, **request), {})


def asked(suite):
    return {task.name: [r.name + "+" * r.new for r in task.rules] for task in suite.tasks}


def test_a_task_gets_the_suites_rules_and_its_own_and_keeps_its_fingerprints(repo):
    repo.commit({**FILES, **config()})
    before = loaded(repo).tasks
    verifies = {"require": {"skills": "verify"}}
    repo.write(config({"uv": NO_PIP, "news": {**NEWS, "tasks": "b*"}}, {"verifies": verifies}))
    suite = loaded(repo)
    assert asked(suite) == {"a": ["uv", "verifies"], "b": ["uv", "news"]}
    assert [(r.source, r.skills) for r in suite.tasks[0].rules] == [
        (("Use uv",), ()),
        ((), ("verify",)),
    ]
    for old, new in zip(before, suite.tasks, strict=True):
        assert (old.fingerprint, old.definition) == (new.fingerprint, new.definition)


def test_rules_come_from_the_base_and_the_head_can_only_add(repo):
    base = repo.commit({**FILES, **config({"uv": NO_PIP, "news": NEWS}, {"own": NEWS})})
    before = loaded(repo).tasks[0].rules
    tasks = [
        suites.task("a", rules={"own": NEWS}),
        suites.task("b", rules={"own": NEWS, "added": NEWS}),
        suites.task("c"),
    ]
    repo.write({**config({"uv": {**NO_PIP, **NEWS}}, tasks=tasks), "AGENTS.md": "Any tool.\n"})
    suite = loaded(repo, base=base)
    assert asked(suite) == {
        "a": ["uv", "news", "own"],
        "b": ["uv", "news", "added+"],
        "c": ["uv", "news"],
    }
    assert suite.tasks[0].rules == before
    assert suite.ignored_edits == [
        "rule uv was edited",
        "rule news was removed",
        "rule own was edited",
    ]


def test_a_new_rule_marks_only_its_tasks_as_edited(repo):
    base = repo.commit({**FILES, **config()})
    repo.write(config({"news": {**NEWS, "tasks": "b"}}))
    suite = loaded(repo, base=base)
    assert (suite.edited_tasks, suite.ignored_edits) == (["b"], [])


HEAD = "sandbox: local\ntasks: [{name: a, prompt: Go., check: 'true'}]\nvariants:\n"
HEAD += "  bot: {agent: command, command: 'true', files: [AGENTS.md, skills/]}\nrules:\n  r:\n"


@pytest.mark.parametrize(
    ("lines", "said"),
    [
        (
            "forbid: {ran: pip}\nsource: Use poetry",
            "line 8: the rule r has the source `Use poetry`",
        ),
        ("require:\n  skills: [verfy]", "line 8: the rule r names the skill verfy.*`verify`"),
        ("when: {ran: {command: a, after: {skills: deploy}}}\nask: B?", "line 7: .* skill deploy"),
        ("forbid: {ran: pip}\ntasks: [aa]", "line 8: the rule r is for the task aa.*`a`"),
        ("forbid:\n  answer: {regex: '(a'}", "line 8: .* should be a regular expression"),
        ("forbid:\n  answer: {regex: '(a{999}){999}'}", "line 8: .* fewer repeats"),
        ("forbid:\n  changed: '!'", "line 8: .* should be a gitignore-style pattern"),
        ("forbid:\n  run: pip", "line 8: unknown key `run`.*`ran`"),
        ("forbid:\n  ran: {command: a, min: 2, max: 1}", "line 8: .* `min` above its `max`"),
        ("source: Use uv", "line 6: `rules.r` needs `require`, `forbid` or `ask`"),
        ("source: Use uv\nask: Is it polite?", "line 8: the rule r asks .* no judge"),
    ],
)
@pytest.mark.parametrize("is_new", [False, True])
def test_a_bad_rule_is_refused_with_its_line(repo, lines, said, is_new):
    base = repo.commit({**FILES, **config()})
    repo.write({"fairtrial.yml": HEAD + "".join(f"    {line}\n" for line in lines.split("\n"))})
    with pytest.raises(ConfigError, match=f"(?s)fairtrial.yml, {said}"):
        loaded(repo, base=base if is_new else None)


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"rules": {"news": NEWS}}, "the rule news has the name of one of the suite's"),
        ({"expect": {"require": {"skills": "verfy"}}}, "line .* expects the skill verfy"),
        ({"expect": {"require": ASKS}}, "cannot `ask`"),
    ],
)
def test_plan_refuses_a_bad_task(repo, keys, said):
    repo.commit({**FILES, **config({"news": NEWS}, tasks=[suites.task(**keys)])})
    with pytest.raises(ConfigError, match=said):
        loaded(repo)


def test_a_pull_request_can_repair_a_source(repo):
    base = repo.commit({**FILES, **config({"uv": {**NO_PIP, "source": "Long gone"}})})
    with pytest.raises(ConfigError, match="Long gone"):
        loaded(repo, base=base)
    repo.write(config({"uv": NO_PIP}))
    assert loaded(repo, base=base).ignored_edits == ["rule uv was edited"]


def test_a_source_may_lie_with_a_variant_that_is_not_selected(repo):
    repo.commit({**FILES, **config({"uv": NO_PIP}, bare=suites.agent("true", files=["skills/"]))})
    assert asked(loaded(repo, selection=Selection(variants=["bare"])))["a"] == ["uv"]


def test_questions_wait_for_a_judge_that_the_base_lacks(repo):
    base = repo.commit({**FILES, **config()})
    repo.write(config({"polite": ASKS, "news": NEWS}, judge=JUDGE))
    for suite in (loaded(repo, base=base), loaded(repo, selection=Selection(no_judge=True))):
        assert [rule.name for rule in suite.tasks[0].rules] == ["news"]
        assert "This run has no judge, so it leaves out polite." in suite.notices
