"""Evals and trigger prompts as tasks."""

import shlex
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from functools import cached_property

from fairtrial.config.hidden import Hidden
from fairtrial.config.inline import DEFAULT_IMAGE, WORKDIR
from fairtrial.config.rule_schema import Expect, RuleEntry
from fairtrial.config.rules import make_rule
from fairtrial.config.session import Session
from fairtrial.config.setup.places import project_folder
from fairtrial.config.source import Source
from fairtrial.config.spelling import suggestion
from fairtrial.config.suite import Environment, Rule, Step, Task
from fairtrial.errors import ConfigError
from fairtrial.files import Bundle, File, fingerprint
from fairtrial.formats.evals.case import Case, CaseError, trigger_case
from fairtrial.formats.evals.finding import cases_at
from fairtrial.formats.evals.mock_server import VIOLATED
from fairtrial.formats.evals.owners import Owner, owners_in
from fairtrial.guards.text import one_line
from fairtrial.records.judgement import Guidance
from fairtrial.records.rules import TRIGGER
from fairtrial.repo.trees import Tree, join

TRIGGER_TURNS = 4
"""Agents often look around before they choose a skill."""
_SCAFFOLD = ".fairtrial-scaffold"
_WITH_GIT = f"""FROM {DEFAULT_IMAGE}
RUN command -v git || (apt-get update && apt-get install -y --no-install-recommends git)
"""


@dataclass
class EvalTask:
    name: str
    case: Case
    owner: Owner
    source: Source
    hidden: Hidden
    folder: str | None
    """The workspace's. None for one that holds only the case's files."""

    @cached_property
    def definition(self) -> str:
        case = self.case
        return fingerprint(
            case.prompt,
            [(each.name, each.keys, each.weight) for each in case.graders],
            [case.should_trigger, case.expected, case.scaffold, case.seconds, self.folder],
            [Bundle.of(files).digest for files in (case.files, case.scaffold_files)],
            asdict(case.session),
            self.source.config.evals.model_dump(exclude_defaults=True),
        )

    @cached_property
    def rules(self) -> list[Rule]:
        """One for each grader, and the skill's `trigger:NAME` if the case says when it is due."""
        rules = []
        for grader in self.case.graders:
            rule = make_rule(f"{self.name}:{grader.name}", RuleEntry.model_validate(grader.keys))
            summary = one_line(grader.summary) or rule.summary
            rules.append(replace(rule, summary=summary, weight=grader.weight))
        if self.case.should_trigger is not None and self.owner.names:
            side = "require" if self.case.should_trigger else "forbid"
            entry = RuleEntry.model_validate({side: {"skills": {"name": list(self.owner.names)}}})
            rule = make_rule(TRIGGER + self.owner.label, entry)
            summary = f"chooses `{self.owner.label}` for its prompts, and not for others"
            rules.append(replace(rule, summary=summary, skills=self.owner.names[:1]))
        return rules

    def build(self, default_tree: Tree, new: bool = False) -> Task:
        case, owner = self.case, self.owner
        environment, paths = self._environment(default_tree)
        session = case.session
        if case.is_trigger:
            session = Session(max_turns=TRIGGER_TURNS, stop_at=owner.names)
        contents = [each and each.digest for each in (environment.workspace, environment.context)]
        return Task(
            name=self.name,
            format="inline",
            environment=environment,
            steps=(Step(case.prompt, seconds=case.seconds or self.source.config.evals.timeout),),
            definition=self.definition,
            fingerprint=fingerprint(self.definition, contents, environment.image),
            folder=self.folder,
            paths=paths,
            expect=_guards(session),
            guidance=Guidance(ground_truth=case.expected, judged=False),
            skill=owner.names[0] if owner.names else owner.plugin,
            is_trigger=case.is_trigger,
            session=session,
            skill_names=owner.names,
            skill_folder=owner.folder if owner.names else owner.plugin_folder,
        )

    def _environment(self, tree: Tree) -> tuple[Environment, frozenset[str]]:
        """Return the environment, and the paths that its workspace starts with."""
        case, entry = self.case, self.source.config.evals
        plain = Environment(image=entry.image or DEFAULT_IMAGE, workdir=WORKDIR, setup=entry.setup)
        if case.scaffold:
            return _scaffolded(plain, case, case.scaffold), frozenset(case.files)
        own = Bundle.of(case.files)
        if self.folder is None:
            workspace = own if case.files else None
            return replace(plain, workspace=workspace, as_repository=False), frozenset(case.files)
        tree = tree if tree.exists(self.folder) else self.source.tree
        hidden = self.hidden.within(tree, self.folder)
        project = tree.bundle(self.folder, hidden)
        paths = tree.names(self.folder, hidden)
        if not case.files:
            return replace(plain, workspace=project), paths

        def both() -> Iterator[tuple[str, File]]:
            yield from (each for each in project if each[0] not in case.files)
            yield from own

        workspace = Bundle(fingerprint(project.digest, own.digest), both)
        return replace(plain, workspace=workspace), paths.union(case.files)


def _guards(session: Session) -> Expect | None:
    """A call that breaks a mock's `expect` makes the reward 0."""
    if not any(tool.expect for tools in session.mocks.values() for tool in tools.values()):
        return None
    return Expect.model_validate({"forbid": {"mcp_calls": VIOLATED}})


def _scaffolded(environment: Environment, case: Case, script: str) -> Environment:
    """The script runs in the empty workspace while the image is built, and is then removed."""
    files = {f"{_SCAFFOLD}/case/{path}": file for path, file in case.scaffold_files.items()}
    files |= {f"{_SCAFFOLD}/files/{path}": file for path, file in case.files.items()}
    lines = [
        f'aside=$(mktemp -d) && mv {_SCAFFOLD}/* "$aside" && rmdir {_SCAFFOLD}',
        f"(\n{environment.setup or ':'}\n)",
        f'bash "$aside"/case/{shlex.quote(script)}',
        'cp -R "$aside"/files/. .' if case.files else ":",
        'rm -rf "$aside"',
    ]
    environment = replace(
        environment, workspace=Bundle.of(files), setup=" && ".join(lines), as_repository=False
    )
    if environment.image == DEFAULT_IMAGE and "git " in case.scaffold_files[script].text:
        context = Bundle.of({environment.dockerfile: File(_WITH_GIT.encode())})
        return replace(environment, image=None, context=context)
    return environment


def eval_tasks(
    place: str, source: Source, hidden: Hidden
) -> Iterator[tuple[str, EvalTask | CaseError]]:
    """Yield the cases of an eval file or a case folder, each with its name."""
    found = cases_at(source.tree, place)
    if not found:
        source.notices.append(f"{place} holds no case.")
    for each in found:
        if isinstance(each.case, CaseError):
            yield each.name, each.case
            continue
        # A project's own skill is for work in that project. A published one is for anywhere.
        is_plugin_case = each.case.session.tools is not None
        folder = None if is_plugin_case else project_folder(join(each.owner.folder or "", "x"))
        yield each.name, EvalTask(each.name, each.case, each.owner, source, hidden, folder)


def trigger_tasks(source: Source, hidden: Hidden) -> Iterator[tuple[str, EvalTask]]:
    """Yield a task for each prompt under `triggers`. Its workspace is the repository."""
    for skill, entry in source.config.triggers.items():
        with source.at("triggers", skill):
            owner = _skill_named(source.tree, skill)
        for prompts, should in ((entry.should, True), (entry.should_not, False)):
            for case in (trigger_case(prompt, should) for prompt in prompts):
                name = f"{owner.label}.{case.name}"
                yield name, EvalTask(name, case, owner, source, hidden, "")


def _skill_named(tree: Tree, name: str) -> Owner:
    """Copies of one skill, such as those for several agents, count as one."""
    owners = owners_in(tree)
    found = owners.named(name)
    if not found:
        raise ConfigError(f"no skill is named {name}.", suggestion(name, owners.names))
    names = tuple(dict.fromkeys(each for owner in found for each in owner.names))
    return replace(found[0], label=name, names=names)
