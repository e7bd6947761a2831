"""Each real CLI runs the model that `init` names for it."""

import pytest

from fairtrial.agents.registry import CLIS
from tests.support import versions
from tests.support.model import ScriptedModel

KEYS = dict.fromkeys(["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY"], "made-up-key")


@pytest.mark.docker
@pytest.mark.parametrize("agent", versions.chosen() or ["codex"])  # The rest, on each new release.
def test_the_default_model_answers_and_is_priced(agent, repo, network):
    name = CLIS[agent].default_model
    with ScriptedModel(network, [{"replies": [{"text": "OK"}]}]) as model:
        variant = {"agent": agent, "model": name, "base_url": model.url}
        config = {"network": network.name, "tasks": [{"name": "t", "prompt": "Do it."}]}
        repo.commit({"fairtrial.yml": config | {"variants": {"v": variant}}})
        result = repo.fairtrial("doctor", "--yes", env=KEYS)
    assert f"ok       call of v: {name} answered" in result.stdout
