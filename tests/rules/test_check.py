"""What `fairtrial check` says of rules."""

from tests.support import suites

GUIDE = "# Tools\n\nUse uv, never pip.\n\n# Style\n\nWrite short functions.\n"
RULES = {
    "uv": {"source": "Use uv", "forbid": {"ran": "pip install"}},
    "verifies": {"require": {"skills": "verify"}},
    "ships": {"source": "Steps of ship", "require": {"changed": "NEWS"}},
}


def project(rules):
    skills = {
        f"skills/{name}/SKILL.md": f"---\nname: {name}\ndescription: A job.\n---\nSteps of {name}\n"
        for name in ("verify", "ship", "deploy")
    }
    bot = suites.agent("true", files="AGENTS.md", skills="skills")
    config = suites.config([suites.task(solution="touch done")], bot=bot, twin=bot, rules=rules)
    return {"fairtrial.yml": config, "AGENTS.md": GUIDE, **skills}


def test_it_lists_the_sections_and_skills_that_nothing_tests(repo):
    repo.commit(project(RULES))
    result = repo.fairtrial("check", "--attempts", 1)
    assert result.status == 0, result.output
    listed = result.stdout.partition("Nothing tests")[2].split("\n\n")[0].splitlines()[1:]
    assert listed == ["  AGENTS.md:5  Style", "  skills/deploy/SKILL.md  the skill deploy"]


def test_one_rule_does_not_hide_the_other_instructions_of_its_section(repo):
    guide = "# Tools\r\n- Use uv,\r\n  never pip.\r\n- Never push.\r\n\r\nAsk first.\r\n"
    repo.commit({**project(RULES), "AGENTS.md": guide})
    result = repo.fairtrial("check", "--attempts", 1)
    listed = [line for line in result.stdout.splitlines() if line.startswith("  AGENTS.md")]
    assert listed == ["  AGENTS.md:4  Never push.", "  AGENTS.md:6  Ask first."]


def test_it_refuses_a_rule_that_a_run_would_refuse(repo):
    repo.commit(project({"verifies": {"require": {"skills": "verfy"}}}))
    result = repo.fairtrial("check")
    assert result.status == 2 and "Did you mean `verify`?" in result.output
