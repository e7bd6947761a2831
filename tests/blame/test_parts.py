"""Taking a change apart, and putting some of it back."""

import json
import tomllib
from itertools import combinations
from random import Random

import pytest
import yaml

from fairtrial.config.load import Request, load
from fairtrial.config.overlay import overlay
from fairtrial.config.parts.changes import parts_of_change
from fairtrial.config.parts.edits import Part, edited
from fairtrial.config.parts.hooks import hooks_in
from fairtrial.config.parts.mixing import Mixer
from fairtrial.config.parts.sections import named, removable_parts
from fairtrial.engine.subjects import parts_to_study, subject_of
from fairtrial.errors import ConfigError
from fairtrial.files import File
from fairtrial.records.run import Selection
from fairtrial.search.slots import Outcome
from tests.blame.project import Project, blamed, rules, says
from tests.support import suites

SKILL = "---\nname: {0}\ndescription: About {0}.\n---\nHow to do {0}.\n"


def mixer(repo, base, head=None, variant=None):
    config = suites.config(bot={"agent": "claude", **(variant or {})})
    commit = repo.commit({"fairtrial.yml": config, **base})
    repo.write(head or {})
    suite = load(Request(repo.path, base=commit if head else None), {})
    return Mixer(suite, "bot", Selection())


def places(parts):
    return [[hunk.file for hunk in part.hunks] for part in parts]


def test_any_hunks_can_be_undone_however_the_file_is_saved():
    random = Random(1)
    for _ in range(200):
        ending, mark = random.choice(["\n", "\r\n"]), random.choice(["", "\ufeff"])
        choices = [[], ["a"], ["b", "c"]]
        slots = [[[f"{x}{n}" for x in y] for y in random.sample(choices, 2)] for n in range(5)]

        def saved(undone, slots=slots, ending=ending, mark=mark):
            lines = [x for n, slot in enumerate(slots) for x in [*slot[n not in undone], f"={n}"]]
            return File((mark + ending.join([*lines, ""])).encode())

        head = {"f.md": saved(())}
        parts = parts_of_change({"f.md": saved(range(5))}, head)
        undone = random.sample(range(5), random.randint(1, 5))

        assert edited(head, [parts[n] for n in undone]) == {"f.md": saved(undone)}


@pytest.mark.parametrize(
    ("path", "parse", "before", "after", "count"),
    [
        (
            "a.json",
            json.loads,
            '{\n"a": 1,\n"k": 0,\n"b": [\n1,\n2\n],\n"z": 0\n}\n',
            '{\n"a": 2,\n"k": 0,\n"b": {"c": [\n1,\n2\n]},\n"z": 0\n}\n',
            2,
        ),
        ("a.toml", tomllib.loads, "a = 1\nk = 0\nl = 0\n", "k = 0\nl = 0\na = 2\n", 1),
        (
            "SKILL.md",
            lambda text: yaml.safe_load(text.split("---\n")[1]),
            "---\nname: a\ntools: [\n  x,\n  y,\n  ]\n---\nOld.\n",
            "---\nname: a\ntools: {\n  x,\n  y,\n  }\n---\nNew.\n",
            2,
        ),
    ],
)
def test_hunks_that_would_not_parse_alone_move_together(path, parse, before, after, count):
    head = {path: File(after.encode())}

    parts = parts_of_change({path: File(before.encode())}, head)

    assert len(parts) == count
    for size in range(1, count + 1):
        for some in combinations(parts, size):
            assert parse(edited(head, some)[path].text)


def test_files_that_need_each_other_are_one_part_and_all_parts_give_the_base(repo):
    guide = "".join(f"Line {n}.\n" for n in range(9))
    base = {
        "CLAUDE.md": rules(3),
        ".claude/rules/old.md": guide,
        ".claude/logo.bin": b"\0\1",
        ".claude/run.sh": "true\n",
    }
    head = {
        "CLAUDE.md": rules(3, [0]) + "Follow docs/style.md.\n",
        "docs/style.md": "Be brief.\n",
        ".claude/rules/old.md": None,
        ".claude/rules/new.md": guide + "More.\n",
        ".claude/logo.bin": b"\0\2",
        ".claude/run.sh": b"true\r\n",
        ".claude/skills/pdf/SKILL.md": SKILL.format("pdf"),
        ".claude/skills/pdf/forms.py": "pass\n",
    }

    made = mixer(repo, base, head)

    assert places(made.change) == [
        [".claude/logo.bin"],
        [".claude/rules/new.md", ".claude/rules/old.md"],
        [".claude/run.sh"],
        [".claude/skills/pdf/SKILL.md", ".claude/skills/pdf/forms.py"],
        ["CLAUDE.md"],
        ["CLAUDE.md", "docs/style.md"],
    ]
    assert made.without(made.change).files == made.base.files
    (repo.path.parent / "all.patch").write_bytes(made.patch(made.change))
    repo.git("apply", repo.path.parent / "all.patch")
    assert repo.git("status", "--porcelain") == ""


@pytest.mark.parametrize("flow", [None, False])
def test_each_setting_is_undone_alone_in_the_variant_and_in_the_patch(repo, flow):
    old = {"agent": "claude", "model": "claude-sonnet-4-6", "system_prompt": "Be brief."}
    new = {"effort": "high", "agent": "claude", "model": "claude-haiku-4-5"}
    before, after = (
        yaml.safe_dump(suites.config(bot=x), default_flow_style=flow, sort_keys=False)
        for x in (old, new)
    )
    made = mixer(repo, {"fairtrial.yml": before}, {"fairtrial.yml": "\ufeff" + after})

    assert [[*part.settings] for part in made.change] == [["model"], ["effort"], ["system_prompt"]]
    for part, patch in [(each, made.patch([each])) for each in made.change]:
        (key,) = part.settings
        assert getattr(made.without([part]).settings, key) == old.get(key)
        repo.write({"fairtrial.yml": "\ufeff" + after, "undo.patch": patch})
        repo.git("apply", "undo.patch")
        patched = yaml.safe_load((repo.path / "fairtrial.yml").read_bytes())["variants"]["bot"]
        assert patched == {k: v for k, v in (new | {key: old.get(key)}).items() if v}


def test_an_endpoint_never_gets_the_other_arms_key(repo):
    old = {"base_url": "https://old.example", "api_key_env": "OLD_KEY", "model": "one"}
    new = {"base_url": "https://new.example", "api_key_env": "NEW_KEY", "model": "two"}
    head = {"fairtrial.yml": suites.config(bot={"agent": "claude", **new})}

    (part,) = mixer(repo, {}, head, old).change

    assert part.settings.keys() == old.keys()


def test_a_mix_that_would_not_load_is_refused(repo):
    path = ".agents/skills/a/SKILL.md"
    before = "---\ndescription: Old.\nname: a\nx: 1\n---\n"
    after = "---\nname: a\nx: 1\ndescription: New.\n---\n"
    made = mixer(repo, {path: before}, {path: after}, {"agent": "codex"})

    with pytest.raises(ConfigError, match="does not load"):
        made.without(made.change[1:])


def test_500_hunks_fit_the_default_budget(repo):
    project = Project(repo, says(317), {"CLAUDE.md": rules(500)})

    result = project.compare({"CLAUDE.md": rules(500, range(500))})

    assert (result.report["blame_search"]["parts"], blamed(result)) == (500, [("CLAUDE.md", 635)])


INSTRUCTIONS = """\
# Title

Intro.

## Code

```sh
# No heading.
```

## Empty
### Deep
Text. @docs/more.md

Underlined
----------
Words.
"""
HOOKS = {
    "model": "kept",
    "hooks": {
        "PreToolUse": [
            {"hooks": [{"type": "command", "command": x} for x in ("echo one", "echo two")]}
        ],
        "Stop": [{"hooks": [{"type": "command", "command": "echo one"}]}],
    },
}


@pytest.mark.parametrize(
    "saved", [str.encode, lambda x: ("\ufeff" + x).replace("\n", "\r\n").encode()]
)
def test_a_set_ups_sections_skills_and_hooks(repo, saved):
    files = {
        "CLAUDE.md": saved(INSTRUCTIONS),
        "docs/more.md": saved("- One\n  more.\n- Two\n\nThree.\n"),
        ".claude/commands/ship.md": "# Ship\nOnly when asked.\n",
        ".claude/settings.json": json.dumps(HOOKS, indent=2),
        "skills/pdf/SKILL.md": saved(SKILL.format("pdf")),
    }
    made = mixer(repo, files, variant={"skills": ["skills/pdf"]})

    parts = removable_parts(made)

    assert [(x.kind, x.name, x.line, x.tokens) for x in parts] == [
        ("hook", "PreToolUse: echo one", 7, None),
        ("hook", "PreToolUse: echo two", 11, None),
        ("hook", "Stop: echo one", 21, None),
        ("section", "Title", 1, 4),
        ("section", "Code", 5, 9),
        ("section", "Deep", 12, 8),
        ("section", "Underlined", 15, 7),
        ("section", "One", 1, 4),
        ("section", "Two", 3, 2),
        ("section", "Three.", 5, 2),
        ("skill", "pdf", 1, 4),
    ]
    chosen = named(parts, ["code", "CLAUDE.md:13", "*one", "skills/pdf"])
    bare = made.without([each.part for each in chosen])
    assert bare.skills == ()
    assert bare.files["CLAUDE.md"].data == saved(
        "# Title\n\nIntro.\n\n## Empty\nUnderlined\n----------\nWords.\n"
    )
    assert json.loads(bare.files[".claude/settings.json"].data) == {
        "model": "kept",
        "hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "echo two"}]}]},
    }


def test_a_heading_names_the_sections_under_it(repo):
    text = "Top\n===\n## Tests\n### Unit\nA.\n#### Slow\nB.\n\nStyle\n---\nC.\n### Names\nD.\n"
    parts = removable_parts(mixer(repo, {"CLAUDE.md": text}))

    found = [[x.name for x in named(parts, [each])] for each in ("Tests", "Style", "CLAUDE.md:4")]

    assert found == [["Unit", "Slow"], ["Style", "Names"], ["Unit"]]


def test_any_hooks_leave_json_as_it_was_written():
    def saved(gone, indent, ending):
        events = {
            event: [
                {"hooks": [{"command": x} for x in group if x not in gone]}
                for group in groups
                if not gone.issuperset(group)
            ]
            for event, groups in {"Stop": ["ab", "c"], "PreToolUse": ["d"]}.items()
        }
        hooks = json.dumps({k: v for k, v in events.items() if v}, indent=indent)
        text = f'\ufeff{{"allow":["\\u00e9",1.50], // "hooks": {{\n"hooks": {hooks} /* , */}}'
        return File(text.replace("\n", ending).encode())

    for form in [(None, "\n"), (2, "\r\n"), ("\t", "\n")]:
        head = {"s.json": saved(set(), *form)}
        hooks = hooks_in("s.json", head["s.json"])
        for some in (each for size in (1, 2, 3, 4) for each in combinations(hooks, size)):
            left = edited(head, [Part((), (each.removal,)) for each in some])

            assert left == {"s.json": saved({each.action for each in some}, *form)}


def test_only_what_every_session_meets_can_be_called_idle(repo):
    def hooked(*matchers):
        return [{"matcher": x, "hooks": [{"command": f"echo {x}"}]} for x in matchers]

    hooks = {
        "PreToolUse": hooked("Edit|Bash", "WebFetch", "("),
        "SessionStart": hooked("startup", "compact"),
        "PreCompact": hooked("*"),
    }
    files = {
        "CLAUDE.md": "# Top\n@docs/more.md\n",
        "docs/more.md": "# Imported\nText.\n",
        "AGENTS.md": "# For another CLI\nText.\n",
        "api/CLAUDE.md": "# Nested\nText.\n",
        ".claude/rules/all.md": "# General\nText.\n",
        ".claude/rules/sql.md": "---\npaths: ['*.sql']\n---\n# Scoped\nText.\n",
        ".claude/settings.json": json.dumps({"hooks": hooks}),
    }
    repo.commit(claude() | files)
    suite = load(Request(repo.path), {})
    seen = [[Outcome({"reward": 1}, tools=frozenset({"Bash"}))]]

    parts = parts_to_study(Mixer(suite, "bot", Selection()), suite.tasks)

    met = {x.name for x in parts if not subject_of(x, []).why_unproven(seen)}
    loaded = {"Top", "Imported", "General"}
    assert met == {*loaded, "PreToolUse: echo Edit|Bash", "SessionStart: echo startup"}
    assert ({x.name for x in parts if x.tokens}, len(parts)) == (loaded, 12)


def test_a_repository_that_is_one_skill_can_go_without_it(repo):
    made = mixer(repo, {"SKILL.md": SKILL.format("pdf")}, variant={"skills": ["."]})

    (skill,) = removable_parts(made)

    assert (skill.name, made.without([skill.part]).skills) == ("pdf", ())


def test_a_hook_in_toml_goes_with_its_tables(repo):
    hook = '[[hooks.{0}]]\n[[hooks.{0}.hooks]]\ntype = "command"\ncommand = "echo {0}"\n'
    text = hook.format("Stop") + hook.format("SessionStart") + "[features]\nx = true\n"
    made = mixer(repo, {".codex/config.toml": text}, variant={"agent": "codex"})

    _, second = removable_parts(made)

    assert (second.name, second.line) == ("SessionStart: echo SessionStart", 5)
    left = made.without([second.part]).files[".codex/config.toml"].text
    assert left == hook.format("Stop") + "[features]\nx = true\n"


def claude(**keys):
    return {"fairtrial.yml": suites.config(bot={"agent": "claude", **keys})}


def hook(script):
    run = {"type": "command", "command": f"sh $CLAUDE_PROJECT_DIR/{script}"}
    return json.dumps({"hooks": {"Stop": [{"hooks": [run]}]}})


A, B = ({f"skills/{name}/SKILL.md": SKILL.format(name)} for name in "ab")
GONE_B = dict.fromkeys(B)
SET_UPS = {
    "a listed skill is added": (
        claude(skills=["skills/a"]) | A,
        claude(skills=["skills/a", "skills/b"]) | B,
    ),
    "a listed skill is deleted": (
        claude(skills=["skills/a", "skills/b"]) | A | B,
        claude(skills=["skills/a"]) | GONE_B,
    ),
    "a skill among many is deleted": (claude(skills=["skills"]) | A | B, GONE_B),
    "the instructions are deleted": ({"AGENTS.md": "Old.\n"}, {"AGENTS.md": None}),
    "a guide is no longer named": (
        {"AGENTS.md": "Read docs/a.md.\n", "docs/a.md": "A.\n"},
        {"AGENTS.md": "No.\n", "docs/a.md": "B.\n"},
    ),
    "a guide is now named": (
        {"AGENTS.md": "No.\n", "docs/a.md": "A.\n"},
        {"AGENTS.md": "@docs/a.md\n", "docs/a.md": "B.\n"},
    ),
    "a hook is added": ({}, {".claude/settings.json": hook("guard.sh"), "guard.sh": "true\n"}),
    "a hook runs an old script": (
        {"guard.sh": "true\n"},
        {".claude/settings.json": hook("guard.sh"), "guard.sh": "false\n"},
    ),
    "a named file is added": (
        {"AGENTS.md": "Old.\n"},
        {"AGENTS.md": "Run tools/x.py.\n", "tools/x.py": "pass\n"},
    ),
    "a placed file changes": (claude(place={"A.md": "a.md"}) | {"a.md": "A.\n"}, {"a.md": "B.\n"}),
    "the method changes": (
        claude(strategy="methodology", method_file="m.md") | {"m.md": "A.\n"},
        {"m.md": "B.\n"},
    ),
    "the agent changes": ({"AGENTS.md": "A.\n"}, claude(agent="codex") | {"AGENTS.md": "B.\n"}),
    "the variant is renamed": (
        {"fairtrial.yml": suites.config(old={"agent": "claude"})},
        claude(effort="high"),
    ),
}


@pytest.mark.parametrize("name", SET_UPS)
def test_undoing_every_part_gives_the_base_as_a_task_meets_it(repo, name):
    base, head = SET_UPS[name]
    (repo.path / "CLAUDE.md").symlink_to("rules.md")
    commit = repo.commit({**claude(), "rules.md": rules(2), **base})
    repo.write({"rules.md": rules(2, [1]), **head})
    suite = load(Request(repo.path, base=commit), {})
    made, (task,) = Mixer(suite, "bot", Selection()), suite.tasks

    marks = [overlay(x, task).fingerprint for x in (made.without(made.change), made.without([]))]

    assert marks == [overlay(each, task).fingerprint for each in (made.base, made.head)]
    for part in made.change:
        assert made.without([part]).name == "bot"
