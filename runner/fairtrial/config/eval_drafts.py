"""Gathers the evals and trigger prompts of one config, each once and under a name of its own."""

from dataclasses import dataclass, field

from fairtrial.config.eval_tasks import EvalTask, eval_tasks, trigger_tasks
from fairtrial.config.evals import is_eval_file
from fairtrial.config.hidden import Hidden
from fairtrial.config.setup.places import is_pattern, is_within
from fairtrial.config.source import Source
from fairtrial.formats.evals.case import CaseError, unique
from fairtrial.formats.evals.finding import passed_over, places_matching
from fairtrial.guards.text import first_few
from fairtrial.repo.trees import join


@dataclass
class EvalDrafts:
    source: Source
    hidden: Hidden
    _places: dict[str, None] = field(default_factory=dict)
    _lookalikes: dict[str, None] = field(default_factory=dict)

    def take(self, pattern: str) -> bool:
        """Take the evals that an entry of `tasks` names. Return whether it is meant for evals."""
        source = self.source
        found = places_matching(source.tree, join(source.folder, pattern))
        self._places |= dict.fromkeys(found)
        self._lookalikes |= dict.fromkeys(passed_over(source.tree, join(source.folder, pattern)))
        is_for_evals = is_eval_file(pattern) or pattern.rstrip("/").endswith("/evals")
        if found or not (is_for_evals and is_pattern(pattern)):
            return bool(found)
        # A pull request may add the first of them, or remove the last.
        if source.tree.glob(join(source.folder, f"{pattern}/**/task.*")):
            return False
        source.notices.append(f"{pattern} matches no evals{_at(source)}.")
        return True

    def drafts(self) -> dict[str, EvalTask | CaseError]:
        """Return all that were taken, and the prompts under `triggers`."""
        source, hidden = self.source, self.hidden
        self._name_what_is_passed_over()
        found: dict[str, EvalTask | CaseError] = {}
        from_files = (each for place in self._places for each in eval_tasks(place, source, hidden))
        for name, draft in (*trigger_tasks(source, hidden), *from_files):
            if isinstance(draft, CaseError):
                found[unique(name, found)] = draft
            elif not (draft.case.is_trigger and name in found):
                draft.name = unique(name, found)
                found[draft.name] = draft
        return found

    def _name_what_is_passed_over(self) -> None:
        places = set(self._places)
        left = [path for path in self._lookalikes if not is_within(path, places)]
        if files := [path for path in left if path.endswith(".json")]:
            self.source.notices.append(
                f"The cases in {first_few(files)} are not run: name each file in `tasks`."
            )
        if folders := [path for path in left if path not in files]:
            self.source.notices.append(
                f"The graders in {first_few(folders)} are not run: add a prompt.md beside them."
            )


def _at(source: Source) -> str:
    return f" at {source.tree.commit[:7]}" if source.tree.commit else ""
