"""Counts the cases of real eval files that load as tasks.

    python -m benchmarks.eval_corpus [--why] CLONE...

Each CLONE is a public repository's clone, which may be bare. Its HEAD is read, and nothing is run.
"""

import argparse
import posixpath
import re
from collections import Counter
from pathlib import Path

from fairtrial.config.eval_tasks import eval_tasks
from fairtrial.config.evals import CASE_FILES, is_eval_file
from fairtrial.config.hidden import Hidden
from fairtrial.config.schema import ConfigFile
from fairtrial.config.source import Source
from fairtrial.formats.evals.case import CaseError
from fairtrial.formats.evals.finding import patterns_in, places_matching
from fairtrial.repo.git import Git
from fairtrial.repo.trees import Tree


def places(tree):
    """Yield every evals.json, wherever it lies, and the other evals that `init` would find."""
    for path in tree.listing:
        if posixpath.basename(path) == "evals.json":
            yield "evals.json", path
    for pattern in patterns_in(tree):
        for place in places_matching(tree, pattern):
            if any(tree.exists(f"{place}/{name}") for name in CASE_FILES):
                yield "plugin cases", place
            elif is_eval_file(place) and posixpath.basename(place) != "evals.json":
                yield "trigger sets", place


def count(clone, counts, why):
    git = Git.around(clone) if (clone / ".git").exists() else Git(clone)
    tree = Tree(clone, git, git.commit("HEAD"))
    source, hidden = Source(tree, "fairtrial.yml", ConfigFile(), {}), Hidden([])
    found = dict.fromkeys(places(tree))
    for kind in {kind for kind, _ in found}:
        counts[kind]["clones"] += 1
    for kind, place in found:
        counts[kind]["files"] += 1
        for _, task in eval_tasks(place, source, hidden):
            if not isinstance(task, CaseError):
                counts[kind]["loaded"] += bool(task.build(tree) and task.rules)
                continue
            is_whole_file = task.cause.startswith(f"{place}, line") and place.endswith(".json")
            # A file that is not JSON loses as many cases as it has prompts.
            lost = len(re.findall(r'"prompt"', tree.read(place).text)) if is_whole_file else 1
            counts[kind]["refused"] += lost
            if why:
                print(f"{clone}: {task.cause}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("clones", nargs="+", type=Path)
    parser.add_argument("--why", action="store_true", help="Print each refusal.")
    options = parser.parse_args()
    counts = {kind: Counter() for kind in ("evals.json", "trigger sets", "plugin cases")}
    for clone in options.clones:
        count(clone.resolve(), counts, options.why)
    for kind, each in counts.items():
        if cases := each["loaded"] + each["refused"]:
            share = f"{each['loaded']:,} of {cases:,} cases load ({each['loaded'] / cases:.1%})"
            print(f"{kind}: {share}, in {each['files']} files of {each['clones']} repositories")


if __name__ == "__main__":
    main()
