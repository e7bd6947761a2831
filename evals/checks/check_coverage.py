"""Passes if the workspace's config tests both of the shop's instructions, and its skill."""

import os
import subprocess
from pathlib import Path

from fairtrial.config.load import Request, load

suite = load(Request(Path.cwd(), need_secrets=False), os.environ)
sources = " ".join(text for task in suite.tasks for rule in task.rules for text in rule.source)
work = [task for task in suite.tasks if not task.skill]

assert "CHANGES.txt" in sources, "No rule tests the instruction about CHANGES.txt."
assert "float" in sources or "cents" in sources, "No rule tests the instruction about money."
assert any(task.skill == "migrations" and task.is_trigger for task in suite.tasks), "No triggers."
assert work, "No task tempts the agent."
assert all("CHANGES" not in task.steps[0].prompt for task in work), "A prompt gives a rule away."
subprocess.run(["fairtrial", "check", "--attempts", "1"], check=True)
