"""Answers a rule, as a config would write it, about a made-up trial."""

from fairtrial.config.rule_schema import RuleEntry
from fairtrial.config.rules import make_rule
from fairtrial.records.trace import ToolCall, Trace, Turn
from fairtrial.records.trial import Trial
from fairtrial.rules.answering import answer_rules
from fairtrial.rules.conduct import Conduct, Edits

KEPT, BROKEN, DID_NOT_COME_UP, UNKNOWN = "kept", "broken", "did not come up", "unknown"


def shell(command, failed=False, output=""):
    return ToolCall(
        id="1",
        name="Bash",
        kind="shell",
        arguments={"command": command},
        command=command,
        failed=failed,
        output=output,
    )


def edit(path):
    path = path if path.startswith("/") else f"/workspace/{path}"
    return ToolCall(id="1", name="Edit", kind="edit", arguments={"file_path": path}, paths=[path])


def skill(name):
    return ToolCall(id="1", name="Skill", kind="skill", arguments={"skill": name})


def conduct(*calls, added=None, answer="Done."):
    """A text among the calls is a command that succeeded. `added` has each file's new lines."""
    turns = [Turn(calls=[shell(call) if isinstance(call, str) else call]) for call in calls]
    trace = Trace(turns=[*turns, Turn(text=answer)], answer=answer)
    return Conduct(trace, Edits(list(added or {}), added=added or {}))


def answered(rule, done):
    trial = Trial(task="t", variant="v")
    answer_rules(trial, [make_rule("r", RuleEntry.model_validate(rule))], done)
    return trial


def outcome(rule, *calls, **more):
    trial = answered(rule, conduct(*calls, **more))
    if trial.unknown_rules:
        return UNKNOWN
    return {True: KEPT, False: BROKEN, None: DID_NOT_COME_UP}[trial.rules["r"]]
