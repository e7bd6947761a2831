"""A trace in a few lines that read the same whichever CLI made it."""

import re

from fairtrial.guards.text import counted, end_of, one_line
from fairtrial.records.trace import Activity, ToolCall, Trace
from fairtrial.records.trial import Trial

OUTPUT_TAIL = 300

# These files are what differs between variants, and their names give the CLI away.
_INSTRUCTIONS = re.compile(
    r"(?<![\w./~-])(?:[\w./~-]*/)?"
    r"(?:(?:CLAUDE|CLAUDE\.local|AGENTS|GEMINI|SKILL)\.md|\.(?:claude|codex|gemini|agents|pi)\b"
    r"[\w./-]*)"
)
_OWN = "[its own instructions]"
_CLI_WORDING = re.compile(
    r"\A(?:Exit code \d+\n|\(Bash completed with no output\)|\(no output\))|</?tool_use_error>"
)


def digest(trace: Trace | None, trial: Trial) -> str:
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
        lines += [f"{who}: {_describe(call)}" for call in turn.calls]
    return "\n".join(lines)


def _describe(call: ToolCall) -> str:
    if call.kind == "skill":
        return f"read {_OWN}"
    texts = [value for value in call.arguments.values() if isinstance(value, str)]
    subject = one_line(call.command or " ".join(call.paths or texts), 400)
    subject, own = _INSTRUCTIONS.subn(_OWN, subject)
    line = f"{call.kind} {subject}{' (failed)' if call.failed else ''}"
    output = _CLI_WORDING.sub("", call.output).strip()
    if own or not output or not (call.kind == "shell" or call.failed):
        return line
    return f"{line}\n    output ends: {end_of(output, OUTPUT_TAIL)}"
