"""Thin wrappers that keep released functions and classes working. `aliases.py` names them."""
