"""A repository whose scripted agent passes only while a shell test of its instructions holds."""

import subprocess

from tests.support import suites

COST = """echo '{"usage": {"output": 9, "cost_usd": 1}}' >$FAIRTRIAL_REPORT"""


def rules(count, changed=(), word="new"):
    """Instructions whose rule N is on line 2N + 1, so that each is a hunk of its own."""
    return "".join(f"Rule {n} is {word if n in changed else 'old'}.\n\n" for n in range(count))


def says(number):
    return f"grep -q 'Rule {number} is old' CLAUDE.md"


class Project:
    def __init__(self, repo, passes, files, *, agent=None, tasks=("a",), **config):
        self.repo = repo
        self.history = repo.path.parent / "history"
        self._calls = repo.path.parent / "calls"
        self._calls.touch()
        command = f"read task; echo x >> {self._calls}; {COST}; if {passes}; then touch done; fi"
        watched = ["CLAUDE.md", ".claude", "docs", "*.json", "*.toml", "*.bin"]
        self.config = suites.config(
            [suites.task(name, prompt=name) for name in tasks],
            bot=suites.agent(command, **{"files": watched, **(agent or {})}),
            **config,
        )
        self.base = repo.commit({"fairtrial.yml": self.config, **files})

    def compare(self, files, *args):
        self.repo.write(files)
        return self.repo.run("--base", self.base, "--jobs", 1, *args)

    def calls(self):
        """How often the agent ran since this was last asked."""
        count = len(self._calls.read_text().split())
        self._calls.write_text("")
        return count

    def apply(self, patch):
        subprocess.run(["git", "apply", patch], cwd=self.repo.path, check=True)

    def read(self, path):
        return (self.repo.path / path).read_bytes()


def blamed(result):
    return [(each["file"], each["line"]) for each in result.report["blame"]]
