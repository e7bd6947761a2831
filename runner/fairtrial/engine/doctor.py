"""Checks a machine, a config and its credentials before a run spends anything."""

import platform
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from fairtrial import __version__
from fairtrial.agents import registry
from fairtrial.agents.base import Login, Settings
from fairtrial.config.load import Request, load
from fairtrial.config.locate import locate
from fairtrial.config.selection import chosen
from fairtrial.config.suite import Suite, Variant
from fairtrial.config.variables import require_set
from fairtrial.engine.planning import make_plan
from fairtrial.engine.tiny_trials import Callees, try_out
from fairtrial.errors import ConfigError, CredentialError, FairtrialError
from fairtrial.guards.redaction import SECRETS
from fairtrial.guards.text import counted
from fairtrial.records.base import Billing
from fairtrial.records.symptom import Symptom, observed
from fairtrial.trials.judging import ReadyJudge
from fairtrial.trials.sandboxes import image_spec

_TRIAL_SECONDS = 600
_BILLING = {"subscription": "a subscription", "api": "API billing", "none": "none needed"}


def diagnose(
    request: Request, environ: Mapping[str, str], refusal: Callable[[str], str | None]
) -> Iterator[Symptom]:
    """Yield what each check finds. A failure stops only the checks that depend on it.

    `refusal` is told of the paid calls, and returns why they may not be made, or None.
    """
    SECRETS.add(*(environ.get(name, "") for name in registry.SECRET_VARIABLES))
    system = f"{platform.system()} {platform.release()} {platform.machine()}"
    yield Symptom("fairtrial", f"{__version__}, Python {platform.python_version()}, {system}.")
    suite = Suite("doctor", request.directory, "", (), {"head": {}})
    try:
        if request.config or locate(request.directory, None, None)[1]:
            suite = load(replace(request, need_secrets=False), environ)
            SECRETS.add(*suite.secrets)
            yield _config(suite, environ)
        else:
            yield Symptom("config", "There is none.", "skipped", "`fairtrial init` writes one.")
            clis = _own_clis(request.selection.variants, environ)
            suite = replace(suite, variants={"head": clis})
    except FairtrialError as error:
        yield Symptom.of("config", error)

    has_sandbox = True
    for symptom in _sandbox(suite, environ):
        has_sandbox &= not (symptom.subject == "engine" and symptom.exit_status)
        yield symptom
    callees = Callees()
    yield from _credentials(suite, environ, callees)
    if has_sandbox:
        yield from try_out(suite, environ, callees, refusal)


def _config(suite: Suite, environ: Mapping[str, str]) -> Symptom:
    make_plan(suite, environ)
    for task in suite.tasks:
        require_set(() if task.quarantined else task.unset, f"The task {task.name}")
    variants = counted(len(suite.variants["head"]), "variant")
    facts = f"{suite.config} has {counted(len(suite.tasks), 'task')} and {variants}"
    return Symptom("config", f"{facts}, with `network: {suite.network}`.")


def _own_clis(wanted: Sequence[str], environ: Mapping[str, str]) -> dict[str, Variant]:
    """Return variants for the vendors' own CLIs: those wanted, else those logged in, else all."""
    variants, ready = {}, {}
    for name in chosen(wanted or ["*"], sorted(registry.AGENT_OF_VENDOR.values()), "variant"):
        agent = registry.find(name)
        settings = agent.prepare(Settings(name, model=agent.default_model))
        variants[name] = Variant(name, settings, fingerprint=name)
        try:
            agent.login(settings, environ)
        except (CredentialError, ConfigError):
            continue
        ready[name] = variants[name]
    return variants if wanted else ready or variants


def _sandbox(suite: Suite, environ: Mapping[str, str]) -> Iterator[Symptom]:
    if suite.sandbox == "local":
        yield Symptom("engine", "`sandbox: local` needs none, and isolates nothing.", "skipped")
        return
    from fairtrial.sandbox.health import examine_engine  # Docker's client is slow to load.

    yield from examine_engine(environ, [image_spec(task) for task in suite.tasks])


def _credentials(suite: Suite, environ: Mapping[str, str], ready: Callees) -> Iterator[Symptom]:
    """Check each variant's credential and the judge's, and add those that pass to `ready`."""

    def of_variant(subject: str, variant: Variant) -> Symptom:
        require_set(variant.unset, "It")
        login = registry.find(variant.settings.agent).login(variant.settings, environ)
        symptom = _credential(subject, variant.settings, login, login.billing)
        ready.variants.append((variant, login))
        return symptom

    def of_judge() -> Symptom:
        assert suite.judge
        require_set(suite.judge.unset, "It")
        judge = ReadyJudge.of(suite.judge, suite.prices, environ)
        symptom = _credential("judge", suite.judge.settings, judge.login, judge.billing)
        ready.judge = suite.judge
        return symptom

    for name, variant in suite.variants["head"].items():
        yield observed(f"variant {name}", partial(of_variant, f"variant {name}", variant))
    if suite.judge:
        yield observed("judge", of_judge)


def _credential(subject: str, settings: Settings, login: Login | None, billing: Billing) -> Symptom:
    """Describe a credential. Issuing it shows whether it has expired or cannot be renewed."""
    if login:
        SECRETS.add(*login.secrets)
        SECRETS.add(login.issue(_TRIAL_SECONDS).secret)
    what = " ".join(filter(None, [settings.agent, settings.version, settings.model]))
    source = f" from {login.source}" if login and login.source else ""
    return Symptom(subject, f"{what}. Credential: {_BILLING[billing]}{source}.")
