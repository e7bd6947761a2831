"""Scores saved trials against a rubric."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from fairtrial.agents.prices import Price
from fairtrial.config.suite import JudgeSetup
from fairtrial.errors import ConfigError, CredentialError, FairtrialError
from fairtrial.files import fingerprint
from fairtrial.guards.redaction import SECRETS
from fairtrial.guards.text import one_line
from fairtrial.judge.api import ApiBackend
from fairtrial.judge.backends import CLIS, IN_A_SANDBOX, STRICT, AgentBackend, Backend, RunInSandbox
from fairtrial.judge.dialects import DIALECTS
from fairtrial.judge.evidence import gather
from fairtrial.judge.prompt import Prompt, prompt_fingerprint
from fairtrial.judge.questions import Answers, Question, QuestionPrompt, answers_in, as_rubric
from fairtrial.judge.rubrics import Rubric, judge_rubric, task_rubric
from fairtrial.judge.session import TRIES, JudgeSession
from fairtrial.records.base import Billing
from fairtrial.records.failure import REMEDIES, Cause, Failure
from fairtrial.records.folder import CONFIG, JUDGE, read_record
from fairtrial.records.judgement import DimensionScore, Guidance, Judgement
from fairtrial.records.trial import Trial, TrialConfig
from fairtrial.records.usage import Usage
from fairtrial.remedies import Remedy

_ADVICE: Mapping[Cause, str] = {
    "credential": "Renew the judge's credential.",
    "quota": "Wait for the judge's quota or raise it.",
    "unknown-model": "Check the judge's `model` and `base_url`.",
    "wrong-model": "Give the judge the full name of a model that its provider serves.",
    "timeout": "Raise `judge.timeout`.",
    "outdated-cli": "Set `judge.version` to a newer release of the CLI.",
    "network": "Correct HTTPS_PROXY, NO_PROXY or SSL_CERT_FILE for the runner.",
    "cut-off": REMEDIES["cut-off"],
    "refusal": REMEDIES["refusal"],
}
"""What reads the same on every front. How to judge again does not, and is a `Remedy`."""


class Judge:
    """Thread-safe. With `overrule`, its rubric also replaces the tasks' own dimensions."""

    def __init__(
        self,
        setup: JudgeSetup,
        environ: Mapping[str, str],
        prices: Mapping[str, Price],
        overrule: bool = False,
    ) -> None:
        self._setup = setup
        self._overrule = overrule
        self._rubric = judge_rubric(setup)
        self._backend = _backend(setup, environ, prices)
        self._fatal: Failure | None = None
        """Once the backend has refused in a way that will not pass, it is not asked again."""
        self.needs_room = setup.settings.agent in IN_A_SANDBOX
        self.billing: Billing = "none" if self.needs_room else "api"
        """For a judge in a sandbox, its login knows better."""
        self.fingerprint = self._fingerprint(self._rubric, Guidance())

    def judge(self, folder: Path, trial: Trial, room: RunInSandbox) -> Judgement:
        """Never raises: whatever goes wrong here, the trial keeps its reward."""
        settings = self._setup.settings
        judgement = Judgement(
            backend=settings.agent,
            model=settings.model,
            rubric=self._rubric.name,
            fingerprint=self.fingerprint,
        )
        try:
            self._fill_in(judgement, folder, trial, room)
        except CredentialError as error:
            self._fatal = Failure.of("credential", str(error))
            _explain(judgement, self._fatal)
        except Exception as error:
            judgement.error = _could_not_run(error)
        if judgement.score is not None:
            judgement.error = judgement.cause = judgement.failure = None
        return judgement

    def answer(
        self, folder: Path, trial: Trial, room: RunInSandbox, asked: Sequence[Question], new: bool
    ) -> Answers:
        """Put all the questions in one call. Never raises.

        A failure over `new` ones, which a pull request wrote, does not stop the judge for others.
        """
        if self._fatal:
            return Answers(error=_failed(self._fatal))
        try:
            config, backend = trial_config(folder), self._setup.settings.agent
            evidence, rubric = gather(folder, trial, config), as_rubric(asked)
            prompt = QuestionPrompt(
                rubric, config.guidance, evidence, trial, backend in CLIS, backend in STRICT
            )
            session = JudgeSession(self._backend, room, prompt, folder / JUDGE)
            session.run(1)
        except Exception as error:
            return Answers(error=_could_not_run(error))
        usage = Usage.total(trace.usage for trace in session.traces)
        if session.marks:
            return Answers(answers_in(session.marks[0]), usage)
        if session.failure and session.failure.fatal and not new:
            self._fatal = session.failure
        why = _failed(session.failure) if session.failure else _unreadable(session)
        return Answers(usage=usage, error=why)

    def _fill_in(
        self, judgement: Judgement, folder: Path, trial: Trial, room: RunInSandbox
    ) -> None:
        config = trial_config(folder)
        own = None if self._overrule else task_rubric(config.guidance)
        rubric = (own or self._rubric).for_iterations(trial.iterations)
        judgement.rubric = rubric.name
        judgement.fingerprint = self._fingerprint(rubric, config.guidance)
        judgement.nasde_fingerprint = config.guidance.nasde_fingerprint if own else None
        judgement.cap = _cap(config)
        if not rubric.weight:
            raise ConfigError("No dimension with a weight applies to this trial.", "Add one.")
        if self._fatal:
            _explain(judgement, self._fatal)
            return
        evidence = gather(folder, trial, config)
        judgement.left_out = evidence.left_out
        backend = self._setup.settings.agent
        prompt = Prompt(
            rubric, config.guidance, evidence, trial, backend in CLIS, backend in STRICT
        )
        session = JudgeSession(self._backend, room, prompt, folder / JUDGE)
        try:
            session.run(self._setup.repeats)
        finally:
            _tally(judgement, session, rubric)
        if session.failure:
            self._fatal = session.failure if session.failure.fatal else self._fatal
            _explain(judgement, session.failure)
        elif not session.marks:
            judgement.error = _unreadable(session)

    def _fingerprint(self, rubric: Rubric, guidance: Guidance) -> str:
        settings = self._setup.settings
        manner = settings.command, self._setup.scripts, settings.effort, settings.system_prompt
        return fingerprint(prompt_fingerprint(rubric, guidance), *manner)


def trial_config(folder: Path) -> TrialConfig:
    """Return what a saved trial was given. An imported one may not say."""
    saved = folder / CONFIG
    return read_record(TrialConfig, saved) if saved.exists() else TrialConfig()


def _backend(setup: JudgeSetup, environ: Mapping[str, str], prices: Mapping[str, Price]) -> Backend:
    name = setup.settings.agent
    if name in DIALECTS:
        return ApiBackend(setup, environ, prices)
    if name in IN_A_SANDBOX:
        return AgentBackend(setup.settings)
    known = ", ".join([*IN_A_SANDBOX, *DIALECTS])
    raise ConfigError(f"{name!r} cannot be a judge.", f"Set `judge.agent` to one of: {known}.")


def _cap(config: TrialConfig) -> float | None:
    cap = (config.precheck or {}).get("normalized_score_cap")
    if isinstance(cap, bool) or not isinstance(cap, int | float):
        return None
    return min(max(cap, 0), 1)


def _tally(judgement: Judgement, session: JudgeSession, rubric: Rubric) -> None:
    judgement.usage = Usage.total(trace.usage for trace in session.traces)
    answered_by = (trace.model for trace in session.traces if trace.model and not trace.failure)
    judgement.answered_by = next(answered_by, None)
    judgement.model = judgement.model or judgement.answered_by
    if not session.marks:
        return
    cap = 1 if judgement.cap is None else judgement.cap
    judgement.scores = [min(rubric.score(marks.scores), cap) for marks in session.marks]
    judgement.score = round(sum(judgement.scores) / len(judgement.scores), 6)
    judgement.summary = next((marks.summary for marks in session.marks if marks.summary), "")
    judgement.dimensions = [
        DimensionScore(
            name=each.name,
            max=each.max,
            weight=each.weight,
            scores=[marks.scores[each.name] for marks in session.marks],
            reasons=[marks.reasons[each.name] for marks in session.marks],
        )
        for each in rubric.dimensions
    ]


def _failed(failure: Failure) -> str:
    detail = one_line(SECRETS.text(failure.detail)).rstrip(".")
    return f"The judge failed ({failure.cause}): {detail}."


def _could_not_run(error: Exception) -> str:
    detail = str(error) if isinstance(error, FairtrialError) else repr(error)
    return one_line(SECRETS.text(f"The judge could not run: {detail}"), 600)


def _unreadable(session: JudgeSession) -> str:
    return (
        f"The judge's reply was unreadable in {TRIES} tries: {session.problem}. "
        f"The replies are in the trial's {JUDGE} folder."
    )


def _explain(judgement: Judgement, failure: Failure) -> None:
    """Record why there is no score, with a remedy that each front words for itself."""
    cause = judgement.cause = failure.cause
    judgement.error = _failed(failure)
    if cause == "throttling":
        judgement.failure = Failure.of(cause, "", Remedy.FEWER_JOBS)
    else:
        judgement.error += " " + _ADVICE.get(cause, "Check the judge's settings and its provider.")
        judgement.failure = Failure.of(cause, "", Remedy.JUDGE_AGAIN)
