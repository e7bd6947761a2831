"""Blame and ablation in the Action."""

import base64
from pathlib import Path

from tests.blame.project import rules, says
from tests.github.project import config

FILE = "rules, 100%.md"


def suite():
    command = f"{says(2)} && echo 42 > answer; true".replace("CLAUDE.md", f"'{FILE}'")
    agent = {"agent": "command", "command": command, "files": ["*.md"]}
    return {"fairtrial.yml": config(variants={"ours": agent}), FILE: rules(4)}


def test_the_guilty_line_is_annotated_as_pushed_and_a_rerun_starts_no_trial(project, job, github):
    project.start(suite())
    pushed = rules(4, [1, 2, 3])
    project.push({FILE: pushed})
    project.origin.commit({FILE: "The base moves on.\n\n" + rules(4)})
    event = project.push({})
    content = base64.b64encode(pushed.encode()).decode()
    github.state(objects={event.head: {"tree": "t"}, "t": {FILE: "a" * 40}, "a" * 40: content})

    first, second = job(event), job(event)

    for done in (first, second):
        (annotation,) = done.commands("error file=")
        assert annotation.startswith("::error file=rules%2C 100%25.md,line=5,endLine=5,")
        assert "With these lines restored" in annotation
        assert Path(done.outputs["results"], "blame.patch").exists()
    assert "- Rule 2 is old.\n+ Rule 2 is new." in github.comment
    assert all(trial["reused"] for trial in second.report["search_trials"])


def test_a_dispatch_ablates_the_named_parts(project, job):
    project.start(suite())
    event = project.event("workflow_dispatch")

    done, again = job(event, ablate="Rule 2*"), job(event, ablate="Rule 2*")

    assert (done.status, done.outputs["verdict"]) == (0, "measured")
    assert [(each["line"], each["effect"]) for each in done.report["ablation"]] == [(5, "needed")]
    assert "1 needed" in done.summary
    assert (again.fresh_trials, again.report["ablation"]) == ([], done.report["ablation"])
