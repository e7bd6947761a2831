"""The variants of each arm, selected, prepared and looked over before anything is spent."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from fairtrial.agents import registry
from fairtrial.agents.base import Settings
from fairtrial.agents.skills import survey_skills
from fairtrial.config import variants
from fairtrial.config.hidden import Hidden
from fairtrial.config.overlay import overlay
from fairtrial.config.selection import chosen, expanded, prepared
from fairtrial.config.setup.comparing import Comparison, replacements, require_submodules
from fairtrial.config.setup.gathering import Setting
from fairtrial.config.setup.places import is_published
from fairtrial.config.setup.published import Library, published_places
from fairtrial.config.source import Source
from fairtrial.config.suite import Task, Variant
from fairtrial.config.under_test import Collector
from fairtrial.errors import ConfigError
from fairtrial.files import fingerprint
from fairtrial.records.base import Arm
from fairtrial.records.run import Selection

_BUILT_IN = ("oracle", "nop")


@dataclass
class Arms:
    head: Source
    base: Source | None
    hidden: Hidden
    tasks: Sequence[Task]
    task_names: Collection[str]
    """Of all tasks, selected or not."""
    folders: Collection[str | None]

    def variants(self, selection: Selection, everything: bool) -> dict[Arm, dict[str, Variant]]:
        """Return each arm's variants. One that was renamed has the head's name in both."""
        names = self._wanted(selection.variants, everything)
        head = {name: self._variant(name, self.head, selection) for name in names}
        arms: dict[Arm, dict[str, Variant]] = {"head": head}
        if self.base:
            arms = self._compared(self.base, head, selection)
        self._check_submodules(arms)
        self._note_idle_patterns(arms)
        arms = {
            arm: self._narrowed(expanded(each, selection), selection.variants)
            for arm, each in arms.items()
        }
        return {
            arm: {name: self._with_skills(variant, arm) for name, variant in each.items()}
            for arm, each in arms.items()
        }

    def _wanted(self, wanted: Sequence[str], everything: bool) -> list[str]:
        names, project = _names(self.head), self.head.nasde
        if wanted:
            names += [name for name in _BUILT_IN if name in wanted and name not in names]
            stems = [each if each in names else each.partition("@")[0] for each in wanted]
            return chosen(stems, names, "variant")
        if project and not (everything or self.base or self.head.config.variants):
            return chosen([project.default_variant or "*"], names, "variant")
        return names

    def _variant(self, name: str, source: Source, selection: Selection) -> Variant:
        if name in source.config.variants:
            variant = self._built(name, source)
        elif source.nasde and name in source.nasde.variants:
            variant = source.nasde.variants[name]
        elif source.nasde and name in source.nasde.broken_variants:
            raise source.nasde.broken_variants[name]
        else:
            variant = Variant(name, Settings(agent=name), fingerprint(name))
        if not selection.models:
            with source.at("variants", name, "model"):
                prepared(variant)
        if variant.tasks is None:
            return variant
        with source.at("variants", name, "tasks"):
            return replace(variant, tasks=tuple(chosen(variant.tasks, self.task_names, "task")))

    def _built(self, name: str, source: Source) -> Variant:
        is_base = source is self.base
        other = self.head if is_base else self.base
        setting = Setting(other.tree if other else None, is_base, self._withheld)
        return variants.variant(name, source, self.hidden, self.folders, setting)

    @cached_property
    def _withheld(self) -> frozenset[str]:
        """Return the places of every variant's skills and plugins, selected or not."""
        sources = [source for source in (self.base, self.head) if source]
        found: set[str] = set()
        for source in sources:
            entries = source.config.variants.values()
            skills = list(dict.fromkeys(each for entry in entries for each in entry.skills))
            plugins = list(dict.fromkeys(each for entry in entries for each in entry.plugins))
            library = Library(Collector(replace(source, notices=[]), self.hidden), self.folders)
            places = published_places(library, skills, plugins)
            if self.base and source is self.head:
                # Or a pull request could take a task's files away by calling them a skill.
                tree = self.base.tree
                places = {
                    each for each in places if is_published(tree, each) or not tree.holds(each)
                }
            found |= places
        return frozenset(found)

    def _compared(
        self, source: Source, heads: dict[str, Variant], selection: Selection
    ) -> dict[Arm, dict[str, Variant]]:
        comparison = Comparison(source, self.head, self._built)
        bases, settled = {}, dict(heads)
        for name, old_name in self.names_on_base(source, heads, selection).items():
            try:
                bases[name] = replace(self._variant(old_name, source, selection), name=name)
            except ConfigError as error:
                self.head.notices.append(f"{name} counts as new: on the base, {error.cause}")
                continue
            after = comparison.settle(old_name, bases[name], heads[name])
            settled[name] = replace(after, tasks=heads[name].tasks)
        # A pull request cannot open the network to a host of its own choosing.
        known = tuple(host for each in bases.values() for host in each.settings.allowed_hosts)
        for name, head in settled.items():
            hosts = bases[name].settings.allowed_hosts if name in bases else known
            settled[name] = replace(head, settings=replace(head.settings, allowed_hosts=hosts))
        return {"base": bases, "head": settled}

    def names_on_base(
        self, base: Source, heads: Collection[str], selection: Selection
    ) -> dict[str, str]:
        """Map the head's names to the base's. A variant that is new in the head has none."""
        before, after = _names(base), _names(self.head)
        removed = [name for name in before if name not in after]
        added = [name for name in after if name not in before]
        renamed = {}
        if removed and added:
            renamed = replacements(
                self._loadable(added, self.head, selection),
                self._loadable(removed, base, selection),
            )
        self.head.notices += [
            f"The variant {new} takes the place of {old}, so it is compared with that."
            for new, old in renamed.items()
        ]
        self.head.notices += [
            f"The variant {name} was removed, so it is not compared."
            for name in removed
            if name not in renamed.values()
        ]
        return {
            name: renamed.get(name, name) for name in heads if name in renamed or name not in added
        }

    def _loadable(
        self, names: list[str], source: Source, selection: Selection
    ) -> dict[str, Variant]:
        found = {}
        for name in names:
            with suppress(ConfigError):
                found[name] = self._variant(name, source, selection)
        return found

    def _check_submodules(self, arms: Mapping[Arm, Mapping[str, Variant]]) -> None:
        for name, head in arms["head"].items():
            if self.base and name in arms["base"]:
                base = arms["base"][name]
                require_submodules(base, self.base.tree, (head, self.head.tree))
                require_submodules(head, self.head.tree, (base, self.base.tree))
            else:
                require_submodules(head, self.head.tree, None)
            self.head.notices += [
                f"The submodule {path} is not checked out, so {name} runs without its files."
                for path in head.layout.absent
            ]

    def _note_idle_patterns(self, arms: Mapping[Arm, Mapping[str, Variant]]) -> None:
        """A misspelt entry of `files` would make every pull request look unaffected."""
        for name, variant in arms["head"].items():
            found = [path for arm in arms.values() if name in arm for path in arm[name].files]
            layouts = [(variant.layout, "files")]
            layouts += [(each, "extra_files") for each in variant.layout.also]
            self.head.notices += [
                f"{pattern.text}, in the `{key}` of {name}, matches no file."
                for layout, key in layouts
                for pattern in layout.patterns
                if layout.named and not pattern.among(found)
            ]

    @staticmethod
    def _narrowed(found: dict[str, Variant], wanted: Sequence[str]) -> dict[str, Variant]:
        """`claude@high` picks one of the variants that `claude` was expanded to."""
        stems = {each.partition("@")[0] for each in wanted if each in found and "@" in each}
        stems -= set(wanted)
        return {n: v for n, v in found.items() if n in wanted or n.partition("@")[0] not in stems}

    def _with_skills(self, variant: Variant, arm: Arm) -> Variant:
        """Add the skills that the CLI finds in the workspaces, and those that it cannot load."""
        agent, names = registry.find(variant.settings.agent), set(variant.skills)
        failures = list(variant.load_failures)
        problems = [
            f"The skill {each.name}: {each.detail}" for each in failures if each.kind == "skill"
        ]
        for task in {task.folder: task for task in self.tasks}.values():
            found = survey_skills(agent, overlay(variant, task).files, variant.settings)
            names.update(found.names)
            failures += found.failures
            problems += found.problems
        if arm == "head":
            self.head.notices += [f"{variant.name}: {problem}" for problem in problems]
        distinct = {(each.key, each.detail): each for each in failures}
        done = replace(variant, skills=tuple(sorted(names)), load_failures=tuple(distinct.values()))
        done.overlays.update(variant.overlays)
        return done


def _names(source: Source) -> list[str]:
    project = source.nasde
    theirs = sorted([*project.variants, *project.broken_variants]) if project else []
    return list(dict.fromkeys([*theirs, *source.config.variants]))
