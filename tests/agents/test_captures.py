"""Real streams parse to what the server sent, as far as a stream holds it."""

import pytest

from fairtrial.agents.base import Settings
from fairtrial.agents.prices import priced_trace
from fairtrial.records.atif import from_atif, to_atif
from fairtrial.records.trace import Activity
from tests.agents.streams import CAPTURES, capture, counts, read, reader_for

UNKNOWN = (None,) * 5


def sent(n, writes_cache=False):
    """The tokens of responses whose numbers add up to n."""
    return 100 * n, 1000 * n, 10 * n * writes_cache, 25 * n, 5 * n


# Exit status, tokens, (turns, calls, failed calls, parallel calls), and the failure or the cap.
CASES = {
    "claude/success-with-tools": (0, sent(10, True), (4, 3, 1, 0), None),
    "claude/parallel-tools": (0, sent(3, True), (2, 2, 0, 2), None),
    "claude/401": (1, UNKNOWN, (0, 0, 0, 0), "credential"),
    "claude/429": (1, UNKNOWN, (0, 0, 0, 0), "throttling"),
    "claude/500": (1, UNKNOWN, (0, 0, 0, 0), "provider"),
    "claude/unknown-model": (1, UNKNOWN, (0, 0, 0, 0), "unknown-model"),
    "claude/usage-limit": (1, UNKNOWN, (0, 0, 0, 0), "quota"),
    "claude/missing-credential": (1, UNKNOWN, (0, 0, 0, 0), "credential"),
    # The stream has only the opening count of output; session files have the rest.
    "claude/killed": (143, (100, 1000, 10, 1, None), (1, 1, 0, 0), None),
    "claude/subagent": (0, sent(10, True), (3, 2, 0, 0), None),
    "claude/subagent-background": (0, sent(10, True), (4, 1, 0, 0), None),
    "claude/max-turns": (1, sent(3, True), (2, 2, 1, 0), "turns"),
    "claude/max-budget": (1, sent(3, True), (2, 2, 0, 0), "cost"),
    "claude/fails-midway": (1, sent(3, True), (2, 2, 1, 0), "provider"),
    "claude/judge-schema": (0, sent(10, True), (4, 5, 3, 2), None),
    "claude/judge-schema-ignored": (0, sent(3, True), (2, 0, 0, 0), None),
    "codex/success-with-tools": (0, sent(10), (4, 3, 1, 0), None),
    "codex/parallel-tools": (0, sent(3), (2, 2, 0, 2), None),
    "codex/401": (1, UNKNOWN, (0, 0, 0, 0), "credential"),
    "codex/429": (1, UNKNOWN, (0, 0, 0, 0), "throttling"),
    "codex/500": (1, UNKNOWN, (0, 0, 0, 0), "provider"),
    "codex/unknown-model": (1, UNKNOWN, (0, 0, 0, 0), "unknown-model"),
    "codex/usage-limit": (1, UNKNOWN, (0, 0, 0, 0), "quota"),
    # What these five streams leave out is read from Codex's rollout files.
    "codex/killed": (1, UNKNOWN, (1, 1, 0, 0), None),
    "codex/fails-midway": (1, UNKNOWN, (2, 2, 1, 0), "quota"),
    "codex/code-mode": (0, sent(6), (4, 3, 1, 0), None),
    "codex/subagent": (0, sent(6), (3, 2, 0, 0), None),
    "codex/invalid-tool-calls": (0, sent(3), (1, 0, 0, 0), None),
    # Gemini's stream calls a command that exits 3 a success; its chat files tell.
    "gemini/success-with-tools": (0, sent(10), (4, 3, 0, 0), None),
    "gemini/parallel-tools": (0, sent(3), (2, 2, 0, 2), None),
    "gemini/400-bad-key": (144, UNKNOWN, (0, 0, 0, 0), "credential"),
    "gemini/401": (145, UNKNOWN, (0, 0, 0, 0), "credential"),
    "gemini/429": (173, UNKNOWN, (0, 0, 0, 0), "throttling"),
    "gemini/500": (244, UNKNOWN, (0, 0, 0, 0), "provider"),
    "gemini/unknown-model": (1, UNKNOWN, (0, 0, 0, 0), "unknown-model"),
    "gemini/usage-limit": (173, UNKNOWN, (0, 0, 0, 0), "quota"),
    "gemini/killed": (143, UNKNOWN, (1, 1, 0, 0), None),
    "gemini/auto-model": (0, sent(8), (1, 0, 0, 0), None),
    "gemini/subagent": (0, sent(21), (2, 2, 1, 2), None),
    "gemini/max-turns": (53, sent(3), (2, 2, 0, 0), "turns"),
    "pi/success-with-tools": (0, sent(10, True), (4, 3, 1, 0), None),
    "pi/success-openai": (0, sent(10), (4, 3, 1, 0), None),
    "pi/parallel-tools": (0, sent(3, True), (2, 2, 0, 2), None),
    "pi/401": (0, UNKNOWN, (0, 0, 0, 0), "credential"),
    "pi/429": (0, UNKNOWN, (0, 0, 0, 0), "throttling"),
    "pi/500": (0, UNKNOWN, (0, 0, 0, 0), "provider"),
    "pi/unknown-model": (0, UNKNOWN, (0, 0, 0, 0), "unknown-model"),
    # Anthropic tells of a spent quota in headers, which pi does not pass on.
    "pi/usage-limit": (0, UNKNOWN, (0, 0, 0, 0), "throttling"),
    "pi/killed": (143, sent(1, True), (1, 1, 0, 0), None),
    # Copilot's tokens are in files, which the tests of the real CLI read.
    "copilot/parallel-tools": (0, UNKNOWN, (4, 4, 1, 2), None),
    "copilot/401": (1, UNKNOWN, (0, 0, 0, 0), "credential"),
    "copilot/429": (1, UNKNOWN, (0, 0, 0, 0), "throttling"),
    "copilot/500": (1, UNKNOWN, (0, 0, 0, 0), "provider"),
    "copilot/unknown-model": (1, UNKNOWN, (0, 0, 0, 0), "unknown-model"),
    "copilot/usage-limit": (1, UNKNOWN, (0, 0, 0, 0), "quota"),
    "opencode/parallel-tools": (0, sent(10, True), (4, 4, 1, 2), None),
    "opencode/unknown-effort": (143, UNKNOWN, (0, 0, 0, 0), "unknown-model"),
    "opencode/401": (1, UNKNOWN, (0, 0, 0, 0), "credential"),
    "opencode/429": (1, UNKNOWN, (0, 0, 0, 0), "throttling"),
    "opencode/500": (1, UNKNOWN, (0, 0, 0, 0), "provider"),
    "opencode/unknown-model": (1, UNKNOWN, (0, 0, 0, 0), "unknown-model"),
    "opencode/usage-limit": (1, UNKNOWN, (0, 0, 0, 0), "quota"),
}


def trace_of(name, **settings):
    agent, _, case = name.partition("/")
    return read(agent, capture(name), status=CASES[name][0], stopped=case == "killed", **settings)


def test_every_capture_is_listed():
    assert {f"{path.parent.name}/{path.stem}" for path in CAPTURES.glob("*/*.jsonl")} == set(CASES)


@pytest.mark.parametrize("name", CASES)
def test_capture_gives_its_true_figures(name):
    trace = trace_of(name)
    outcome = trace.failure.cause if trace.failure else trace.capped
    activity = tuple(Activity.of(trace).model_dump().values())
    assert (counts(trace.usage), activity, outcome) == CASES[name][1:]
    assert not trace.failure or (trace.failure.detail and trace.failure.remedy)


@pytest.mark.parametrize("name", CASES)
def test_trajectory_loses_nothing(name):
    trace = trace_of(name)
    assert from_atif(to_atif(trace, "Do the task.", "agent", "1.0.0")) == trace


@pytest.mark.parametrize("name", [name for name in CASES if "/success" in name])
def test_all_clis_give_one_shape(name):
    trace = trace_of(name)
    assert trace.answer == "All done."
    assert trace.turns[0].text == "Looking."
    assert [call.kind for call in trace.calls] == ["shell", "shell", "edit"]
    assert [call.command for call in trace.calls[:2]] == ["echo hello", "echo oops >&2; exit 3"]
    assert trace.calls[0].output.strip() == "hello"
    assert trace.calls[2].paths == ["/app/out.txt"]


@pytest.mark.parametrize("case", ["success-with-tools", "parallel-tools", "subagent"])
def test_the_price_table_agrees_with_claude_code(case):
    trace = trace_of(f"claude/{case}")
    usage = priced_trace(trace, Settings("claude"), {})
    assert usage.cost_usd == pytest.approx(trace.usage.cost_usd)
    assert usage.priced_by.startswith("genai-prices ")


def test_a_judge_reply_is_taken_only_from_the_schema_tool():
    assert trace_of("claude/judge-schema").structured == {"score": 4}
    assert trace_of("claude/judge-schema-ignored").structured is None


@pytest.mark.parametrize(("name", "events"), [("claude/401", 2), ("codex/401", 3)])
def test_a_rejected_key_is_fatal_at_the_first_retry(name, events):
    reader = reader_for(name.partition("/")[0])
    reader.feed(b"".join(capture(name).splitlines(keepends=True)[:events]))
    assert reader.fatal.cause == "credential"


@pytest.mark.parametrize(
    "name", ["claude/429", "claude/500", "codex/500", "pi/429", "copilot/500", "opencode/429"]
)
def test_what_may_pass_is_never_fatal(name):
    reader = reader_for(name.partition("/")[0])
    for line in capture(name).splitlines(keepends=True):
        reader.feed(line)
        assert reader.fatal is None


@pytest.mark.parametrize("agent", ["claude", "codex", "pi"])
def test_a_retry_that_succeeds_is_no_failure(agent):
    troubled = capture(f"{agent}/500").splitlines(keepends=True)[:-2]
    assert read(agent, *troubled, stopped=True).failure.cause == "provider"
    assert read(agent, *troubled, capture(f"{agent}/success-with-tools")).failure is None


@pytest.mark.parametrize("name", [name for name in CASES if name.endswith("/killed")])
def test_an_end_without_a_result_is_a_crash_unless_the_runner_stopped_it(name):
    failure = read(name.partition("/")[0], capture(name), status=139, stderr="Segfault").failure
    assert failure.cause == "crash"
    assert "139" in failure.detail
    assert "Segfault" in failure.detail


@pytest.mark.parametrize("name", ["claude/success-with-tools", "pi/success-with-tools"])
def test_another_model_keeps_the_trial_out_of_the_row(name):
    trace = trace_of(name, model="claude-opus-4-7")
    assert (trace.model, trace.failure.cause) == ("claude-sonnet-4-6", "wrong-model")


@pytest.mark.parametrize(
    ("name", "model"),
    [("claude/subagent", "claude-sonnet-4-6"), ("gemini/auto-model", "gemini-3.1-pro-preview")],
)
def test_a_small_model_beside_the_right_one_is_no_mismatch(name, model):
    trace = trace_of(name, model=model)
    assert len(trace.usage_by_model) == 2
    assert trace.model.startswith(model)
    assert trace.failure is None
