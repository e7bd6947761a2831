"""A trace in a few lines that read the same whichever CLI made it."""

import re

from fairtrial.guards.text import counted, end_of, one_line
from fairtrial.judge.masking import OUTPUT_TAIL, OWN, SetupNames
from fairtrial.records.trace import Activity, ToolCall, Trace
from fairtrial.records.trial import Trial, TrialConfig

_CLI_WORDING = re.compile(
    r"\A(?:Exit code \d+\n|\(Bash completed with no output\)|\(no output\))|</?tool_use_error>"
)


def digest(trace: Trace | None, trial: Trial, config: TrialConfig | None = None) -> str:
    """Return the agent's tool calls as text, without its instructions' names or content."""
    names = SetupNames(config)
    tokens = trial.usage.tokens
    lines = [] if tokens is None else [f"Tokens used: {tokens:,}."]
    if trace is None or not trace.calls:
        return "\n".join([*lines, "No tool calls were recorded."])
    activity = Activity.of(trace)
    lines.append(
        f"{counted(activity.turns, 'turn')} and {counted(activity.tool_calls, 'tool call')}, of "
        f"which {activity.failed_calls} failed and {activity.parallel_calls} ran in parallel."
    )
    for number, turn in enumerate(trace.turns, 1):
        who = f"turn {number}, sub-agent" if turn.subagent else f"turn {number}"
        lines += [f"{who}: {_describe(call, names)}" for call in turn.calls]
    return "\n".join(lines)


def _describe(call: ToolCall, names: SetupNames) -> str:
    if call.kind == "skill":
        return f"read {OWN}"
    texts = [value for value in call.arguments.values() if isinstance(value, str)]
    subject = call.command or " ".join(call.paths or texts)
    hidden = names.hide(subject)
    line = f"{call.kind} {one_line(hidden, 400)}{' (failed)' if call.failed else ''}"
    output = _CLI_WORDING.sub("", call.output).strip()
    if hidden != subject or call.shows_setup:
        return line
    if not output or not (call.kind == "shell" or call.failed):
        return line
    return f"{line}\n    output ends: {end_of(names.hide(output), OUTPUT_TAIL)}"
