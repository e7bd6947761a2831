"""Eval files in the shapes that authors give them, good and bad."""

import json
import re
import shutil
import subprocess

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from fairtrial.errors import ConfigError
from fairtrial.formats.evals.case import CaseError
from fairtrial.formats.evals.finding import cases_at
from fairtrial.formats.evals.javascript import pattern_of
from fairtrial.formats.evals.mock_server import VIOLATED, answer
from fairtrial.guards.searching import Search
from fairtrial.records.trace import ToolCall
from fairtrial.repo.trees import Tree
from fairtrial.rules.sessions import input_as
from tests.config.helpers import suite
from tests.evals.library import case, config, evals, library, manifest, markdown, skill

EVALS = "skills/pdf/evals/evals.json"
CASE = "skills/pdf/evals/a"
ONE = {"id": 1, "prompt": "Go.", "assertions": ["Is right"]}
GRADED = {f"{CASE}/prompt.md": "Go.", f"{CASE}/graders/g.md": markdown("x", type="regex")}


def loaded(repo, files, **more):
    repo.write({"fairtrial.yml": config(**more), "skills/pdf/SKILL.md": manifest("pdf"), **files})
    return suite(repo)


@pytest.mark.parametrize(
    "data",
    [
        {"skill_name": "pdf", "evals": [{**ONE, "private": {"a": 1}, "files": []}], "notes": 1},
        [ONE],
        ONE,
        {"cases": [{"id": "1", "question": "Go.", "expected_behavior": ["Is right"]}]},
        {"test_cases": [{"task": "Go.", "expectations": [{"id": "1.1", "text": "Is right"}]}]},
        [{**ONE, "assertions": [{"name": "right", "description": "Is right"}]}],
        [{**ONE, "assertions": [{"name": "right", "check": "Is right"}], "files": None}],
        [{"prompt": "Go.", "expected_output": "Is right"}],
    ],
)
def test_every_known_shape_gives_the_same_case(repo, data):
    (task,) = loaded(repo, {EVALS: json.dumps(data)}).tasks

    assert (task.name, task.skill, task.steps[0].prompt) == ("pdf.1", "pdf", "Go.")
    assert [(rule.summary, rule.weight) for rule in task.rules] == [("Is right", 1)]


@pytest.mark.parametrize(
    "data",
    [
        [{"query": "Yes.", "should_trigger": True}, {"query": "No.", "should_trigger": False}],
        {"skill_name": "pdf", "should_trigger": ["Yes."], "should_not_trigger": ["No."]},
    ],
)
def test_a_trigger_set_is_the_same_as_the_configs_triggers(repo, data):
    files = {"skills/pdf/evals/trigger_eval.json": json.dumps(data)}
    from_file = loaded(repo, files).tasks
    both = loaded(repo, files, triggers={"pdf": {"should": "Yes.", "should_not": "No."}}).tasks

    assert [task.name for task in both] == [task.name for task in from_file]
    assert [(task.is_trigger, task.rules[0].name) for task in both] == [(True, "trigger:pdf")] * 2


def test_files_saved_on_windows_are_the_same_tasks(repo):
    files = {**GRADED, EVALS: json.dumps([ONE], indent=1), f"{CASE}/prompt.md": markdown("A\nB")}
    clean = loaded(repo, files)
    saved = loaded(repo, {p: "\ufeff" + text.replace("\n", "\r\n") for p, text in files.items()})

    assert [task.definition for task in saved.tasks] == [task.definition for task in clean.tasks]
    assert len(saved.tasks) == 2


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"prompt": ""}, "no `prompt`"),
        ({"prompt": 7}, "`prompt` should be text"),
        ({"assertions": [{"id": 1}]}, "`assertions[0]` has no text"),
        ({"assertions": []}, "no `assertions`"),
        ({"files": ["../../../outside"]}, "`files` names ../../../outside"),
        ({"should_trigger": "no"}, "`should_trigger` should be true or false"),
    ],
)
def test_a_broken_case_is_named_with_its_key(repo, keys, words):
    found = loaded(repo, {EVALS: evals("pdf", case("pdf"), case("pdf", 2, **keys))})

    assert [task.name for task in found.tasks] == ["pdf.1"]
    assert f"{EVALS}, case 2: " in str(found.broken["pdf.2"])
    assert words in str(found.broken["pdf.2"])


@pytest.mark.parametrize(
    ("path", "text", "words"),
    [
        ("case.yaml", "context:\n  history_file: a.jsonl", "line 2: `history_file` cannot be"),
        ("case.yaml", "context: {scaffold_script: ../../SKILL.md}", "`scaffold_script` names"),
        ("case.yaml", "context: {add_dirs: [graders]}", "`add_dirs` names graders"),
        ("case.yaml", "graders: [{type: rubric}]", "`graders[0].type` cannot be `rubric`"),
        ("prompt.md", markdown("Go.", max_turn=3), "Did you mean `max_turns`?"),
        ("prompt.md", markdown("Go.", env={"PATH": "x"}), "`env` cannot set PATH"),
        ("prompt.md", "", "has no prompt"),
        ("graders/g.md", markdown("(", type="regex"), "the grader g has a `pattern` that"),
        ("graders/g.md", markdown("x", type="regex", match="all"), "unknown `match`"),
        ("graders/g.md", markdown(type="tool_used", tool="Bash", max=0), "Add `min: 0`"),
        ("graders/g.md", markdown(type="llm"), "has no `criteria`"),
        (
            "graders/g.md",
            markdown("Pretty", type="llm", focus={"source": "file", "path": "a.png"}),
            "its `focus` is a picture",
        ),
        ("mocks/db/ask.md", markdown("Play.", type="agent"), "`type: agent` cannot be honoured"),
    ],
)
def test_what_a_plugin_case_cannot_have_is_refused_by_name(repo, path, text, words):
    found = loaded(repo, {EVALS: evals("pdf"), **GRADED, f"{CASE}/{path}": text})

    assert [task.name for task in found.tasks] == ["pdf.1"]
    assert CASE in str(found.broken["pdf.a"])
    assert words in str(found.broken["pdf.a"])


def test_prompt_md_prevails_over_case_yaml_and_private_keys_are_ignored(repo):
    written = {"execution": {"prompt": "Old.", "max_turns": 5, "timeout_seconds": 9}, "owner": "x"}
    files = {f"{CASE}/case.yaml": written, f"{CASE}/prompt.md": markdown("New.", max_turns=2, a=1)}

    (task,) = loaded(repo, {**GRADED, **files}).tasks

    assert (task.steps[0].prompt, task.steps[0].seconds, task.session.max_turns) == ("New.", 9, 2)


def test_a_trigger_of_an_unknown_skill_is_refused_with_its_line(repo):
    with pytest.raises(ConfigError, match=r"line \d+: no skill is named pfd.*`pdf`"):
        loaded(repo, {}, triggers={"pfd": {"should": "Go."}})


def test_a_skill_goes_by_the_name_that_its_variant_has_for_it(repo):
    files = {".claude-plugin/plugin.json": '{"name": "kit"}', EVALS: evals("pdf")}

    found = loaded(repo, files, variants={"claude": {"agent": "claude", "plugins": ["."]}})

    assert [(task.name, task.skill) for task in found.tasks] == [("pdf.1", "kit:pdf")]


def test_task_folders_among_evals_stay_what_they_were(repo):
    task = {"evals/fix/task.yml": {"prompt_file": "prompt.md"}, "evals/fix/prompt.md": "Fix."}

    found = loaded(repo, {**task, "evals/evals.json": evals("pdf")}, tasks=["evals"])

    assert ([task.name for task in found.tasks], found.broken) == (["fix", "pdf.1"], {})


LAYOUTS = {
    "published": (skill("pdf"), ["skills/*/evals"]),
    "a project's": (skill("pdf", ".claude/skills"), [".claude/skills/*/evals"]),
    "at the root": ({"SKILL.md": manifest("pdf"), "evals/evals.json": evals("pdf")}, ["evals"]),
    "in a plugin": (
        {"plugins/a/.claude-plugin/plugin.json": "{}", **skill("pdf", "plugins/a/skills")},
        ["plugins/*/skills/*/evals"],
    ),
    "apart": (
        {"skills/pdf/SKILL.md": manifest("pdf"), "testing/pdf/evals/evals.json": json.dumps([ONE])},
        ["testing/*/evals"],
    ),
    "moved": (
        {
            ".claude-plugin/plugin.json": '{"name": "kit", "experimental": {"evals": "qa"}}',
            "skills/pdf/SKILL.md": manifest("pdf"),
            "qa/1/prompt.md": "Go.",
            "qa/1/graders/g.md": markdown("Is right", type="llm"),
        },
        ["qa"],
    ),
}


@pytest.mark.parametrize(("files", "patterns"), LAYOUTS.values(), ids=LAYOUTS)
def test_evals_need_no_config_and_init_writes_the_same_one(repo, files, patterns):
    repo.commit(files)

    without = suite(repo)
    assert repo.fairtrial("init").status == 0
    written = suite(repo)

    assert yaml.safe_load((repo.path / "fairtrial.yml").read_text())["tasks"] == patterns
    for found in (without, written):
        task = next(task for task in found.tasks if task.name == "pdf.1")
        assert task.skill in found.variants["head"]["claude"].skills
        assert (found.judge.settings.agent, found.notices) == ("claude", ())
    assert [t.definition for t in without.tasks] == [t.definition for t in written.tasks]


def test_list_and_plan_work_with_no_config_also_against_a_base(repo):
    repo.commit({**library("csv", "pdf"), "fairtrial.yml": ""})
    repo.commit({"fairtrial.yml": None})
    repo.write({"skills/pdf/SKILL.md": manifest("pdf", "gamma")})

    listed = repo.fairtrial("list")
    planned = repo.fairtrial("plan", "--base", "HEAD", "--variant", "codex")

    assert re.search(r"csv\.1 +eval, Help with", listed.stdout), listed.output
    assert "skills/pdf" in planned.stdout, planned.output
    assert "codex" in planned.stdout


def test_an_evals_json_of_no_skill_makes_no_suite(repo):
    repo.commit({"model/evals/evals.json": json.dumps([ONE])})

    with pytest.raises(ConfigError, match=r"has no fairtrial\.yml"):
        suite(repo)


KEYS = ["evals", "prompt", "id", "assertions", "text", "files", "expected_output", "should_trigger"]
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.sampled_from(["", "Go.", "..", "/", "\ud800"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner),
    max_leaves=12,
)


@given(data=VALUES | st.lists(st.dictionaries(st.sampled_from(KEYS), VALUES).map(ONE.__or__)))
def test_any_json_gives_cases_or_errors_that_name_the_file(tmp_path_factory, data):
    folder = tmp_path_factory.getbasetemp() / "any-json"
    folder.mkdir(exist_ok=True)
    (folder / "evals.json").write_text(json.dumps(data))

    found = cases_at(Tree(folder), "evals.json")

    assert len({each.name for each in found}) == len(found)
    for each in found:
        is_error = isinstance(each.case, CaseError)
        assert "evals.json" in each.case.cause if is_error else each.case.prompt.encode()


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node, to compare with")
def test_a_pattern_matches_as_it_does_in_javascript():
    patterns = [r"^b", r"a$", r"\w+", r"[^\w\s]", r"\bé", r"\d", r"a[^]b", r"[[]", r"\A", "a{,2}"]
    patterns += [r"(?<x>a)\k<x>", r"(?<!a)b", r"a.b", r"\/", r"[\]a]", r"\u00e9", r"[$^]", "A|B"]
    texts = ["a\nb", "aa\n", "é ٣ [", "A/ ]$", "a{,2}"]
    cases = [(p, flags, text) for p in patterns for flags in ("", "m", "is") for text in texts]
    script = "console.log(JSON.stringify(JSON.parse(process.argv[1]).map(([p, f, t]) =>"
    script += " [...t.matchAll(new RegExp(p, f + 'g'))].map(m => m.index))))"

    real = json.loads(subprocess.check_output(["node", "-e", script, json.dumps(cases)]))

    ours = [Search(pattern_of(pattern, flags)).starts(text) for pattern, flags, text in cases]
    assert [each for each, a, b in zip(cases, real, ours, strict=True) if a != b] == []


@pytest.mark.parametrize(
    ("arguments", "fits"),
    [
        ({"n": 1, "id": "AB-1", "tag": {"name": "low"}}, True),
        ({"n": True, "id": "AB-1", "tag": {"name": "low"}}, False),
        ({"n": 1, "id": "1", "tag": {"name": "low"}}, False),
        ({"n": 1, "id": "AB-1"}, False),
    ],
)
def test_a_mock_holds_its_input_to_what_it_expects(repo, arguments, fits):
    expect = {"n": "number", "id": "/^ab-/i", "tag.name": ["low", "high"]}
    mock = {"skills/pdf/evals/mocks/db/get.md": markdown("Got {{input.id}}", expect=expect)}
    (task,) = loaded(repo, {**GRADED, **mock}).tasks

    text, failed = answer(vars(task.session.mocks["db"]["get"]), arguments)

    assert text == "Got AB-1" if fits else text.startswith(VIOLATED)
    assert failed is not fits


@pytest.mark.parametrize(
    ("name", "call", "is_the_same"),
    [
        ("mcp__wiki__page", ToolCall(id="1", name="mcp_wiki_page"), True),
        ("mcp__wiki__page", ToolCall(id="1", name="wiki-page"), True),
        ("mcp__wiki__page", ToolCall(id="1", name="wiki_pages"), False),
        ("Grep", ToolCall(id="1", name="grep_search", kind="search"), True),
        ("WebSearch", ToolCall(id="1", name="grep_search", kind="search"), False),
        ("Write", ToolCall(id="1", name="Edit", kind="edit"), False),
    ],
)
def test_claude_codes_name_for_a_tool_also_means_another_clis(name, call, is_the_same):
    assert (input_as(name, call) is not None) == is_the_same


def test_a_question_in_brackets_needs_no_quotes(repo):
    text = yaml.safe_dump(config(tasks=[])) + "triggers:\n  pdf:\n    should_not: [What is it?]\n"

    (task,) = loaded(repo, {"fairtrial.yml": text}).tasks

    assert task.steps[0].prompt == "What is it?"
