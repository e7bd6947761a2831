"""`fairtrial github`: one Actions job, from its event to its comment."""

import os
import signal

import click

from fairtrial.cli.console import say
from fairtrial.cli.reporter import ConsoleReporter
from fairtrial.errors import FairtrialError, ServiceError
from fairtrial.github import notices
from fairtrial.github.event import read_event
from fairtrial.github.inputs import PREFIX, read_inputs, runner_environ, secret_inputs
from fairtrial.github.job import Job
from fairtrial.github.logins import LOGINS, with_registry_logins
from fairtrial.github.publish import Publisher
from fairtrial.github.workflow import Workflow
from fairtrial.records.run import Run
from fairtrial.report.terminal import summary


@click.command("github")
@click.option("--finish", is_flag=True, help="Settle the comment, after the job's other steps.")
@click.option("--if-idle", is_flag=True, hidden=True, help="Fail unless there is nothing to run.")
def command(finish: bool, if_idle: bool = False) -> None:
    """Handle a GitHub Actions event. The Action calls this.

    Each input of the Action is read from a variable: `fail-on` from FAIRTRIAL_INPUT_FAIL_ON.
    """
    environ = dict(os.environ)
    for name in environ:
        if name.startswith(PREFIX) or name == LOGINS:
            del os.environ[name]  # So that no child process inherits a token.
    workflow = Workflow(environ)
    workflow.mask_secrets(secret_inputs(environ))
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    publisher = None
    try:
        inputs = read_inputs(environ)
        event = read_event(environ, inputs)
        publisher = Publisher(event, inputs, workflow, environ)
        if finish:
            return publisher.settle(
                environ.get("FAIRTRIAL_VERDICT"), environ.get("FAIRTRIAL_ARTIFACT_URL")
            )
        workflow.warn_of_spread_secrets()
        with _JobLog() as log, with_registry_logins(runner_environ(environ)) as readable:
            job = Job(event, inputs, publisher, workflow, readable, log, log.cancel)
            status = job.handle() if not if_idle or job.is_idle() else 1
    except (Exception, KeyboardInterrupt) as error:
        if not (finish or if_idle):
            _own_up(error, publisher, workflow)
        raise
    raise SystemExit(status)


class _JobLog(ConsoleReporter):
    def finished(self, run: Run) -> None:
        say(summary(run))


def _own_up(error: BaseException, publisher: Publisher | None, workflow: Workflow) -> None:
    """Put an error where a verdict would have been."""
    if isinstance(error, KeyboardInterrupt):
        error = ServiceError("The job was cancelled before it had a verdict.", "Rerun it.")
    if not isinstance(error, FairtrialError):
        error = FairtrialError(f"Internal error: {error!r}.", "Please report this bug.")
    error.front = "action"
    workflow.annotate("error", str(error))
    if publisher:
        publisher.notice("error", notices.failed(error), news=True)
    else:
        workflow.output(verdict="error")
        workflow.summarise(notices.failed(error))
