"""Keeps the import paths of earlier releases working. Nothing in fairtrial imports them."""

import importlib
import sys
from collections.abc import Sequence
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType

MOVED = {
    "cli.keeping": "engine.checkpoint",
    "cli.outfolder": "engine.outfolder",
    "cli.pipeline": "engine.preparation",
    "cli.preflight": "engine.consent",
    "cli.preparation": "engine.preparation",
    "cli.saved": "engine.saved",
    "config.git": "repo.git",
    "config.harbor": "formats.harbor",
    "config.listings": "repo.listings",
    "config.nasde": "formats.nasde",
    "config.trees": "repo.trees",
    "exchange": "formats",
    "exchange.harbor_errors": "formats.harbor.errors",
    "exchange.harbor_job": "formats.harbor.job",
    "exchange.importer": "engine.importing",
    "exchange.nasde_export": "formats.nasde.export",
    "exchange.nasde_files": "formats.nasde.result_files",
    "exchange.nasde_results": "formats.nasde.results",
    "exchange.opik": "formats.opik.client",
    "exchange.opik_payload": "formats.opik.payload",
    "judge.expectations": "released.expectations",
    "judge.hearing": "judge.session",
    "onboarding.validity": "engine.validity",
    "onboarding.workbench": "engine.workbench",
    "trials.allowance": "engine.budget",
    "trials.batch": "engine.batch",
    "trials.git": "repo.scratch",
    "trials.joining": "engine.joining",
    "trials.plan": "engine.planning",
    "trials.worker": "engine.worker",
}
"""Released modules, with their present paths. A package takes its modules along."""

RENAMED = {
    "agents.claude": {
        "CAUSES": "agents.claude_reader:CAUSES",
        "CAPS": "agents.claude_reader:CAPS",
        "OWN_LIMITS": "agents.claude_reader:OWN_LIMITS",
    },
    "sandbox.gateway_program": {"TRUST": "sandbox.gateway_outbound:TRUST"},
    "agents.codex": {
        "DEAF": "agents.codex:IGNORE_WORKSPACE_CONFIG",
        "CALLS": "agents.codex_reader:CALLS",
    },
    "agents.events": {"clipped": "guards.text:both_ends"},
    "agents.gemini": {
        "NO_LOGIN": "agents.gemini_reader:NO_LOGIN",
        "STATUS_BY_EXIT": "agents.gemini_reader:STATUS_BY_EXIT",
    },
    "agents.logins": {"Way": "agents.logins:LoginMethod"},
    "agents.reader": {"provider_failure": "agents.provider_errors:provider_failure"},
    "agents.skills": {"find_skills": "released.agents:find_skills"},
    "agents.vendor": {"AGENT_OF_VENDOR": "agents.registry:AGENT_OF_VENDOR"},
    "cli.check": {"check_edited": "released.engine:check_edited"},
    "cli.judge": {"Work": "engine.rejudging:Work"},
    "cli.keeping": {"Keeper": "engine.checkpoint:Checkpointer"},
    "cli.pipeline": {"execute": "released.engine:execute"},
    "cli.preflight": {
        "describe": "released.engine:describe",
        "require_consent": "released.engine:require_consent",
        "require_consent_to_bill": "released.engine:require_consent_to_bill",
    },
    "cli.run_options": {"LOCAL_LEDGER": "engine.choices:LOCAL_LEDGER"},
    "config.json_schema": {
        "TABLES": "released.reference:TABLES",
        "table": "released.reference:table",
    },
    "judge.backends": {
        "Room": "judge.backends:RunInSandbox",
        "IN_A_ROOM": "judge.backends:IN_A_SANDBOX",
    },
    "judge.hearing": {"Hearing": "released.agents:Hearing"},
    "onboarding.starter": {
        "Secret": "released.agents:Secret",
        "SECRETS": "released.agents:SECRETS",
    },
    "report.charts.panel": {"Panel": "released.charts:Panel"},
    "report.charts.quality": {"Ticks": "released.charts:Ticks"},
    "sandbox.images": {"Facts": "sandbox.images:ImageInfo"},
    "sandbox.leftovers": {"Thing": "sandbox.leftovers:DockerResource"},
    "sandbox.networks": {"Cell": "sandbox.networks:InternalNetwork"},
    "trials.allowance": {"Allowance": "released.engine:Allowance"},
    "trials.attempt": {"Attempt": "trials.attempt:Try"},
    "trials.protection": {"listed": "released.text:listed"},
    "verdict.conclusion": {"MOST_ERRORS": "verdict.coverage:MOST_ERRORS"},
    "verdict.design": {"Order": "verdict.design:TrialRequest"},
    "verdict.findings": {
        "Figures": "released.metrics:Figures",
        "RELATIVE": "released.metrics:RELATIVE",
    },
    "verdict.metrics": {
        "LEAST_COST": "records.metrics:LEAST_AMOUNT",
        "ROUNDING": "records.metrics:ROUNDING",
        "figure": "released.metrics:figure",
        "judge_key": "records.table:judge_key",
        "least_change": "released.metrics:least_change",
        "merit": "released.metrics:merit",
        "past_figures": "released.metrics:past_figures",
    },
    "verdict.scheduler": {"conclude": "verdict.saved:conclude"},
}
"""By released module: the names that are now elsewhere, as `module:name`."""

_PREFIX = "fairtrial."
_PACKAGES = ("config.harbor", "config.nasde", "exchange")


def install() -> None:
    """Make Python look in the tables above when it imports a part of fairtrial."""
    sys.meta_path.insert(0, _Finder())


def _present_path(released: str) -> str | None:
    if released in MOVED:
        return MOVED[released]
    package, _, module = released.rpartition(".")
    if package in _PACKAGES:
        return f"{MOVED[package]}.{module}"
    return None


def _add_released_names(module: ModuleType, present: ModuleType | None) -> None:
    """Give a module the names that it once had, each imported only when it is asked for."""
    released = module.__name__.removeprefix(_PREFIX)

    def find(name: str) -> object:
        if target := RENAMED.get(released, {}).get(name):
            path, _, attribute = target.partition(":")
            return getattr(importlib.import_module(_PREFIX + path), attribute)
        # A package's modules are left to the import system, which comes back to the finder.
        if present and released not in _PACKAGES and not name.startswith("__"):
            return getattr(present, name)
        raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")

    vars(module)["__getattr__"] = find


class _MovedModule(Loader):
    def __init__(self, present_path: str) -> None:
        self._present_path = present_path

    def exec_module(self, module: ModuleType) -> None:
        _add_released_names(module, importlib.import_module(_PREFIX + self._present_path))


class _ModuleThatLostNames(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        _add_released_names(module, None)


class _Finder(MetaPathFinder):
    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not fullname.startswith(_PREFIX):
            return None
        released = fullname.removeprefix(_PREFIX)
        if present_path := _present_path(released):
            loader = _MovedModule(present_path)
            return ModuleSpec(fullname, loader, is_package=released in _PACKAGES)
        if released in RENAMED and (spec := PathFinder.find_spec(fullname, path)) and spec.origin:
            spec.loader = _ModuleThatLostNames(fullname, spec.origin)
            return spec
        return None
