"""Tells a registry's failures from a task's, and says what to do about each."""

import re
from collections.abc import Mapping

from fairtrial.errors import ServiceError
from fairtrial.guards.text import one_line
from fairtrial.remedies import Remedy
from fairtrial.sandbox import company
from fairtrial.sandbox.base import BuildError, OverdueError
from fairtrial.sandbox.logins import logins, registry_of

# Neither the engine nor the `docker` command passes on a registry's status, except in words.
_LIMITED = re.compile(r"toomanyrequests|too many requests|status(?: code)?:? 429\b", re.I)
_DOWN = re.compile(
    r"\b5\d\d (?:Internal Server Error|Bad Gateway|Service (?:Temporarily )?Unavailable|Gateway)"
    r"|status(?: code)?:? 5\d\d\b|HTTP 5\d\d response",
    re.I,
)
_UNREACHED = re.compile(
    r"dial tcp|TLS handshake timeout|connection re(?:set|fused)|Client\.Timeout|deadline exceeded"
    r"|unexpected EOF|\": EOF|failed to do request"
)
_UNTRUSTED = re.compile(r"x509: ")
_DENIED = re.compile(
    r"unauthorized|access denied|denied: |no basic auth|authentication required|403 Forbidden"
    r"|interactive login",
    re.I,
)
_OTHER_PLATFORM = re.compile(r"no matching manifest|no match for platform|no image found in ")
_ABOUT_AN_IMAGE = re.compile(r"/v2/|manifest|source metadata|authoriz|pull |toomanyrequests")
_ABOUT_A_STEP = re.compile(
    r"did not complete successfully|returned a non-zero code|while running runtime"
)


class RegistryError(ServiceError):
    """A registry is down, out of reach or limiting pulls. That may pass."""


class RefusalError(ServiceError):
    """A registry will not give this machine an image. Trying again would not help."""


class PlatformError(RefusalError):
    """A registry has the image, but not for the engine's processor."""


def explained(error: BuildError, image: str | None, environ: Mapping[str, str]) -> ServiceError:
    """Return a failure as the registry's, if it is. `image` was being pulled; None is a build."""
    if isinstance(error, OverdueError):
        return RefusalError(error.cause, Remedy.CHECK_NETWORK) if image else error
    said = _own_words(error.output)
    if not image and _ABOUT_A_STEP.search(said):
        blocked = company.stopped_a_build(error.output, environ)
        return RefusalError(error.cause, Remedy.CHECK_PROXY) if blocked else error
    if not image and not _ABOUT_AN_IMAGE.search(said):
        return error
    said = one_line(said, 600)
    host = registry_of(image) if image else None
    registry = f"The registry {host}" if host else "A registry"
    wanted = image or "a base image"
    anonymous = host not in logins(environ)
    if _LIMITED.search(said):
        how = " anonymous" if host and anonymous else ""
        return RegistryError(
            f"{registry} is limiting{how} pulls of {wanted}: {said}",
            Remedy.LOG_IN_TO_REGISTRY if anonymous else Remedy.WAIT,
        )
    if _DOWN.search(said):
        return RegistryError(f"{registry} failed to serve {wanted}: {said}", Remedy.WAIT)
    if _UNTRUSTED.search(said):
        return RefusalError(
            f"{registry} has a certificate that the engine does not trust: {said}",
            "Add its authority to the machine that runs Docker, and restart the engine.",
        )
    if _UNREACHED.search(said):
        cause = f"{registry} could not be reached for {wanted}: {said}"
        return RegistryError(cause, Remedy.CHECK_NETWORK)
    if _OTHER_PLATFORM.search(said):
        return PlatformError(
            f"{registry} does not have {wanted} for this processor: {said}",
            "Use a machine of the image's architecture, or an image that is made for this one.",
        )
    if _DENIED.search(said):
        cause = f"{registry} refused {wanted}, which is private or misspelt: {said}"
        return RefusalError(cause, Remedy.LOG_IN_TO_REGISTRY)
    return error


def _own_words(log: str) -> str:
    """Return the line in which Docker says why it failed: its last, but for a link or a hint."""
    lines = [line for line in log.splitlines() if line.strip()]
    return next((line for line in lines[::-1] if not line.startswith("View build details")), "")
