import json

import pytest

from fairtrial.formats.nasde.task import dimensions_fingerprint
from tests.harbor.features import project, task, under
from tests.support.model import ScriptedModel

TOKEN = {"CLAUDE_CODE_OAUTH_TOKEN": "made-up-oauth-token"}
DIMENSIONS = {
    "dimensions": [
        {"name": "depth", "title": "Depth", "max_score": 10, "description": "Goes far"},
        {"name": "style", "title": "Style", "max_score": 5, "description": "Reads well"},
    ]
}
SETTINGS = """
[project]
name = "sums"
[defaults]
variant = "plain"
[docker]
base_image = "python:3.13-slim"
build_commands = [
    "touch /built",
    "mkdir -p /skills/baked",
    'printf -- "---\\nname: baked\\ndescription: Baked\\n---\\n" > /skills/baked/SKILL.md',
]
[evaluation]
model = "claude-opus-4-7"
eval_repetitions = 1
skills_dir = "./judging"
append_system_prompt = "Be fair to sums."
"""
SOURCE = '[task]\nname = "acme/sum"\n[nasde.source]\ngit = "../../.."\nref = "start"\n'
PLUGIN = '[nasde.plugin]\npath = "../../../plugin"\nbuild = "touch made"\nenv = { MODE = "on" }\n'
SKILLS = '[environment]\nskills_dir = "/skills"\n'
SERVER = {"command": "sh", "args": ["-c", "echo $MODE > /tmp/mode; cat ${CLAUDE_PLUGIN_ROOT}/made"]}


def skill(name):
    return f"---\nname: {name}\ndescription: The {name} skill\n---\nUse it.\n"


@pytest.fixture
def nasde(repo):
    """A project in bench/, whose source is the repository before the answer was committed."""
    repo.commit({"sum.py": "def total(): ...\n", "bench/tasks/sum/tests/old": "ANSWER-MARK"})
    repo.git("tag", "start")
    bench = {
        "nasde.toml": SETTINGS,
        "assessment_dimensions.json": json.dumps(DIMENSIONS),
        "pricing.toml": '[models."claude-sonnet-4-6"]\ninput_per_1m = 1e6\noutput_per_1m = 0\n',
        "judging/audit/SKILL.md": skill("audit"),
        "variants/plain/variant.toml": 'agent = "claude"\nmodel = "claude-sonnet-4-6"\n',
        "variants/guided/variant.toml": 'agent = "claude"\nmodel = "claude-sonnet-4-6"\n'
        'reasoning_effort = "high"\ntasks = ["sum"]\n[[skill]]\npath = "../../../shared/named"\n',
        "variants/guided/CLAUDE.md": "Always mind the carry.\n",
        "variants/guided/skills/own/SKILL.md": skill("own"),
        "variants/guided/skills/own/references/more.md": "More.\n",
        **under("tasks/other", task()),
        **under(
            "tasks/sum", task(SOURCE + PLUGIN + SKILLS, check="[ -f /app/done ] && [ -f /built ]")
        ),
        "tasks/sum/assessment_criteria.md": "Prefer a fold.",
        "tasks/sum/ground_truth_decisions.json": '{"choice": "left fold"}',
        "tasks/sum/precheck.sh": """test -f "$1/sum.py" && echo '{"normalized_score_cap": 0.7}'""",
    }
    plugin = {
        ".claude-plugin/plugin.json": '{"name": "abacus"}',
        ".mcp.json": json.dumps({"mcpServers": {"beads": SERVER}}),
        "skills/plugged/SKILL.md": skill("plugged"),
    }
    files = {"sum.py": "ANSWER-MARK\n", "shared/named/SKILL.md": skill("named")}
    repo.commit(files | under("bench", bench) | under("plugin", plugin))
    return repo


def planned(repo, *args):
    result = repo.fairtrial("plan", *args, env=TOKEN)
    assert result.status == 0, result.output
    return result.stdout


def test_a_project_needs_no_config_and_takes_nasdes_flags(nasde):
    usual = planned(nasde, "-C", "bench")
    flags = "--all-variants --tasks sum --model claude-haiku-4-5 --timeout 60 --attempts 3"
    chosen = planned(nasde, "-C", "bench", *flags.split(), "--without-eval", "--job-suffix", "x")

    assert "plain" in usual and "guided" not in usual
    assert "claude-opus-4-7" in usual and "claude-opus-4-7" not in chosen
    assert "guided" in chosen and "claude-haiku-4-5" in chosen
    assert "6 expected" in chosen


def test_a_pull_request_runs_only_the_variant_that_it_changed(nasde):
    unpinned = {"bench/tasks/sum/task.toml": SOURCE.replace("start", "HEAD")}
    base = nasde.commit({"fairtrial.yml": {"nasde": "bench"}, **unpinned})
    nasde.commit({"README.md": "Unrelated"})
    unaffected = nasde.run("--base", base)
    nasde.write({"shared/named/SKILL.md": skill("named") + "And more.\n"})
    changed = planned(nasde, "--base", base)
    nasde.write({"bench/variants/guided/variant.toml": "agent = \n"})
    broken = nasde.run("--base", base, env=TOKEN)

    assert (unaffected.report["verdict"], unaffected.report["ignored_edits"]) == ("unaffected", [])
    assert [line.split()[1] for line in changed.splitlines() if "unchanged" in line] == ["plain"]
    assert broken.status == 2
    assert "guided/variant.toml" in broken.stderr


def test_hidden_folders_and_a_handwritten_harbor_config_apply(repo):
    agent = {"model_name": "gpt-5.2", "kwargs": {"sandbox_files": {"/etc/note": "note.txt"}}}
    variant = {
        "variant.toml": 'agent = "codex"\nmodel = "gpt-5"\n',
        "agents_skills/theirs/SKILL.md": skill("theirs"),
        "harbor_config.json": json.dumps({"agents": [agent]}),
    }
    repo.write({"nasde.toml": "[evaluation]\neval_repetition = 2\n", "note.txt": ""})
    repo.write(under(".nasde/tasks/hidden", task()) | under("tasks/passed-over", task()))
    repo.write(under(".nasde/variants/vanilla", variant))

    result = repo.fairtrial("list")

    assert "hidden" in result.stdout and "passed-over" not in result.stdout
    assert "codex, gpt-5.2, skills theirs" in result.stdout
    assert "did you mean `eval_repetitions`" in result.stderr


@pytest.mark.docker
def test_all_of_a_project_reaches_the_agent_and_the_judge(nasde, network):
    look = (
        "touch done; cat sum.py /tmp/mode .claude/skills/own/references/more.md; ls /opt/abacus; "
        "git log --oneline | wc -l; grep -rl ANSWER-MAR[K] . || echo nothing-found"
    )
    marks = [{"name": "depth", "score": 10}, {"name": "style", "score": 4}]
    reply = {"dimensions": [each | {"reasoning": "So."} for each in marks], "summary": "Fine."}
    told = ["Prefer a fold", "left fold", "Be fair to sums", "The audit skill"]
    script = [
        {"judge": True, "when": told, "replies": [{"json": reply}]},
        {"when": "mind the carry", "replies": [{"shell": look}, {"text": "Done."}]},
    ]
    with ScriptedModel(network, script) as model:
        nasde.commit({"fairtrial.yml": {"nasde": "bench", "network": network.name}})
        env = {"ANTHROPIC_API_KEY": "made-up-api-key", "ANTHROPIC_BASE_URL": model.url}
        result = nasde.run("--variant", "guided", "--yes", env=env)

    (trial,) = result.trials
    assert (trial["reward"], trial["score"], trial["effort"]) == (1, 0.7, "high"), result.output
    assert {"own", "named", "plugged", "baked"} <= set(trial["skills"]["loaded"])
    seen = json.loads(result.file(trial, "trajectory.json"))["steps"][1]["observation"]
    assert seen["results"][0]["content"].split("\n") == [
        *("def total(): ...", "on", "More.", "made", "skills", "1", "nothing-found")
    ]
    assert "CLAUDE.md" not in result.file(trial, "changes.patch")
    assert trial["usage"]["cost_usd"] == 3330
    assert trial["judgements"][0]["nasde_fingerprint"] == dimensions_fingerprint(DIMENSIONS)


@pytest.mark.docker
def test_a_handwritten_clone_loses_its_later_commits(repo):
    history = (
        "git init -q && git config user.name a && git config user.email a@example.com"
        " && echo old > f && git add f && git commit -qm old && git tag old"
        " && echo ANSWER-MARK > f && git commit -qam new && git checkout -q old"
    )
    dockerfile = (
        "FROM python:3.13-slim\nRUN command -v git || (apt-get update"
        f" && apt-get install -y --no-install-recommends git)\nWORKDIR /app\nRUN {history}\n"
    )
    check = "git diff --quiet HEAD && ! git cat-file --batch-all-objects --batch | grep -aq ANSWER"
    for name, toml in (("cut", '[nasde.source]\ngit = "https://git.invalid/a"\n'), ("whole", "")):
        files = task(toml, check=check) | {"environment/Dockerfile": dockerfile}
        repo.write({"nasde.toml": ""} | under(f"tasks/{name}", files))

    result = repo.run("--variant", "nop")

    assert {each["task"]: each["reward"] for each in result.trials} == {"cut": 1, "whole": 0}


def test_a_source_outside_the_repository_gives_only_what_a_commit_holds(repo):
    (repo.home / "private").write_text("Not the task's")
    toml = f'[nasde.source]\ngit = "{repo.home}"\n'
    repo.write(project([]) | under("tasks/loose", task(f'{toml}ref = ""')))
    repo.write(under("tasks/pinned", task(toml)))

    result = repo.fairtrial("list", "tasks")

    assert result.stdout.count("task.toml: nasde.source") == 2, result.output
