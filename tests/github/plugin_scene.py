"""A plugin's repository that `fairtrial init` set up, and its pull requests under `act`."""

import json
from dataclasses import dataclass

import yaml

from tests.support.suites import IMAGE

RULE = "The tests run with `make verify`."
GUARD = "#!/bin/sh\nif grep -q 'rm -rf'; then echo 'Too risky.' >&2; exit 2; fi\n"
_HOOK = {"type": "command", "command": 'sh "${CLAUDE_PLUGIN_ROOT}/scripts/guard.sh"'}
FILES = {
    ".claude-plugin/plugin.json": '{"name": "kit"}',
    "hooks/hooks.json": json.dumps(
        {"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [_HOOK]}]}}
    ),
    "scripts/guard.sh": GUARD,
    "skills/release/SKILL.md": "---\nname: release\ndescription: Cuts a release\n---\nTag it.\n",
    "CLAUDE.md": f"Be brief.\n\n{RULE}\n",
    "README.md": "A plugin.\n",
}


@dataclass
class PullRequest:
    status: int
    verdict: str | None
    comment: str
    report: dict
    log: str

    @property
    def heading(self):
        return self.comment.splitlines()[1]

    @property
    def rewards(self):
        return {(trial["arm"], trial["reward"]) for trial in self.report["trials"]}


class PluginScene:
    """The real Claude Code answers to `model`, in the workflow that `init` wrote."""

    def __init__(self, project, act, github, network, model, files=None, **more_config):
        self._project, self._act, self._github = project, act, github
        repo = project.origin
        repo.commit({**FILES, **(files or {})})
        done = repo.fairtrial("init", "--action", "OWNER/fairtrial")
        assert done.status == 0, done.output
        # Only what keeps the run on this machine is added to the config.
        config = yaml.safe_load((repo.path / "fairtrial.yml").read_text())
        config["variants"]["claude"]["base_url"] = model.url
        if "judge" in config:  # It found evals.
            config["judge"]["base_url"] = model.url
            config["evals"] = {"image": IMAGE}
        else:
            config["tasks"][0]["image"] = IMAGE
        repo.commit({"fairtrial.yml": {**config, "network": network.name, **more_config}})
        self._workflow = repo.path / ".github/workflows/fairtrial.yml"

    def pull_request(self, files):
        """Open a new pull request from main with these changes, and run its workflow."""
        project, act = self._project, self._act
        secrets = {"CLAUDE_CODE_OAUTH_TOKEN": "sk-ant-oat01-made-up-for-a-plugin"}
        outcome = act.run(self._workflow, project.push(files), secrets)
        page = f"/{project.number}"
        comments = [each for each in self._github.comments if each["issue_url"].endswith(page)]
        assert len(comments) == 1, outcome.text
        report = json.loads((act.artifacts / "fairtrial-default/report.json").read_text())
        project.leave_open()
        verdict = outcome.outputs.get("verdict")
        return PullRequest(outcome.status, verdict, comments[0]["body"], report, outcome.text)
