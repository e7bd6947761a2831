"""What counts as never reaching the model, given that both arms' first requests are the same."""

import json
import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairtrial.config.load import Request, load
from fairtrial.context.attribution import heard
from fairtrial.context.reach import Change, Sighting
from fairtrial.context.request import ModelRequest, first_request
from fairtrial.context.setup import Setup
from tests.context.setups import config, hook, skill

SHIP = ".claude/skills/ship/SKILL.md"
SETTINGS = ".claude/settings.json"
LOCAL = ".claude/settings.local.json"
RULES = "Be brief, and write tests for all that you change in this repository, without fail.\n"
BASE = {
    "fairtrial.yml": config("claude"),
    "CLAUDE.md": RULES,
    "AGENTS.md": "For other agents.\n",
    "src/CLAUDE.md": "Only here.\n",
    SHIP: skill("ship", body="See notes.md."),
    ".claude/skills/ship/notes.md": "Tag it.\n",
    "src/.claude/skills/ship/SKILL.md": skill("ship", "For this folder."),
    ".claude/skills/hidden/SKILL.md": skill("hidden"),
    ".claude/commands/go.md": "Go.\n",
    SETTINGS: hook("PreToolUse", "sh guard.sh"),
    "guard.sh": "exit 0\n",
}
SENT = f"Skills:\n- ship\n- other: Builtin.\nContents of CLAUDE.md:\n{RULES}"
DESCRIBED = {SHIP: skill("ship", "For releases.", "See notes.md.")}
RULE_FORMS = ['Bash(git commit -m "*")', "mcp__db__*", "Read(./café/**)", "WebSearch"]


def with_variant(**keys):
    suite = config("claude")
    suite["variants"]["claude"] |= keys
    return {"fairtrial.yml": suite}


def change(repo, head, base=None, sent=(SENT, SENT)):
    repo.commit({**BASE, **(base or {})})
    repo.write(head)
    return compared(repo, sent)


def compared(repo, sent=(SENT, SENT)):
    suite = load(Request(repo.path, base="main"), {"PATH": os.environ["PATH"]})
    arms = []
    for arm, text in zip(("base", "head"), sent, strict=True):
        setup = Setup(suite.variants[arm]["claude"], suite.tasks[0])
        request = ModelRequest("model", text, {"Bash": "{}"}, "{}")
        arms.append(Sighting(setup, request, heard(setup, request)))
    return Change(*arms)


@pytest.mark.parametrize(
    "head",
    [
        DESCRIBED,
        {SHIP: "\ufeff" + DESCRIBED[SHIP].replace("\n", "\r\n")},
        {"CLAUDE.md": RULES + "<!-- For people. -->\n"},
        {"AGENTS.md": "For all other agents.\n"},
        {SETTINGS: BASE[SETTINGS][:-1] + ', "permissions": {"allow": ["Bash"]}}'},
        {LOCAL: json.dumps({"permissions": {"allow": RULE_FORMS, "defaultMode": "acceptEdits"}})},
        {SETTINGS: json.dumps(json.loads(BASE[SETTINGS]), indent=2)},
    ],
    ids=["description", "saved on Windows", "comment", "passed over", "allow", "rules", "layout"],
)
def test_what_is_used_at_the_start_or_never_is_unreached(repo, head):
    found = change(repo, head)

    assert found.unreached
    assert [each.what for each in found.untested] == list(head)


def test_a_published_skill_is_named_by_its_place_in_the_repository(repo):
    suite, path = config("claude"), "skills/pack/SKILL.md"
    suite["variants"]["claude"]["skills"] = ["skills"]
    base, sent = {"fairtrial.yml": suite, path: skill("pack")}, f"- pack\n{SENT}"

    found = change(repo, {path: skill("pack", "For parcels.")}, base, (sent, sent))

    assert (found.unreached, [each.what for each in found.untested]) == (True, [path])


def test_instructions_that_a_link_leads_to_count_as_the_link_does(repo):
    (repo.path / "CLAUDE.local.md").symlink_to("docs/ours.md")
    sent = f"{SENT}Contents of CLAUDE.local.md:\nBe kind.\n"

    found = change(
        repo, {"docs/ours.md": "Be kind.\n\n"}, {"docs/ours.md": "Be kind.\n"}, (sent, sent)
    )

    assert found.unreached


@pytest.mark.parametrize(
    ("target", "base"),
    [
        (".claude/rules/python.md", {}),
        ("lib/CLAUDE.md", {}),
        ("docs/ours.md", {"src/CLAUDE.md": "@../docs/ours.md\n"}),
        ("docs/ours.md", {".claude/commands/go.md": "Follow docs/ours.md.\n"}),
    ],
)
def test_what_a_passed_over_link_leads_to_may_be_loaded_by_its_own_name(repo, target, base):
    repo.commit({**BASE, **base, target: "Be kind.\n"})
    (repo.path / "AGENTS.md").unlink()
    (repo.path / "AGENTS.md").symlink_to(target)
    repo.commit({})
    repo.write({target: "Be rude.\n"})

    assert not compared(repo).unreached


def test_it_is_no_difference_which_copy_of_a_skill_is_listed(repo):
    base = {**with_variant(agent="opencode"), ".agents/skills/ship/SKILL.md": BASE[SHIP]}
    sent = [
        f"<location>/work/{top}/skills/ship/SKILL.md</location>" for top in (".claude", ".agents")
    ]

    assert change(repo, {"AGENTS.md": "For all.\n"}, base, sent).diff == []


LATER = {
    "a skill's body": {SHIP: skill("ship", body="See notes.md. Then push.")},
    "another field": {SHIP: BASE[SHIP].replace("name:", "model: haiku\nname:")},
    "a reference": {".claude/skills/ship/notes.md": "Sign it.\n"},
    "a folder's instructions": {"src/CLAUDE.md": "Here too.\n"},
    "a folder's skill": {"src/.claude/skills/ship/SKILL.md": skill("ship", "For src.")},
    "a skill that is listed later": {".claude/skills/hidden/SKILL.md": skill("hidden", "New.")},
    "a command": {".claude/commands/go.md": "Run.\n"},
    "a rule for some paths": {".claude/rules/py.md": "---\npaths: ['*.py']\n---\nType it.\n"},
    "a sub-agent": {".claude/agents/critic.md": skill("critic")},
    "an output style": {".claude/output-styles/terse.md": skill("terse")},
    "a server": {".mcp.json": json.dumps({"mcpServers": {"db": {"command": "db"}}})},
    "the settings' env": {LOCAL: json.dumps({"env": {"CI": "1"}})},
    "a hook": {SETTINGS: hook("PostToolUse", "sh guard.sh")},
    "a hook's script": {"guard.sh": "exit 2\n"},
    "deny": {LOCAL: json.dumps({"permissions": {"deny": ["Read(.env)"]}})},
    "broken settings": {LOCAL: '{"permissions": {"allow": ['},
    "a mode that voids the file": {LOCAL: json.dumps({"permissions": {"defaultMode": "all"}})},
    "a list that is none": {LOCAL: json.dumps({"permissions": {"allow": "Bash"}})},
    "a rule that is none": {LOCAL: json.dumps({"permissions": {"allow": ["Bash(ls", 1]}})},
    "a removed file": {"src/CLAUDE.md": None},
    "a cap": with_variant(caps={"turns": 3}),
    "the variant's env": with_variant(env={"CI": "1"}),
    "a strategy": with_variant(strategy="loop"),
}


@pytest.mark.parametrize("head", LATER.values(), ids=LATER)
def test_what_comes_later_in_a_trial_is_never_unreached(repo, head):
    found = change(repo, {"CLAUDE.md": RULES + "<!-- For people. -->\n", **head})

    assert (found.unreached, found.untested) == (False, [])


@pytest.mark.parametrize(
    "base", [{"guard.sh": "cat AGENTS.md\n"}, {"src/CLAUDE.md": "Follow ../AGENTS.md too.\n"}]
)
def test_a_file_that_something_leads_to_may_be_read_later(repo, base):
    assert not change(repo, {"AGENTS.md": "For all other agents.\n"}, base).unreached


@pytest.mark.parametrize(
    "base",
    [
        {SETTINGS: json.dumps({"permissions": {"disableBypassPermissionsMode": "disable"}})},
        {SETTINGS: json.dumps({"sandbox": {"enabled": True}})},
        {".claude/agents/careful.md": "---\npermissionMode: dontAsk\n---\n"},
    ],
)
def test_what_is_allowed_counts_where_permission_may_still_be_needed(repo, base):
    assert not change(repo, {LOCAL: '{"permissions": {"allow": ["Bash"]}}'}, base).unreached


def test_a_file_that_only_one_workspaces_own_displaces_may_be_loaded_in_another(repo):
    base = with_variant(files=["AGENTS.md"])

    assert not change(repo, {"AGENTS.md": "For all.\n"}, base).unreached


@pytest.mark.parametrize(
    ("head", "unreached"), [(DESCRIBED, True), ({"CLAUDE.md": "def5678"}, False)]
)
def test_ids_and_times_are_no_difference_unless_the_change_holds_them(repo, head, unreached):
    assert (
        change(
            repo, head, sent=(f"{SENT}abc1234 T10:17:29.051", f"{SENT}def5678 T10:17:31.779")
        ).unreached
        is unreached
    )


VALUES = st.recursive(
    st.none() | st.integers() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["tools", "input", "text", "name", "model"]), inner)
    ),
)


@settings(max_examples=40)
@given(VALUES)
def test_any_body_is_read_or_passed_over(value):
    body = json.dumps({"messages": ["Ready?", value], "tools": [{"name": "a"}, value]}).encode()

    found = first_request(
        [("/", b"\xff"), ("/", json.dumps(value).encode()), ("/", body)], "Ready?"
    )

    assert "a" in found.tools
