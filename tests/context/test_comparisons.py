"""A comparison first hears what the model receives, and spends nothing on what never arrives."""

import json

import pytest

from tests.context.setups import KEYS, LONG, LONG_CUT_AT, config, skill, wordy_skills
from tests.support.model import ScriptedModel

pytestmark = pytest.mark.docker

WORKS = [{"replies": [{"shell": "touch done"}, {"text": "Done."}]}]
SETTINGS = ".claude/settings.json"
SUBSCRIPTION = {"CLAUDE_CODE_OAUTH_TOKEN": "sk-ant-oat01-made-up"}
SHIP = ".agents/skills/ship/SKILL.md"


@pytest.fixture(scope="module")
def model(network):
    with ScriptedModel(network, WORKS) as model:
        yield model


@pytest.fixture
def compare(repo, network, model):
    """Compares two sets of files. The result also has the `requests` that the model got."""

    def compare(agents, base, head, *args, env=KEYS, **keys):
        suite = config(*agents.split(), network=network, model=model, **keys)
        repo.commit({"fairtrial.yml": suite, **base})
        repo.write(head)
        before = len(model.requests())
        result = repo.run("--base", "main", *args, env=env)
        result.requests = model.requests()[before:]
        return result

    return compare


def untested(result):
    return [(each["what"], each["reason"]) for each in result.report["untested"]]


def permissions(**lists):
    return {SETTINGS: json.dumps({"permissions": lists})}


@pytest.mark.parametrize(
    ("agent", "base", "head", "why"),
    [
        (
            "codex",
            {SHIP: skill("ship")},
            {SHIP: skill("ship", "For releases.")},
            "lists ship without its description",
        ),
        ("claude", permissions(allow=["Read"]), permissions(allow=["Bash"]), "a trial never asks"),
    ],
    ids=["a description", "permissions"],
)
def test_a_change_that_never_reaches_the_model_spends_nothing(compare, agent, base, head, why):
    result = compare(agent, base, head)

    assert (result.status, result.report["verdict"]) == (0, "inconclusive"), result.output
    assert (result.trials, result.requests) == ([], [])
    assert untested(result) == [(*head, "not-sent")]
    assert why in result.report["untested"][0]["why"]
    assert "never reaches the model" in result.markdown.splitlines()[0]


def test_a_denied_tool_is_tested_since_a_trial_obeys_that(compare):
    denied = permissions(deny=["Bash(touch:*)"])

    result = compare("claude", permissions(), denied, gate={"rule": "threshold"})

    assert {trial["arm"]: trial["reward"] for trial in result.trials} == {"base": 1, "head": 0}


def test_a_body_is_tested_and_each_skill_with_no_description_is_named(compare):
    skills = wordy_skills(".claude/skills")
    path = ".claude/skills/chore-13/SKILL.md"

    result = compare("claude", skills, {path: skills[path] + "Then tidy up.\n"}, env=SUBSCRIPTION)

    listing = result.requests[-1].text.splitlines()
    bare = [
        line.removeprefix("- ")
        for line in listing
        if line.startswith("- chore") and ":" not in line
    ]
    assert 0 < len(bare) < 14
    bullet = next(line for line in result.markdown.splitlines() if "no description" in line)
    assert [name for name in (f"chore-{n:02}" for n in range(14)) if name in bullet] == bare
    assert "not-sent" not in dict(untested(result)).values()
    (heard,) = result.report["contexts"]
    assert (heard["diff"], heard["head"]["model"]) == ([], result.requests[-1].body["model"])


def test_the_lines_beyond_a_cut_are_untested_while_the_rest_is_tried(compare):
    result = compare("codex", {"AGENTS.md": LONG}, {"AGENTS.md": f"Be kind.\n{LONG}Use uv.\n"})

    assert result.trials
    assert (result.report["verdict"], untested(result)) == (
        "inconclusive",
        [("AGENTS.md", "not-sent")],
    )
    assert "line 1,002 is not sent" in result.markdown
    assert "+Be kind." in result.markdown


def test_a_file_that_is_another_variants_is_left_to_that_one(compare):
    base = {"CLAUDE.md": "Be brief.\n", "AGENTS.md": "Be kind.\n"}

    result = compare("claude codex", base, {"AGENTS.md": "Be very kind.\n"})

    assert {trial["variant"] for trial in result.trials} == {"codex"}
    assert result.report["verdict"] == "no-regression-found"
    assert "does not load AGENTS.md" in result.markdown


def test_what_the_change_breaks_is_in_the_heading(compare):
    path = ".claude/skills/ship/SKILL.md"
    broken = {path: skill("ship").replace("---\n", "--\n", 1), SETTINGS: '{"permissions": '}

    result = compare("claude", {path: skill("ship"), **permissions()}, broken)

    assert result.report["verdict"] == "inconclusive"
    assert "failed to load" in result.markdown.splitlines()[0]
    assert set(untested(result)) >= {
        ("skill ship", "not-loaded"),
        (f"settings file {SETTINGS}", "not-loaded"),
    }


def test_a_cli_that_is_not_heard_neither_blocks_nor_decides(compare):
    # This hook keeps any other prompt than the task's from the model.
    only_the_task = {"type": "command", "command": "grep -q 'Do fix' || exit 2"}
    hooks = {"hooks": {"UserPromptSubmit": [{"hooks": [only_the_task]}]}}
    allowing = {**hooks, "permissions": {"allow": ["Bash"]}}

    result = compare("claude", {SETTINGS: json.dumps(hooks)}, {SETTINGS: json.dumps(allowing)})

    assert {trial["reward"] for trial in result.trials} == {1}
    assert "was not checked first" in result.markdown


def test_a_change_beyond_the_cut_spends_nothing_in_a_shard_or_its_merge(compare, repo, model):
    first = compare(
        "codex", {"AGENTS.md": LONG}, {"AGENTS.md": LONG + "Use uv.\n"}, "--shard", "1/1"
    )

    merged = repo.fairtrial("merge", first.out, "--out", repo.path.parent / "merged", env=KEYS)

    assert (merged.report["verdict"], merged.trials) == ("inconclusive", []), merged.output
    assert (first.status, merged.status, first.requests) == (0, 0, [])
    assert untested(merged) == [("AGENTS.md", "not-sent")]
    assert f"stops reading AGENTS.md at line {LONG_CUT_AT} of 1,001" in merged.markdown
    assert "never reaches the model" in merged.markdown.splitlines()[0]
