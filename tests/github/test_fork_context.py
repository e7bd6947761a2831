"""A fork's pull request gets, in the job's summary, what it changes for the model."""

import pytest

from tests.context.setups import hook
from tests.github.project import config

FORK = "a-stranger/shop"
SUITE = config(variants={"claude": {"agent": "claude", "model": "claude-sonnet-4-6"}})


@pytest.mark.docker
def test_a_fork_gets_the_diff_from_a_container_with_no_secret(project, job, github, tmp_path):
    assert SUITE["sandbox"] == "local"
    project.start({"fairtrial.yml": SUITE, "CLAUDE.md": "Be brief.\n"})
    variant = {**SUITE["variants"]["claude"], "env": {"OURS": "${OUR_KEY}"}}
    look = 'echo "Seen: <$OURS> $ANTHROPIC_API_KEY$ANTHROPIC_AUTH_TOKEN" | tr a-z A-Z'
    look = f"touch {tmp_path}/ran; {look}"
    files = {
        "fairtrial.yml": {**SUITE, "variants": {"claude": variant}},
        "CLAUDE.md": "Be thorough.\n```\n# Not a heading\n",
        ".claude/settings.json": hook("SessionStart", look),
    }
    event = project.push(files, source=FORK)

    done = job(event, env={"OUR_KEY": "made-up-of-ours"}, anthropic_api_key="made-up-api-key")

    assert (done.status, done.outputs["verdict"]) == (0, "skipped"), done.log
    assert "-Be brief.\n+Be thorough.\n+```\n+# Not a heading" in done.summary
    assert "SEEN: <" in done.summary
    assert "MADE-UP" not in done.summary.upper()
    assert not (tmp_path / "ran").exists()
    assert github.requests() == []
    assert job(event, "--if-idle").status == 1


def test_a_fork_with_a_broken_config_is_still_only_skipped(project, job):
    project.start({"fairtrial.yml": SUITE})

    done = job(project.push({"fairtrial.yml": "variants: ["}, source=FORK))

    assert (done.status, done.outputs["verdict"]) == (0, "skipped")
    assert "is not shown" in done.summary
