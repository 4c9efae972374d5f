"""Surveys corpora of LLVM bitcode. `docs/api.md` describes these names.

Each is imported when first used, since most commands need few of our dependencies.
"""

import lazy_loader

__version__ = "0.2.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
