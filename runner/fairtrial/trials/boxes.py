"""What a run's trials share, and how a task's environment becomes a box."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass

from fairtrial.agents.prices import Price
from fairtrial.config.suite import Access, Environment, Suite
from fairtrial.errors import ConfigError, CredentialError, FairtrialError, ProviderError
from fairtrial.records.failure import Failure
from fairtrial.remedies import Remedy
from fairtrial.sandbox.base import (
    Box,
    BoxSpec,
    BuildError,
    Compose,
    Image,
    Limits,
    Network,
    Sandbox,
)
from fairtrial.trials.invocation import Equipment
from fairtrial.trials.networks import Networks
from fairtrial.trials.sandboxes import open_sandbox
from fairtrial.trials.workspaces import Workspaces

SPARE_SECONDS = 600
"""Added to a box's lifetime, for starting, health checks and copying."""


@dataclass(frozen=True)
class Resources:
    sandbox: Sandbox
    workspaces: Workspaces
    networks: Networks
    prices: Mapping[str, Price]
    trust_compose: bool = False

    @classmethod
    def of(cls, suite: Suite, sandbox: Sandbox, environ: Mapping[str, str]) -> "Resources":
        networks = Networks.of(suite.network, environ)
        return cls(sandbox, Workspaces(sandbox), networks, suite.prices, suite.trust_compose)

    def close(self) -> None:
        self.workspaces.close()

    def open(
        self,
        environment: Environment,
        image: Image,
        seconds: float,
        networks: Sequence[Network],
        equipment: Equipment | None = None,
        *,
        harbor: bool = False,
    ) -> AbstractContextManager[Box]:
        """The box starts on the first of `networks`."""
        compose = None
        if environment.compose and environment.context:
            compose = Compose(
                environment.context,
                environment.compose,
                environment.compose_env,
                self.trust_compose,
            )
        return self.sandbox.open(
            BoxSpec(
                image,
                lifetime=seconds + SPARE_SECONDS,
                tools=equipment.tools if equipment else (),
                routes=equipment.routes if equipment else (),
                network=networks[0],
                later_networks=tuple(dict.fromkeys(n for n in networks if n != networks[0])),
                limits=Limits(environment.memory, environment.cpus, environment.processes),
                env=environment.env,
                compose=compose,
                keep_entrypoint=harbor,
            )
        )

    def network(self, equipment: Equipment | None, access: Access) -> Network:
        return equipment.network(access) if equipment else self.networks.allowing(access)


@contextmanager
def open_resources(suite: Suite, environ: Mapping[str, str]) -> Iterator[Resources]:
    with (
        open_sandbox(suite, environ) as sandbox,
        closing(Resources.of(suite, sandbox, environ)) as resources,
    ):
        yield resources


def failure_of(error: FairtrialError | OSError) -> Failure:
    if isinstance(error, OSError):
        return Failure.of("engine", str(error), Remedy.FREE_TEMPORARY_SPACE)
    if isinstance(error, CredentialError):
        return Failure.of("credential", error.cause, error.remedy)
    if isinstance(error, ProviderError):
        return Failure.of("provider", error.cause, error.remedy)
    lasting = isinstance(error, BuildError | ConfigError)
    return Failure.of("build" if lasting else "engine", error.cause, error.remedy)
