"""Imported by the server that runs are forked from, which spares each run a second or two."""

import importlib
import pkgutil

import genai_prices.data  # noqa: F401
import rich.console
import rich.rule
import rich.table  # noqa: F401
from pydantic import BaseModel

import fairtrial
from fairtrial.report import page

page.template()

for found in pkgutil.walk_packages(fairtrial.__path__, "fairtrial."):
    if not found.name.endswith("__main__"):
        for value in vars(importlib.import_module(found.name)).values():
            is_model = isinstance(value, type) and BaseModel in value.__mro__[1:]
            if is_model and value.__module__ == found.name:
                value.model_rebuild()
