"""Errors that end a command. Each names its cause, its fix and the exit status."""

from fairtrial.remedies import Front, Remedy, worded

REGRESSION_EXIT = 5


class FairtrialError(Exception):
    """`cause` says what is wrong and `fix` what to do about it, each as a sentence."""

    exit_status = 1

    def __init__(self, cause: str, fix: str | Remedy = "") -> None:
        super().__init__(cause)
        self.cause = cause
        self.remedy = fix
        """The fix as it was given, for passing on."""
        self.front: Front = "cli"
        """Whose words `fix` is in."""

    @property
    def fix(self) -> str:
        return worded(self.remedy, self.front)

    def __str__(self) -> str:
        return f"{self.cause} {self.fix}".strip()


class ConfigError(FairtrialError):
    """The config, a file it names or the command line is wrong."""

    exit_status = 2
    names_its_line = False


class ServiceError(FairtrialError):
    """Docker or another outside service failed."""

    exit_status = 3


class ProviderError(ServiceError):
    """A model's provider, or its token service, failed."""


class CredentialError(FairtrialError):
    """A credential is absent, empty, expired or refused."""

    exit_status = 4
