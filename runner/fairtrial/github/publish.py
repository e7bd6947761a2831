"""Puts a job's outcome where people look: the comment, the summary, annotations and outputs."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from fairtrial.errors import REGRESSION_EXIT, ServiceError
from fairtrial.github import notices
from fairtrial.github.api import Api, ApiError
from fairtrial.github.branch import DataBranch
from fairtrial.github.comment import Comment, Posted, State
from fairtrial.github.event import Event, label_names
from fairtrial.github.inputs import Inputs
from fairtrial.github.pruning import prune_ledgers
from fairtrial.github.pushed_lines import as_pushed
from fairtrial.github.workflow import SUMMARY_CHARACTERS, Workflow
from fairtrial.guards.redaction import SECRETS
from fairtrial.records.run import Run
from fairtrial.report.markdown import LIMIT, Links, headline, render, render_running
from fairtrial.report.sections import blame

_NEWS = ("regressed", "improved", "incomplete")
_MOST_ALERTS = 9
"""GitHub shows ten annotations of a kind, and one is the headline."""
_MOST_LINES = 4


@dataclass(frozen=True)
class Standing:
    """The pull request as it is now, which on a rerun can differ from the event."""

    accepted: bool = False
    moved_on: bool = False


class Publisher:
    """Whatever GitHub refuses is reported as a warning, and never changes the verdict."""

    def __init__(
        self, event: Event, inputs: Inputs, workflow: Workflow, environ: Mapping[str, str]
    ) -> None:
        self._event = event
        self._inputs = inputs
        self._workflow = workflow
        self._api = Api(event, inputs.github_token)
        self._links = Links(
            run=event.run_url,
            artifact=event.artifacts_url if inputs.upload_artifact else None,
            source=inputs.image or _source(event, environ),
            pushed=event.pull.head if event.pull else None,
            accept_label=inputs.accept_label if event.pull else None,
        )
        self._comment = None
        if event.pull and inputs.concludes and inputs.comment != "never":
            self._comment = Comment(self._api, event, event.pull, inputs)
        self._standing = Standing()
        self._warnings: list[str] = []
        self._branch: DataBranch | None = None

    def open_branch(self) -> DataBranch | None:
        if self._inputs.data_branch != "none":
            self._branch = DataBranch(self._api, self._event, self._inputs.data_branch)
        return self._branch

    def standing(self) -> Standing:
        pull, wanted = self._event.pull, self._inputs.accept_label.lower()
        labels, moved_on = pull.labels if pull else (), False
        if self._event.pull_number:
            try:
                now = self._api.call("GET", f"pulls/{self._event.pull_number}")
                labels, moved_on = label_names(now), bool(pull and now["head"]["sha"] != pull.head)
            except ApiError:
                pass  # The event's own labels will do.
        self._standing = Standing(wanted in map(str.lower, labels), moved_on)
        return self._standing

    def running(self, run: Run) -> None:
        self._write(render_running(run, self._links), "running", news=False)

    def results(self, run: Run, out: Path, template: str | None) -> int:
        """Returns the step's exit status."""
        cost = run.spent_usd if any(not trial.reused for trial in run.paid_trials) else 0
        self._workflow.output(
            verdict=run.verdict,
            report=out / "report.md",
            cost_usd=None if cost is None else round(cost, 6),
        )
        status = self._status(run)
        self._annotate(run, status)
        links = self._with_charts(run, out, template)
        self._deliver(run, links, template)
        return status

    def notice(self, verdict: str, markdown: str, *, news: bool, comment: bool = True) -> None:
        """An outcome that is no run."""
        self._workflow.output(verdict=verdict)
        if comment:
            self._write(f"{markdown[:LIMIT]}\n\n{notices.footer(self._event)}", "done", news)
        self._summarise(markdown)

    def settle(self, verdict: str | None, artifact_url: str | None) -> None:
        """After the job's other steps: own up to a runner that was killed, and link the upload."""

        def revised(posted: Posted) -> str:
            text = posted.text
            if posted.running:
                text = f"{notices.unposted(verdict)}\n\n{notices.footer(self._event)}"
            return text.replace(self._event.artifacts_url, artifact_url or self._event.run_url)

        if self._comment:
            self._comment.revise(revised)

    def prune_ledgers(self, suite: str) -> None:
        """Remove old ledgers from the data branch. If that fails, a later job will."""
        if self._branch and self._inputs.concludes:
            with suppress(ServiceError):
                prune_ledgers(self._api, self._branch, suite, self._event.pull_number)

    def _status(self, run: Run) -> int:
        """No setting passes a run that left tasks unscored, and a shard has no verdict to fail."""
        fail_on = self._inputs.fail_on if self._inputs.concludes else "never"
        if fail_on == "never" and run.exit_status == REGRESSION_EXIT:
            return 0
        if fail_on == "inconclusive" and run.verdict == "inconclusive" and not run.accepted:
            return REGRESSION_EXIT
        return run.exit_status

    def _annotate(self, run: Run, status: int) -> None:
        if status or run.alerts or run.untested:
            self._workflow.annotate("error" if status else "warning", headline(run))
        guilty = run.blame[:_MOST_LINES] if (remark := blame.remark(run)) else []
        if (pull := self._event.pull) and (tested := run.head_commit):
            guilty = [as_pushed(each, tested, pull.head, self._api) for each in guilty]
        for lines in guilty:
            self._workflow.annotate_line("error" if status else "warning", remark, lines)
        for alert in run.alerts[: _MOST_ALERTS - len(guilty)]:
            self._workflow.annotate(
                "error" if status and not alert.advisory else "warning",
                f"{alert.task} with {alert.variant}, {alert.metric}: {alert.evidence}",
            )

    def _with_charts(self, run: Run, out: Path, template: str | None) -> Links:
        charts = {path.name: path for path in sorted(out.glob("charts/*.png"))}
        if not (charts and self._branch and self._inputs.concludes):
            return self._links
        # A trial rendering shows which of them are worth uploading.
        marks = {name: f"chart:{number}:" for number, name in enumerate(charts)}
        text = render(run, replace(self._links, charts=marks), template, SUMMARY_CHARACTERS)
        try:
            shown = self._branch.publish(charts[name] for name in charts if marks[name] in text)
        except ServiceError as error:
            run.notices.append(f"Charts are shown as text. {error}")
            self._workflow.annotate("warning", run.notices[-1])
            return self._links
        return replace(self._links, charts=shown)

    def _deliver(self, run: Run, links: Links, template: str | None) -> None:
        if self._standing.moved_on:
            run.notices.append("The pull request has moved on since the commit measured here.")
        if self._comment:
            self._write(
                render(run, links, template), "done", run.verdict in _NEWS or bool(run.untested)
            )
        self._summarise(render(run, links, template, SUMMARY_CHARACTERS))

    def _write(self, markdown: str, state: State, news: bool) -> None:
        if not self._comment:
            return
        create = self._inputs.comment == "always" or (news and not self._standing.moved_on)
        self._workflow.output(commenting="true")
        try:
            url = self._comment.write(SECRETS.text(markdown), state, create)
        except ApiError as error:
            if state == "done":
                fix = "Give the job `pull-requests: write`." if error.forbidden else "Rerun later."
                self._warnings.append(f"The comment cannot be written: {error.cause} {fix}")
        else:
            self._workflow.output(comment_url=url)

    def _summarise(self, markdown: str) -> None:
        self._workflow.summarise(markdown)
        for warning in self._warnings:
            self._workflow.annotate("warning", warning)
            self._workflow.summarise(f"> [!WARNING]\n> {notices.sentence(warning)}")


def _source(event: Event, environ: Mapping[str, str]) -> str | None:
    """Where a reader can build the same runner image from."""
    repository, ref = (environ.get(f"FAIRTRIAL_ACTION_{part}") for part in ("REPOSITORY", "REF"))
    if repository and ref:
        return f"{event.server_url}/{repository}.git#{ref}"
    action = Path(environ.get("FAIRTRIAL_ACTION_PATH") or "/")
    return f"./{action.relative_to(Path.cwd())}" if action.is_relative_to(Path.cwd()) else None
