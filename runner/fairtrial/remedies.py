"""What to do about a problem, where the answer depends on how fairtrial was started.

A fix that reads the same everywhere is a plain sentence at the place that raises it.
"""

from dataclasses import dataclass
from enum import Enum
from typing import Literal

Front = Literal["cli", "action", "python"]
"""The command line, the GitHub Action or the Python API."""


@dataclass(frozen=True)
class _Terms:
    """How one front names the things that its user can do."""

    again: str
    judge_again: str
    jobs: str
    consent: str
    out: str
    history: str
    config: str
    log_in: str
    more_disk: str
    blame: str


_TERMS: dict[Front, _Terms] = {
    "cli": _Terms(
        again="rerun or use `--resume`",
        judge_again="run `fairtrial judge`",
        jobs="`--jobs`",
        consent="pass `--yes`",
        out="`--out`",
        config="--config",
        history="give `--history` a folder that you may write to",
        log_in="with `docker login`",
        more_disk="Free some with `docker system prune`, or run fewer `--tasks` at a time",
        blame="run `fairtrial blame DIR` on the output folder",
    ),
    "action": _Terms(
        again="rerun the job",
        judge_again="rerun the job",
        jobs="the input `jobs`",
        consent="set the input `uncapped-spend: true`",
        out="`FAIRTRIAL_RESULTS`",
        config="the input `config`",
        history="name a `data-branch`",
        log_in="with `docker login` in an earlier step, using no credential helper",
        more_disk="Spread the tasks over runners with the input `shards`, or use a larger runner",
        blame="rerun the job, or run `fairtrial blame DIR` on its artifact",
    ),
    "python": _Terms(
        again="call `run` again with `resume=True`",
        judge_again="call `run` again with `resume=True`",
        jobs="`jobs`",
        consent="pass `yes=True`",
        out="`out`",
        config="`config`",
        history="give `history` a folder that you may write to",
        log_in="with `docker login`",
        more_disk="Free some with `docker system prune`, or run fewer `tasks` at a time",
        blame="run `fairtrial blame DIR` on the output folder",
    ),
}


class Remedy(Enum):
    """Records store a remedy's name, so keep the names. The sentences can change."""

    NEW_CREDENTIAL = "Create a new token or key, update the secret, then {again}."
    WAIT_FOR_QUOTA = "Wait until the quota resets or raise it, then {again}."
    FEWER_JOBS = "Lower {jobs}, then {again}."
    CHECK_PROVIDER = "Check the provider's status and `base_url`, then {again}."
    CHECK_NETWORK = "Check the runner's network, then {again}."
    CHECK_PROXY = "Correct HTTPS_PROXY, NO_PROXY or SSL_CERT_FILE for the runner, then {again}."
    MORE_MEMORY = "Raise `limits.memory`, or lower {jobs}."
    CHECK_ENGINE = "Check the Docker engine and its free disk space, then {again}."
    FREE_SPACE = "Free some space or check the folder's permissions, then {again}."
    FREE_TEMPORARY_SPACE = "Check the free space of the temporary folder (TMPDIR), then {again}."
    MORE_DISK = "{more_disk}, then {again}."
    LOG_IN_TO_REGISTRY = "Log in to the registry {log_in}, then {again}."
    WAIT = "Wait a little, then {again}."
    CONTINUE = "To go on, {again}."
    CONTINUE_BLAME = "To go on, {blame}."
    REPAIR_THE_AGENT = "Mend the agent or its tasks, or add a task that it passes, then {again}."
    STOP_THE_CRASHES = "Mend what made it crash, or `quarantine` those tasks, then {again}."
    SUPPLY_THE_FIGURE = (
        "A cost needs the model in `prices`, and a score needs a judge that works. Then {again}."
    )
    RAISE_BUDGET = "To go on, raise it in the base's config, then {again}."
    JUDGE_AGAIN = "Once that is mended, {judge_again}."
    SET_A_BUDGET = "Add `budget: {{usd: 20}}` to the config, or {consent}."
    USABLE_HISTORY = "To keep a history, {history}."
    NAME_A_CONFIG = (
        "Write one with `fairtrial init`, or name one with {config}. The known formats are "
        "fairtrial.yml, a NASDE project (nasde.toml) and Harbor task folders (task.toml)."
    )
    OTHER_FOLDER = "Name an empty or new folder with {out}."
    WAIT_OR_OTHER_FOLDER = "Wait for it, or name another folder with {out}."

    def worded(self, front: Front = "cli") -> str:
        """Return the sentence that works for the user of this front."""
        return self.value.format_map(vars(_TERMS[front]))


def worded(fix: str | Remedy, front: Front) -> str:
    """Return a fix as a sentence for one front."""
    return fix.worded(front) if isinstance(fix, Remedy) else fix


@dataclass(frozen=True)
class Notice:
    """Something that the user should know, and what to do about it."""

    text: str
    fix: str | Remedy = ""

    def worded(self, front: Front) -> str:
        """Return the notice and its fix as sentences for one front."""
        return f"{self.text} {worded(self.fix, front)}".strip()
