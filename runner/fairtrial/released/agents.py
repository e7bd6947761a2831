"""Released names of the agents, the judge and `init`."""

from typing import NamedTuple

from fairtrial.agents import registry
from fairtrial.agents.base import Agent, Settings
from fairtrial.agents.skills import survey_skills
from fairtrial.files import Files
from fairtrial.judge.session import JudgeSession


class Hearing(JudgeSession):
    hold = JudgeSession.run


def find_skills(agent: Agent, files: Files, settings: Settings) -> tuple[list[str], list[str]]:
    """Return the names of all its skills, and a sentence for each that would not be loaded."""
    survey = survey_skills(agent, files, settings)
    return survey.names, survey.problems


class Secret(NamedTuple):
    name: str
    api_key: str
    login: str
    file: str | None = None


SECRETS = {
    name: Secret(login.variable, key.variable, login.source, login.file)
    for name, agent in registry.CLIS.items()
    for login in agent.secrets
    for key in [each for each in agent.secrets if not each.subscription][:1]
    if login.subscription
}
