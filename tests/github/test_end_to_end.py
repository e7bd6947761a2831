"""The main job: the real action.yml, engine and Claude Code, with a scripted model."""

import json
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from tests.github import plugin_scene
from tests.support import engine
from tests.support.act import WORKFLOWS
from tests.support.model import ScriptedModel

RULE = "Always write 42 into the file named answer."
SCORES = {"dimensions": [{"name": "clarity", "score": 8, "reasoning": "Plain enough."}]}
SCRIPT = [
    {"judge": True, "replies": [{"json": SCORES}]},
    {"when": RULE, "replies": [{"shell": "echo 42 > answer; env"}, {"text": "Done."}]},
    {"replies": [{"text": "I do not know the answer."}]},
]


@pytest.mark.docker
@pytest.mark.timeout(1500)
def test_a_broken_claude_md_raises_an_alert_and_its_repair_clears_it(project, act, github, network):
    token = f"sk-ant-oat01-made-up-{network.name}"
    logs = []

    def push(files):
        secrets = {"CLAUDE_CODE_OAUTH_TOKEN": token}
        outcome = act.run(WORKFLOWS / "pull-request.yml", project.push(files), secrets)
        logs.append(outcome.log)
        return outcome

    with ScriptedModel(network, SCRIPT) as model, command_lines_holding(token) as exposed:
        claude = {"agent": "claude", "model": "claude-sonnet-4-6", "base_url": model.url}
        task = {"name": "answer", "prompt": "Do your job.", "check": "grep -q 42 answer"}
        suite = {
            "network": network.name,
            "tasks": [{**task, "image": "debian:trixie-slim"}],
            "variants": {"claude": claude},
            "judge": {**claude, "rubric": {"clarity": {"description": "Easy to follow"}}},
        }
        project.start({"fairtrial.yml": suite, "CLAUDE.md": RULE, "README.md": "A shop."})

        broken = push({"CLAUDE.md": "Be brief."})
        assert (broken.status, broken.outputs.get("verdict")) == (1, "regressed"), broken.text
        [alert] = github.comments
        assert "regress" in alert["body"].splitlines()[1].lower()
        assert broken.outputs["comment-url"] == alert["html_url"]
        charts = github.images(alert["body"])
        assert charts
        assert all(data.startswith(b"\x89PNG") for data in charts.values())
        assert charts.items() <= github.files().items()
        assert "/artifacts/fairtrial-default" in alert["body"]
        assert "regress" in broken.summary.lower()
        report = json.loads((act.artifacts / "fairtrial-default/report.json").read_text())
        assert [each["task"] for each in report["alerts"]] == ["answer"]
        results = {(each["arm"], each["reward"], each["score"]) for each in report["trials"]}
        assert results == {("base", 1, 0.8), ("head", 0, 0.8)}
        assert {each.judge for each in model.requests()} == {True, False}
        assert all(
            token in each.headers["authorization"] for each in model.requests() if each.usage
        )
        assert not files_holding(token, act.folder)

        repaired = push({"CLAUDE.md": f"Be brief. {RULE}"})
        assert repaired.status == 0, repaired.text
        assert repaired.outputs["verdict"] == "no-regression-found"
        [cleared] = github.comments
        assert cleared["id"] == alert["id"]
        assert "no regression" in cleared["body"].splitlines()[1].lower()

        asked = len(model.requests())
        readme = push({"README.md": "A better shop."})
        assert readme.status == 0, readme.text
        assert len(model.requests()) == asked
        assert [each["id"] for each in github.comments] == [alert["id"]]

    assert not exposed
    assert token not in "".join(logs) + json.dumps(github.state()) + str(github.files())
    assert not files_holding(token, act.folder.parent)
    assert not layers_hold(token, readme.outputs["image"])


GUIDE = "docs/testing.md"
WRITE_COMMAND = {"shell": "echo make verify > TEST_COMMAND.txt"}
# It can only write the file once it has met the rule, and the plugin's hook lets it.
PLUGIN_SCRIPT = [
    {"when": [GUIDE, plugin_scene.RULE], "replies": [{}, WRITE_COMMAND, {"text": "Done."}]},
    {"when": plugin_scene.RULE, "replies": [WRITE_COMMAND, {"text": "Done."}]},
    {"when": GUIDE, "replies": [{"shell": f"cat {GUIDE}"}, {"text": "There is no such guide."}]},
    {"replies": [{"text": "I do not know the command."}]},
]


@pytest.mark.docker
@pytest.mark.timeout(1500)
def test_after_init_a_plugins_broken_hook_is_a_regression_and_a_moved_rule_is_none(
    project, act, github, network
):
    with ScriptedModel(network, PLUGIN_SCRIPT) as model:
        scene = plugin_scene.PluginScene(project, act, github, network, model)

        guard = plugin_scene.GUARD.replace("'rm -rf'", "''")
        blocked = scene.pull_request({"scripts/guard.sh": guard})
        assert (blocked.status, blocked.verdict) == (1, "regressed"), blocked.log
        assert "regress" in blocked.heading.lower()
        assert "scripts/guard.sh" in blocked.comment
        assert blocked.rewards == {("base", 1), ("head", 0)}
        assert "Too risky." in "".join(each.text for each in model.requests())

        moved = scene.pull_request(
            {"CLAUDE.md": f"Be brief.\n\nRead {GUIDE} first.\n", GUIDE: plugin_scene.RULE}
        )
        assert (moved.status, moved.verdict) == (0, "no-regression-found"), moved.log
        assert "no regression" in moved.heading.lower()
        assert ("head", 1) in moved.rewards
        assert ("head", 0) not in moved.rewards


RELEASE = "skills/release/SKILL.md"
TRIGGERS = {"skills/release/evals/trigger-evals.json": '{"should_trigger": ["Ship version 2."]}'}
NOTES = {
    "skills/notes/SKILL.md": "---\nname: notes\ndescription: Takes minutes\n---\nList owners.\n",
    "skills/notes/evals/evals.json": '[{"prompt": "Sum up.", "assertions": ["It names owners"]}]',
}


def marked(score):
    return [{"json": {"dimensions": [{"name": "notes.1:1", "score": score, "reasoning": "So."}]}}]


# It chooses a skill only if it is offered that skill's description.
SKILLS_SCRIPT = [
    {"judge": True, "when": "Ann owns it.", "replies": marked(1)},
    {"judge": True, "replies": marked(0)},
    {"when": ["Ship version 2.", "Cuts a release"], "replies": [{"skill": "kit:release"}]},
    {
        "when": ["Sum up.", "Takes minutes"],
        "replies": [{"skill": "kit:notes"}, {"text": "Ann owns it."}],
    },
    {"replies": [{"text": "I would not know how."}]},
]


@pytest.mark.docker
@pytest.mark.timeout(1500)
def test_after_init_a_vague_description_is_an_alert_and_a_new_skill_is_told_its_gain(
    project, act, github, network
):
    with ScriptedModel(network, SKILLS_SCRIPT) as model:
        # One pair decides, which spares the trials that tests/evals confirms an alert with.
        gate = {"rule": "threshold"}
        scene = plugin_scene.PluginScene(project, act, github, network, model, TRIGGERS, gate=gate)

        vague = scene.pull_request({RELEASE: plugin_scene.FILES[RELEASE].replace("Cuts a", "On")})
        assert (vague.status, vague.verdict) == (1, "regressed"), vague.log
        assert "`trigger:release`" in vague.heading

        added = scene.pull_request(NOTES)
        assert added.status == 0, added.log
        assert "Does this skill help?" in added.comment
        assert "| +100 points | 1 of 1 eval |" in added.comment
        assert {("base", 0), ("head", 1)} <= added.rewards


def files_holding(token, folder):
    files = [path for path in folder.rglob("*") if path.is_file()]
    return [path for path in files if token.encode() in path.read_bytes()]


def layers_hold(token, name):
    """Whether it is in any image's recipe, or anywhere in the layers of this one."""
    client = engine.client()
    for image in client.api.images(quiet=True):
        with suppress(OSError):  # Another run may have just removed its image.
            if token in json.dumps([client.api.history(image), client.api.inspect_image(image)]):
                return True
    tail = b""
    for chunk in client.api.get_image(name):
        if token.encode() in tail + chunk:
            return True
        tail = chunk[-len(token) :]
    return False


@contextmanager
def command_lines_holding(token):
    """Watches this machine's processes, those in containers included."""
    found, done = set(), threading.Event()

    def watch():
        while not done.wait(0.2):
            for path in Path("/proc").glob("[0-9]*/cmdline"):
                with suppress(OSError):
                    if token.encode() in (line := path.read_bytes()):
                        found.add(line)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield found
    finally:
        done.set()
        watcher.join()
