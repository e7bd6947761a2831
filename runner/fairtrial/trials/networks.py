"""What each part of a trial may reach."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from urllib.parse import urlsplit

from fairtrial.agents.base import Credential, Settings
from fairtrial.config.suite import Access
from fairtrial.sandbox.base import Network


@dataclass(frozen=True)
class Networks:
    way_out: Network
    model_only: bool = False

    @classmethod
    def of(cls, setting: str, environ: Mapping[str, str]) -> "Networks":
        if setting != "model-only":
            return cls(Network(setting))
        runners = environ.get("FAIRTRIAL_RUNNER_NETWORK", "")
        return cls(Network("open" if runners in ("", "host") else runners), model_only=True)

    def allowing(self, access: Access, model_hosts: Iterable[str] = ()) -> Network:
        """A task can narrow the suite's network, but never cuts the agent off from its model."""
        if access.mode == "public" and not self.model_only:
            return self.way_out
        listed = access.hosts if access.mode == "allowlist" and not self.model_only else ()
        allowed = tuple(sorted({*listed, *model_hosts}))
        if not allowed or self.way_out.name == "none":
            return Network("none")
        return Network(self.way_out.name, allowed)


def model_hosts(settings: Settings, credential: Credential) -> list[str]:
    """Return the hosts that an agent calls itself. With an API key it calls the gateway instead."""
    direct = [] if credential.billing == "api" else [credential.endpoint or settings.base_url]
    urls = [*direct, *(server.url for server in settings.mcp_servers)]
    hosts = [host_of(url or "") for url in (*urls, *settings.allowed_hosts)]
    return [host for host in hosts if host]


def host_of(address: str) -> str:
    """Return the host of a URL or of HOST[:PORT]. It is empty if there is none to be told."""
    try:
        host = urlsplit(address if "//" in address else f"//{address}").hostname or ""
    except ValueError:
        return ""
    return host if re.fullmatch(r"[\w.:-]+", host) else ""
