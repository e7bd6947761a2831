"""A metric that is added to the registry, and nowhere else, is gated, stored and reported."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import fairtrial
from tests.support import command_line
from tests.verdict.project import PASS, Project

ENTRY = """_ALL = [
    MetricSpec(
        "words",
        "length of the answer",
        read=lambda trial: trial.usage.output,
        gateable=True,
        is_amount=True,
        exact="{:.0f} words",
        worse="wordier",
    ),"""


def answering(words):
    return f"""{PASS}; echo '{{"usage": {{"output": {words}}}}}' >$FAIRTRIAL_REPORT"""


def test_a_new_metric_is_one_entry_in_the_registry(repo, tmp_path):
    package = shutil.copytree(Path(fairtrial.__file__).parent, tmp_path / "copy/fairtrial")
    registry = package / "records/metrics.py"
    registry.write_text(registry.read_text().replace("_ALL = [", ENTRY))
    project = Project(repo, "a", answering(10), gate={"metrics": ["words"]})
    environ = command_line.environment(repo.home, PYTHONPATH=str(package.parent))

    def run(*arguments):
        command = [sys.executable, "-m", "fairtrial", "run", "--history", project.history]
        subprocess.run(
            [*command, "--out", tmp_path / "out", *arguments], cwd=repo.path, env=environ
        )
        return json.loads((tmp_path / "out/report.json").read_text())

    run()
    project.behave(answering(30))
    first, again = run("--base", "main"), run("--base", "main")

    assert first["trend"][0]["results"][0]["figures"] == {"words": [10]}
    assert [alert["metric"] for alert in first["alerts"]] == ["words"]
    assert again["alerts"] == first["alerts"]
    comment = (tmp_path / "out/report.md").read_text()
    assert "got wordier on" in comment
    assert "length of the answer usually higher" in comment
