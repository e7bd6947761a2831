"""Judges behind a model API, against the scripted model on loopback."""

from contextlib import ExitStack

import pytest

from fairtrial.records.judgement import Judgement
from tests.judge.support import CLARITY, only, project, verdict
from tests.support.model import ScriptedModel

KEY = "made-up-judge-key-4711"
KEYS = {"ANTHROPIC_API_KEY": KEY, "OPENAI_API_KEY": KEY}
GOOD = {"replies": [{"json": {**verdict(clarity=7), "summary": "Clear enough."}}]}
PRICES = {"judge-1": {"input": 10, "output": 100, "cache_read": 1, "cache_write": 20}}


@pytest.fixture
def serve(repo):
    """Starts the model, and commits a project that it judges."""

    def start(backend, script, judge=None, **top):
        model = stack.enter_context(ScriptedModel(None, script))
        entry = {"agent": backend, "model": "judge-1", "base_url": model.url, "rubric": CLARITY}
        repo.commit(project({**entry, **(judge or {})}, prices=PRICES, **top))
        return model

    with ExitStack() as stack:
        yield start


def test_anthropic_is_bound_to_the_schema_and_paid_for_apart(repo, serve):
    model = serve("anthropic", [GOOD], {"effort": "low", "repeats": 2}, budget={"usd": 1})
    trial, judgement = only(repo.run(env=KEYS))
    request, _ = model.requests()
    assert (request.path, request.headers["x-api-key"]) == ("/v1/messages", KEY)
    assert request.body["messages"][0]["content"][0]["cache_control"] == {"type": "ephemeral"}
    output = request.body["output_config"]
    assert (output["effort"], output["format"]["type"]) == ("low", "json_schema")
    assert output["format"]["schema"]["properties"]["dimensions"]["required"] == ["clarity"]
    assert (trial["score"], judgement["summary"]) == (0.7, "Clear enough.")
    assert judgement["answered_by"] == "judge-1"
    counts = [judgement["usage"][name] for name in ("input", "cache_read", "cache_write", "output")]
    assert counts == [200, 2000, 20, 50]
    assert judgement["usage"]["cost_usd"] == pytest.approx(0.0094)
    assert trial["usage"]["cost_usd"] is None


def test_openai_is_bound_to_the_schema_and_cached_tokens_count_once(repo, serve):
    model = serve("openai", [GOOD], {"api_key_env": "ROUTER_KEY"}, budget={"usd": 1})
    (repo.home / ".netrc").write_text("default login someone password made-up\n")
    trial, judgement = only(repo.run(env={**KEYS, "ROUTER_KEY": "made-up-router-key\n"}))
    (request,) = model.requests()
    assert request.path == "/v1/chat/completions"
    assert request.headers["authorization"] == "Bearer made-up-router-key"
    assert request.body["response_format"]["json_schema"]["strict"] is True
    assert request.body["max_completion_tokens"] == 16_000
    assert trial["score"] == 0.7
    counts = [judgement["usage"][name] for name in ("input", "cache_read", "output", "reasoning")]
    assert counts == [100, 1000, 25, 5]
    assert judgement["usage"]["cost_usd"] == pytest.approx(0.0045)


def test_what_a_server_refuses_is_left_out_from_then_on(repo, serve):
    refusals = ["This response_format type is unavailable", "extra input: max_completion_tokens"]
    script = [{"times": 1, "replies": [{"status": 400, "message": each}]} for each in refusals]
    model = serve("openai", [*script, GOOD], {"repeats": 2}, budget={"usd": 1})
    assert only(repo.run(env=KEYS))[1]["scores"] == [0.7, 0.7]
    sent = [(each.judge, "max_completion_tokens" in each.body) for each in model.requests()]
    assert sent == [(True, True), (False, True), (False, False), (False, False)]


def test_the_model_behind_an_alias_is_recorded_and_gives_the_price(repo, serve):
    script = [{"replies": [{**GOOD["replies"][0], "model": "judge-1"}]}]
    serve("openai", script, {"model": "our-alias"}, budget={"usd": 1})
    _, judgement = only(repo.run(env=KEYS))
    assert (judgement["model"], judgement["answered_by"]) == ("our-alias", "judge-1")
    assert judgement["usage"]["cost_usd"] == pytest.approx(0.0045)


@pytest.mark.parametrize(("failures", "score"), [(2, 0.7), (3, None)])
def test_throttling_is_retried_a_bounded_number_of_times(repo, serve, failures, score):
    busy = {"times": failures, "replies": [{"status": 429, "headers": {"Retry-After": "0"}}]}
    model = serve("anthropic", [busy, GOOD], budget={"usd": 1})
    trial, _ = only(repo.run(env=KEYS))
    assert (trial["reward"], trial["score"], len(model.requests())) == (1, score, 3)


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ({"status": 401, "message": f"Incorrect API key: {KEY}"}, "credential"),
        ({"status": 429, "code": "insufficient_quota"}, "quota"),
        ({"status": 404}, "unknown-model"),
    ],
)
def test_a_judge_that_is_turned_away_is_asked_only_once(repo, serve, reply, cause):
    model = serve("openai", [{"replies": [reply]}], {"repeats": 3}, attempts=3, budget={"usd": 1})
    result = repo.run("--jobs", 1, env=KEYS)
    assert len(model.requests()) == 1
    assert [(each["reward"], each["judgements"][0]["cause"]) for each in result.trials] == [
        (1, cause)
    ] * 3
    assert result.status == 0
    written = [path.read_bytes() for path in result.out.rglob("*") if path.is_file()]
    assert not any(KEY.encode() in data for data in [*written, result.output.encode()])


def test_a_redirect_does_not_take_the_key_along(repo, serve):
    with ScriptedModel(None, [GOOD]) as other:
        moved = {"status": 307, "headers": {"Location": f"{other.url}/v1/messages"}}
        serve("anthropic", [{"replies": [moved]}], budget={"usd": 1})
        assert "HTTP 307" in only(repo.run(env=KEYS))[1]["error"]
        assert other.requests() == []


def test_unreadable_replies_are_paid_for_and_judging_counts_towards_the_budget(repo, serve):
    script = [{"times": 1, "replies": [{"text": "Nice."}]}, GOOD]
    serve("openai", script, attempts=8, budget={"usd": 0.01})
    result = repo.run("--jobs", 1, env=KEYS)
    assert result.trials[0]["judgements"][0]["usage"]["cost_usd"] == pytest.approx(0.009)
    assert len(result.trials) <= 3
    assert "budget" in result.report["stopped"]


@pytest.mark.parametrize(
    ("key", "said"),
    [("", "ANTHROPIC_API_KEY is not set"), ("sk-ant-oat01-made-up", "subscription token")],
)
def test_without_a_usable_key_nothing_starts(repo, serve, tmp_path, key, said):
    model = serve("anthropic", [GOOD], agent=f"touch {tmp_path}/ran", budget={"usd": 1})
    result = repo.run(env={"ANTHROPIC_API_KEY": key})
    assert result.status == 4
    assert said in result.stderr
    assert not (tmp_path / "ran").exists()
    assert model.requests() == []


def test_a_limit_that_passes_in_seconds_is_throttling_as_it_is_for_an_agent(repo, serve):
    said = "Too many requests (not your usage limit). Please retry in 1s."
    brief = {"status": 429, "message": said, "headers": {"Retry-After": "0"}}
    serve("anthropic", [{"times": 1, "replies": [brief]}, GOOD], budget={"usd": 1})

    assert only(repo.run(env=KEYS))[0]["score"] == 0.7


@pytest.mark.parametrize(
    ("status", "on_the_command_line", "in_the_action"),
    [(401, "run `fairtrial judge`", "rerun the job"), (429, "`--jobs`", "the input `jobs`")],
)
def test_each_front_words_the_remedy(repo, serve, status, on_the_command_line, in_the_action):
    refusal = {"status": status, "headers": {"Retry-After": "0"}}
    serve("anthropic", [{"replies": [refusal]}], budget={"usd": 1})

    judgement = Judgement.model_validate(only(repo.run(env=KEYS))[1])

    assert on_the_command_line in judgement.error_for("cli")
    assert in_the_action in judgement.error_for("action")
    assert on_the_command_line not in judgement.error_for("action")


def test_a_refused_request_is_not_sent_again(repo, serve):
    model = serve("openai", [{"replies": [{"status": 400}]}], budget={"usd": 1})

    assert only(repo.run(env=KEYS))[1]["cause"] == "provider"
    assert len(model.requests()) == 1


def test_a_bound_reply_has_a_key_for_each_dimension_and_the_prompt_asks_for_that(repo, serve):
    marks = {"depth": {"reasoning": "Shallow.", "score": 2}, "clarity": {"score": 8}}
    rubric = {**CLARITY, "depth": {"max": 10}}
    script = [{"replies": [{"json": {"dimensions": marks, "summary": ""}}]}]
    model = serve("openai", script, {"rubric": rubric}, budget={"usd": 1})

    trial, judgement = only(repo.run(env=KEYS))

    (request,) = model.requests()
    bound = request.body["response_format"]["json_schema"]["schema"]["properties"]["dimensions"]
    assert (bound["required"], bound["additionalProperties"]) == (["clarity", "depth"], False)
    assert "an object with one key for each of: clarity, depth. Each holds" in request.text
    assert (trial["score"], judgement["dimensions"][1]["reasons"]) == (0.5, ["Shallow."])


@pytest.mark.parametrize("backend", ["anthropic", "openai"])
@pytest.mark.parametrize(
    ("stop", "cause", "said"),
    [("length", "cut-off", "after 25 tokens. Lower"), ("refusal", "refusal", "Not this")],
)
def test_a_reply_that_stops_early_is_named_and_paid_for_once(
    repo, serve, backend, stop, cause, said
):
    script = [{"times": 1, "replies": [{"text": "Not this", "stop": stop}]}, GOOD]
    model = serve(backend, script, attempts=2, budget={"usd": 1})

    first, second = repo.run("--jobs", 1, env=KEYS).trials

    (judgement,) = first["judgements"]
    assert (judgement["cause"], len(model.requests()), second["score"]) == (cause, 2, 0.7)
    assert said in judgement["error"] and judgement["usage"]["cost_usd"] > 0


@pytest.mark.parametrize(
    ("backend", "base", "path"),
    [
        ("anthropic", "/a/", "/a/v1/messages"),
        ("openai", "/openai/v1", "/openai/v1/chat/completions"),
    ],
)
def test_the_query_of_a_base_url_is_kept(repo, backend, base, path):
    with ScriptedModel(None, [GOOD]) as model:
        url = f"{model.url}{base}?api-version=preview"
        judge = {"agent": backend, "model": "judge-1", "base_url": url, "rubric": CLARITY}
        repo.commit(project(judge))
        repo.run("--yes", env=KEYS)
        assert [each.path for each in model.requests()] == [f"{path}?api-version=preview"]


def test_a_federated_token_is_sent_as_a_bearer(repo, serve):
    model = serve("anthropic", [GOOD], budget={"usd": 1})
    trial, _ = only(repo.run(env={"ANTHROPIC_AUTH_TOKEN": "sk-ant-oat01-made-up"}))
    headers = model.requests()[0].headers
    assert (trial["score"], headers["authorization"]) == (0.7, "Bearer sk-ant-oat01-made-up")
    assert (headers["anthropic-beta"], "x-api-key" in headers) == ("oauth-2025-04-20", False)
