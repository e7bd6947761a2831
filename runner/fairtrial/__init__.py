"""Tells you on the pull request whether your coding agents got better or worse."""

from fairtrial import aliases

__version__ = "0.1.0"

aliases.install()
