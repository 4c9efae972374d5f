"""The sections of a report. Each file here is one, and `catalogue.py` says what it may hold."""

import pkgutil

SECTIONS = tuple(module.name.replace("_", "-") for module in pkgutil.iter_modules(__path__))
EVERY_SECTION = "all"
