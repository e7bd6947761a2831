"""From a request to a suite. Variants come from each arm, and everything else from the base."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from fairtrial.agents.prices import Price
from fairtrial.config import judging, shootout, without_config
from fairtrial.config.arms import Arms
from fairtrial.config.controls import with_controls
from fairtrial.config.edits import ignored_edits, template
from fairtrial.config.eval_suite import fitted
from fairtrial.config.hidden import Hidden
from fairtrial.config.locate import earlier_path, locate, missing
from fairtrial.config.rejudging import judge_setup
from fairtrial.config.rule_checks import (
    require_known_names,
    require_known_tasks,
    without_unanswerable,
)
from fairtrial.config.rules import has_new_rules, with_rules
from fairtrial.config.schema import ConfigFile
from fairtrial.config.selection import chosen
from fairtrial.config.source import CONFIG_NAMES, Source
from fairtrial.config.spelling import suggestion
from fairtrial.config.suite import JudgeSetup, Suite, Task, Variant
from fairtrial.config.tasks import Tasks, under_rules
from fairtrial.config.variables import require_set
from fairtrial.errors import ConfigError
from fairtrial.records.run import Budget, Selection
from fairtrial.records.verdict import Gate
from fairtrial.repo.forks import base_for
from fairtrial.repo.trees import Tree, join

__all__ = ["Request", "bare_suite", "judge_setup", "load"]

_ONLY_MEASURED = "With nothing to compare with, the head is only measured."
_NETWORKS = ("open", "model-only", "none")


@dataclass(frozen=True)
class Request:
    directory: Path = field(default_factory=Path.cwd)
    config: Path | None = None
    """Relative to `directory`. By default, the nearest at or above it."""
    base: str | None = None
    head: str | None = None
    """A commit in place of the working tree."""
    selection: Selection = field(default_factory=Selection)
    prompt: str | None = None
    """For a shoot-out, which reads a config only if `config` names one."""
    all_variants: bool = False
    tasks_from_head: bool = False
    """For checking tasks: the head's own definitions, and neither variants nor a judge."""
    need_secrets: bool = True
    """Whether a `${VAR}` that is needed and unset is an error."""
    leave_out: Sequence[Path] = ()
    """Folders that this run writes to."""
    stand_in: ConfigFile | None = None
    """With a `prompt`, the config of both arms, in place of any that they hold."""


def load(request: Request, environ: Mapping[str, str]) -> Suite:
    head, request = _head(request, environ)
    base_tree = _base_tree(head, request.base) if request.base else None
    base = _base(head, base_tree, request)
    head.allow = base.config.allow if base else None
    graders = [head] if request.tasks_from_head or not base else [base, head]
    hidden = Hidden(graders, _inside(head.tree, request.leave_out))
    head_tasks = Tasks(head, hidden)
    base_tasks = _base_tasks(base, head, hidden)
    base = base if base_tasks else None
    rules = base or head
    if not head_tasks.drafts:
        raise ConfigError(f"{head.path} has no tasks.", "Write some, or run `fairtrial mine`.")

    require_known_tasks(head_tasks.rulebook, head_tasks.drafts)
    tasks, broken = _tasks(base_tasks, head_tasks, request)
    head_commit = head.tree.commit or (head.tree.git and head.tree.git.commit("HEAD")) or None
    suite = replace(
        bare_suite(rules),
        config=head.path,
        attempts=request.selection.attempts or rules.config.attempts,
        tasks=tasks,
        broken=broken,
        base_commit=base_tree.commit if base_tree else None,
        head_commit=head_commit,
        dirty=_dirty(head.tree, head_commit, hidden),
        ignored_edits=ignored_edits(base_tasks, head_tasks) if base_tasks else (),
        edited_tasks=_edited(base_tasks, head_tasks) if base_tree else (),
        newly_broken=sorted(head_tasks.left_out - base_tasks.left_out) if base_tasks else (),
    )
    if not request.tasks_from_head:
        names = {**(base_tasks.drafts if base_tasks else {}), **head_tasks.drafts}
        folders = {task.folder for task in tasks} | _folders(base_tasks, head_tasks)
        arms = Arms(head, base, hidden, tasks, names, folders)
        variants = arms.variants(request.selection, request.all_variants)
        if not variants["head"]:
            raise ConfigError(
                f"{head.path} has no variants.", "Add one, such as `claude: {agent: claude}`."
            )
        suite = replace(
            suite, variants=variants, arms=arms, judge=_judge(rules, hidden, request.selection)
        )
        require_known_names(suite, head_tasks, partial(_everything, arms))
        suite = without_unanswerable(suite, head_tasks, no_judge=request.selection.no_judge)
        suite = with_controls(fitted(suite)) if request.selection.skill_gain else fitted(suite)
    if request.need_secrets:
        _require_variables(suite, request.tasks_from_head)
    sources = [source for source in (base, head) if source]
    return replace(
        suite,
        secrets=tuple(dict.fromkeys(each for source in sources for each in source.secrets)),
        notices=tuple(dict.fromkeys(each for source in sources for each in source.notices)),
    )


def _head(request: Request, environ: Mapping[str, str]) -> tuple[Source, Request]:
    """The head's config. For a shoot-out, also the request without what that config has used."""
    tree, path = locate(request.directory, request.config, request.head)
    if request.prompt is not None and request.stand_in:
        path = path or join(
            tree.path_of(request.directory / (request.config or "")), CONFIG_NAMES[0]
        )
        source = Source(tree, path, request.stand_in, environ)
        return shootout.on_config(source, request.prompt), request
    if request.prompt is not None and not request.config:
        folder = tree.path_of(request.directory)
        tree = tree if tree.git else Tree.empty(tree.root)
        source = shootout.standalone(tree, folder, request.prompt, request.selection, environ)
        return source, replace(
            request, selection=request.selection.model_copy(update={"models": []})
        )
    if path is None:
        from fairtrial.formats.harbor.dataset import dataset

        folder_given = request.directory / (request.config or "")
        found = dataset(tree, folder_given, request.selection, environ)
        is_top = not request.config or folder_given.resolve() == tree.root
        if found is None and is_top and without_config.has_evals(tree):
            found = without_config.of_evals(tree, request.selection, environ)
    else:
        found = Source.read(tree, path, environ)
    if found is None:
        raise missing(request.directory, request.config, request.head)
    return found if request.prompt is None else shootout.on_config(found, request.prompt), request


def _base_tree(head: Source, ref: str) -> Tree:
    """Return the commit to compare with. A workflow has already chosen the exact one."""
    if head.environ.get("GITHUB_ACTIONS") and head.tree.at(ref).commit == ref:
        return head.tree.at(ref)
    tree, notice = base_for(head.tree, ref)
    if notice:
        head.notices.append(notice)
    return tree


def _base(head: Source, tree: Tree | None, request: Request) -> Source | None:
    if tree is None:
        return None
    if head.document is None and request.prompt is not None:
        return replace(head, tree=tree, notices=[], secrets=[])
    try:
        if without_config.is_made_up(head):
            return without_config.on_base(tree, request.selection, head.environ)
        base = Source.read(tree, earlier_path(head.path, head.tree, tree), head.environ)
    except ConfigError as error:
        head.notices.append(f"On the base, {error.cause} {_ONLY_MEASURED}")
        return None
    if base is None:
        head.notices.append(f"The base has no {head.path}. {_ONLY_MEASURED}")
        return None
    if base.path != head.path:
        head.notices.append(f"{head.path} takes the place of {base.path}, whose rules apply here.")
    return base if request.prompt is None else shootout.on_config(base, request.prompt)


def _base_tasks(base: Source | None, head: Source, hidden: Hidden) -> Tasks | None:
    """A base that cannot be loaded must not block the pull request that repairs it."""
    if base is None:
        return None
    try:
        template(base)
        judging.configured(base, hidden)
        return Tasks(base, hidden)
    except ConfigError as error:
        head.notices.append(f"On the base, {error.cause} {_ONLY_MEASURED}")
        return None


def _tasks(
    base: Tasks | None, head: Tasks, request: Request
) -> tuple[list[Task], dict[str, ConfigError]]:
    selection, rules = request.selection, (base or head).source
    origins = {name: [head] for name in head.drafts}
    if base and not request.tasks_from_head:
        # The head's stands in for a task that the base cannot load.
        kept = [name for name, definition in base.definitions.items() if definition]
        origins = {name: [base, *origins.pop(name, [])] for name in kept} | origins
    tasks, broken = [], dict[str, ConfigError]()
    tree = head.source.tree if request.tasks_from_head else rules.tree
    # Harbor's registry writes a task as org/name.
    wanted = [each if each in origins else each.rpartition("/")[2] for each in selection.tasks]
    for name in chosen(wanted or ["*"], origins, "task"):
        for origin in origins[name]:
            new = base is not None and origin is head
            try:
                task = replace(origin.drafts[name].build(tree, new), new=new)
                tasks.append(under_rules(task, rules, selection.timeout, name in wanted))
                broken.pop(name, None)
                break
            except ConfigError as error:
                broken.setdefault(name, error)
    # A check of the head's tasks runs the head's rules too.
    book = base.rulebook if base and not request.tasks_from_head else None
    return with_rules(tasks, book, head.rulebook), broken


def _everything(arms: Arms) -> list[Variant]:
    """Return every variant that loads, selected or not."""
    head, base = (each and replace(each, notices=[]) for each in (arms.head, arms.base))
    assert head
    try:
        found = replace(arms, head=head, base=base).variants(Selection(), everything=True)
    except ConfigError:
        return []
    return [variant for variants in found.values() for variant in variants.values()]


def _edited(base: Tasks | None, head: Tasks) -> list[str]:
    before = base.definitions if base else {}
    return [
        name
        for name, now in head.definitions.items()
        if before.get(name, "") != now
        or (base and has_new_rules(name, base.rulebook, head.rulebook))
    ]


def _folders(*arms: Tasks | None) -> set[str | None]:
    return {folder for tasks in arms if tasks for folder in tasks.folders}


def bare_suite(rules: Source) -> Suite:
    """A config's settings, with no tasks, variants or judge."""
    config, project = rules.config, rules.nasde
    network = config.network.lower() if config.network.lower() in _NETWORKS else config.network
    variants = [*config.variants, *(project.variants if project else ())]
    if config.reference and config.reference.partition("@")[0] not in variants:
        with rules.at("reference"):
            name = config.reference
            raise ConfigError(f"no variant is named {name}.", suggestion(name, variants))
    prices = {model: Price(**entry.model_dump()) for model, entry in config.prices.items()}
    return Suite(
        name=rules.name,
        root=rules.tree.root,
        config=rules.path,
        tasks=(),
        variants={"head": {}},
        sandbox=config.sandbox,
        network=network,
        trust_compose=config.allow.compose_privileges,
        retries=config.retries,
        blame=config.blame,
        budget=Budget(**config.budget.model_dump()),
        gate=Gate(**config.gate.model_dump(exclude_unset=True)),
        prices={**(project.prices if project else {}), **prices},
        reference=config.reference,
        template=template(rules),
    )


def _judge(rules: Source, hidden: Hidden, selection: Selection) -> JudgeSetup | None:
    if selection.no_judge:
        return None
    setup = judging.configured(rules, hidden)
    if setup is None and selection.judge_model:
        setup = judging.default(judging.backend_for(selection.judge_model))
    with rules.at("judge", "model"):
        return setup and judging.prepared(setup, selection.judge_model)


def _require_variables(suite: Suite, tasks_only: bool) -> None:
    """What will not run needs nothing, so an unaffected pull request works without secrets."""
    before = suite.variants.get("base", {})
    new_tasks = any(task.new for task in suite.tasks)
    running = [
        variant
        for name, head in suite.variants["head"].items()
        if new_tasks or name not in before or before[name].fingerprint != head.fingerprint
        for variant in (head, before.get(name, head))
    ]
    for variant in running:
        require_set(variant.unset, f"The variant {variant.name}")
    if running and suite.judge:
        require_set(suite.judge.unset, "The judge")
    for task in suite.tasks if running or tasks_only else ():
        require_set(() if task.quarantined else task.unset, f"The task {task.name}")


def _inside(tree: Tree, folders: Sequence[Path]) -> list[str]:
    real = [folder.resolve() for folder in folders]
    return [each.relative_to(tree.root).as_posix() for each in real if tree.root in each.parents]


def _dirty(tree: Tree, commit: str | None, hidden: Hidden) -> bool:
    if tree.commit or not commit:
        return False
    results = tuple(path + "/" for path in hidden.results(tree))
    return any(not f"{path}/".startswith(results) for path in tree.changed_from(tree.at(commit)))
