"""The Action in a repository of skills with evals."""

from tests.evals.library import case, evals, library, manifest, skill


def test_the_input_skill_gain_reports_on_every_skill(project, job, github):
    project.start(library("csv", "pdf"))

    done = job(project.push({"README.md": "Words."}), skill_gain="true")

    assert (done.status, done.outputs["verdict"]) == (0, "measured")
    assert github.comment.count("| +100 points | 1 of 1 eval |") == 2


def test_with_no_config_and_so_no_budget_the_error_says_to_run_init(project, job, github):
    project.start(skill("pdf"))
    project.origin.commit({"fairtrial.yml": None})

    done = job(project.push({"skills/pdf/SKILL.md": manifest("pdf", "gamma")}))

    assert done.status == 2
    assert "fairtrial init" in github.comment


def test_a_new_eval_alone_is_checked_for_free(project, job, github):
    project.start(library("csv", "pdf"))
    more = evals("pdf", case("pdf"), case("pdf", 2))

    done = job(project.push({"skills/pdf/evals/evals.json": more}))

    assert (done.status, done.outputs["cost-usd"]) == (0, "0")
    assert "No fault found in 1 edited task" in github.comment
