"""The doctor in a workflow, where it also tries what the job's token may do."""

from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

from fairtrial.config.load import Request
from fairtrial.engine.doctor import diagnose
from fairtrial.engine.reporter import Reporter
from fairtrial.errors import ConfigError, CredentialError, ServiceError
from fairtrial.github.api import Api, ApiError
from fairtrial.github.branch import DataBranch
from fairtrial.github.event import Event
from fairtrial.github.inputs import Inputs
from fairtrial.github.notices import PASSING_A_CREDENTIAL
from fairtrial.github.workflow import Workflow
from fairtrial.records.run import Selection
from fairtrial.records.symptom import Symptom, conclusion, exit_status, observed

_FILE = "doctor.txt"
_COMMENT = "`fairtrial doctor` is trying whether it may comment, and deletes this at once."


def run_doctor(
    event: Event, inputs: Inputs, workflow: Workflow, environ: Mapping[str, str], log: Reporter
) -> int:
    """Put the doctor's findings in the log and the job summary, and return the exit status."""
    if event.name != "workflow_dispatch" or event.pull:
        raise ConfigError(
            "The input `doctor` is only for a run that is started by hand, with no `pull-request`.",
            "Pass it from the inputs of `workflow_dispatch`.",
        )
    symptoms = []
    for symptom in _symptoms(event, inputs, environ):
        log.notice(symptom.line("action"))
        symptoms.append(symptom)
        if symptom.exit_status:
            workflow.annotate("error", symptom.line("action"))
    # No line starts with a backtick, so none can end the block.
    lines = "\n".join(symptom.line("action") for symptom in symptoms)
    workflow.summarise(f"## fairtrial doctor\n\n{conclusion(symptoms)}\n\n```text\n{lines}\n```")
    if any(symptom.exit_status == CredentialError.exit_status for symptom in symptoms):
        log.notice(PASSING_A_CREDENTIAL)
        workflow.summarise(PASSING_A_CREDENTIAL)
    workflow.output(verdict="error" if exit_status(symptoms) else "skipped")
    return exit_status(symptoms)


def _symptoms(event: Event, inputs: Inputs, environ: Mapping[str, str]) -> Iterator[Symptom]:
    selection = Selection(variants=inputs.variants, models=inputs.models, efforts=inputs.efforts)
    refusal = None if inputs.doctor == "calls" else "Set the input `doctor: calls` to try them."
    request = Request(config=Path(inputs.config), selection=selection)
    yield from diagnose(request, environ, lambda _: refusal)
    api = Api(event, inputs.github_token)
    yield observed("comment", partial(_try_comment, api, event, inputs))
    yield observed("data branch", partial(_try_branch, api, event, inputs))


def _try_comment(api: Api, event: Event, inputs: Inputs) -> Symptom:
    if inputs.comment == "never":
        return Symptom("comment", "The input `comment` is `never`.", "skipped")
    try:
        if not (number := _pull_to_try(api, event)):
            return Symptom("comment", "There is no pull request to try one on.", "skipped")
        path = f"issues/{number}/comments"
        posted = api.call("POST", path, {"body": _COMMENT}, repeatable=False)
        api.call("DELETE", f"issues/comments/{posted['id']}", repeatable=False)
    except ApiError as error:
        fix = "Give the job `pull-requests: write`." if error.forbidden else "Rerun later."
        raise ServiceError(error.cause, fix) from None
    author = (posted.get("user") or {}).get("login", "")
    if author.endswith("[bot]") and author != inputs.comment_author:
        raise ConfigError(
            f"The token comments as {author}, so no run would find its earlier comment.",
            f"Set the input `comment-author: {author}`.",
        )
    return Symptom("comment", f"Wrote one on pull request {number}, and deleted it.")


def _pull_to_try(api: Api, event: Event) -> int | None:
    """Return a recent pull request: if possible the user's own, since its author gets a mail."""
    pulls = [each for each in api.call("GET", "pulls?state=all") if not each.get("locked")]
    own = [each for each in pulls if (each.get("user") or {}).get("login") == event.actor]
    return next((int(each["number"]) for each in own or pulls), None)


def _try_branch(api: Api, event: Event, inputs: Inputs) -> Symptom:
    if inputs.data_branch == "none":
        return Symptom("data branch", "The input `data-branch` is `none`.", "skipped")
    branch = DataBranch(api, event, inputs.data_branch)
    branch.commit(lambda _: {_FILE: event.run_url.encode()}, "Try the permission to write")
    branch.remove([_FILE], "Remove the trial file")
    return Symptom("data branch", f"Wrote a file to {inputs.data_branch}, and removed it.")
