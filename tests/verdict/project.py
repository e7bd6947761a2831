"""A repository whose scripted agent does what `behaviour.sh` says, and counts its calls."""

from fairtrial.records.failure import Failure
from tests.support import suites

PASS = "touch done"


def breaking(*tasks):
    return f"case $task in {'|'.join(tasks)}) ;; *) touch done;; esac"


def costing(usd):
    return f"""{PASS}; echo '{{"usage": {{"output": 9, "cost_usd": {usd}}}}}' >$FAIRTRIAL_REPORT"""


def failing(request, cause, when):
    def play(order):
        trial = request.play(order)
        if when(order):
            trial.status, trial.reward, trial.error = "error", None, Failure.of(cause, "")
        return trial

    return play


class Project:
    """The agent's own files are under test. `world.sh`, outside the repository, is not."""

    def __init__(self, repo, tasks=("a", "b"), behaviour=PASS, **config):
        self.repo = repo
        self.history = repo.path.parent / "history"
        self._calls = repo.path.parent / "calls"
        self._world = repo.path.parent / "world.sh"
        self._calls.touch()
        self._world.touch()
        command = f"read task; echo $task >> {self._calls}; . {self._world}; . ./behaviour.sh"
        self.config = suites.config(
            [suites.task(name, prompt=name) for name in tasks],
            bot=suites.agent(command, files=["behaviour.sh"]),
            **config,
        )
        self.base = repo.commit({"fairtrial.yml": self.config, "behaviour.sh": behaviour})

    def behave(self, behaviour):
        self.repo.write({"behaviour.sh": behaviour})

    def world(self, script):
        self._world.write_text(script)

    def calls(self):
        """The tasks that the agent was called for since this was last asked."""
        tasks = self._calls.read_text().split()
        self._calls.write_text("")
        return sorted(tasks)

    def compare(self, *args):
        return self.repo.run("--base", self.base, *args)

    def push(self, *args):
        """A comparison that keeps a ledger."""
        return self.compare("--history", self.history, *args)

    def sweep(self, *args):
        return self.repo.run("--history", self.history, *args)

    def stored(self):
        return {path: path.read_bytes() for path in self.history.rglob("*.json*")}


def outcome(result):
    return result.status, result.report["verdict"]


def found(result, kind="alerts"):
    return [(each["task"], each["metric"], each["evidence"]) for each in result.report[kind]]


SCORE_JUDGE = {
    "agent": "command",
    "command": (
        "score=$(grep -o 'MARK-[0-9]*' | head -1 | cut -c6-); "
        """echo '{"dimensions": [{"name": "clarity", "score": '$score', """
        """"reasoning": "judge-words"}]}'"""
    ),
    "rubric": {"clarity": {"description": "Easy to follow"}},
}
"""Gives the score that the agent's answer asks for with `MARK-7`."""
