"""Runs the same cases under the real `claude plugin eval` and under fairtrial, and compares them.

    python -m benchmarks.conformance.plugin_evals

It needs Docker. Both use the pinned Claude Code, against the scripted model, with no way out.
"""

import json
import os
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from benchmarks.conformance.plugin_cases import AGENT, CASES, FILES, PASSES
from fairtrial.agents import npm
from fairtrial.agents.base import Place, Settings
from fairtrial.agents.claude import QUIET
from fairtrial.config.inline import DEFAULT_IMAGE
from fairtrial.files import File
from fairtrial.sandbox.base import BoxSpec, Command, ImageSpec, Network
from fairtrial.sandbox.docker import DockerSandbox
from fairtrial.trials.invocation import tools_for
from tests.support.engine import InternalNetwork
from tests.support.model import ScriptedModel
from tests.support.repository import Repository

KEY = "sk-ant-api03-made-up-for-conformance"
OPTIONS = ["--trust-plugin", "--scaffold", "--no-publish", "--json", "/tmp/result.json"]


def real_results(network, model):
    """Return each case's score, and each grader's result, from the arm with the plugin."""
    (tool,) = tools_for(Settings("claude"))
    with closing(DockerSandbox(os.environ)) as sandbox:
        image = sandbox.image(ImageSpec(base=DEFAULT_IMAGE, workdir="/plugin"))
        with sandbox.open(BoxSpec(image, 1800, (tool,), Network(network.name))) as box:
            box.put({f"/plugin/{path}": File(text.encode()) for path, text in FILES.items()})
            claude = f"{npm.package_folder(Place('', '', box.tool_path(tool)))}/claude"
            env = {**QUIET, "ANTHROPIC_BASE_URL": model.url, "ANTHROPIC_API_KEY": KEY}
            for name, (front, _, _) in CASES.items():
                # Its operator grants what a case lists, which fairtrial's container makes safe.
                grant = ["--allow-tools", "Write"] * ("Write" in front.get("allowed_tools", ()))
                argv = [claude, "plugin", "eval", ".", "--case", name, *OPTIONS, *grant]
                said = sys.stderr.buffer.write
                box.run(Command(argv, 600, env={"HOME": box.scratch, **env}, stderr=said))
                ((_, result),) = box.read("/tmp/result.json")
                (case,) = json.loads(result.data)["cases"]
                (run,) = case["arms"]["with"]
                yield case["name"], (run["score"], {g["name"]: g["passed"] for g in run["graders"]})


def own_results(network, model, work):
    def verdict(case, score):
        marks = [{"name": f"kit.{case}:judged", "reasoning": "As scripted.", "score": score}]
        return [{"json": {"dimensions": marks, "summary": "As scripted."}}]

    script = [
        {"when": [f"case <{case}>", *more], "replies": verdict(case, score)}
        for case in CASES
        for more, score in ((PASSES, 1), ([], 0))
    ]
    with ScriptedModel(None, script) as judge:
        config = {
            "network": network.name,
            "tasks": ["evals"],
            "variants": {"claude": {"agent": "claude", "base_url": model.url, "plugins": ["."]}},
            "judge": {"agent": "anthropic", "model": "claude-haiku-4-5", "base_url": judge.url},
        }
        repo = Repository(work / "repo", work)
        repo.commit({**FILES, "fairtrial.yml": config})
        trials = repo.run("--yes", "--jobs", "1", env={"ANTHROPIC_API_KEY": KEY}).trials
    for trial in trials:
        rules = {name.rpartition(":")[2]: kept for name, kept in trial["rules"].items()}
        yield trial["task"].removeprefix("kit."), (trial["reward"], rules)


def main():
    judging = [
        {"when": ["PASS or FAIL", *PASSES], "replies": [{"text": "PASS"}]},
        {"when": "PASS or FAIL", "replies": [{"text": "FAIL"}]},
    ]
    network = InternalNetwork()
    try:
        with (
            ScriptedModel(network, judging + AGENT) as model,
            tempfile.TemporaryDirectory() as work,
        ):
            real = dict(real_results(network, model))
            own = dict(own_results(network, model, Path(work)))
    finally:
        network.remove()
    graders, scores = [], []
    for case, (score, results) in real.items():
        reward, rules = own[case]
        scores.append(reward is not None and abs(score - reward) < 1e-6)
        print("ok     " if scores[-1] else "DIFFERS", f"{case}: scores {score} and {reward}")
        for name, passed in results.items():
            graders.append(rules.get(name) == passed)
            mark = "ok     " if graders[-1] else "DIFFERS"
            print(mark, f"{case}, {name}: {passed} and {rules.get(name)}")
    print(
        f"{sum(graders)} of {len(graders)} graders and {sum(scores)} of {len(CASES)} scores agree"
    )
    return 0 if all(graders) and sum(scores) == len(CASES) else 1


if __name__ == "__main__":
    sys.exit(main())
