"""An eval's reward: the weighted share of its rules that were kept."""

from fairtrial.records.trial import Trial


def weigh(trial: Trial) -> None:
    """Set the reward of a trial whose rules have weights.

    It has none while the judge owes an answer. What the agent's trace cannot tell is left out.
    """
    if not trial.rule_weights:
        return
    weights = trial.rule_weights.items()
    answered = sum(weight for name, weight in weights if trial.rules.get(name) is not None)
    if not all(each.met for each in trial.expectations):
        trial.reward = 0.0
    elif not answered or any(trial.unknown_rules.get(name) == "judge" for name, _ in weights):
        trial.reward = None
    else:
        trial.reward = sum(weight for name, weight in weights if trial.rules.get(name)) / answered
