"""The demo corpus. Its sources and their build script are in `demo/` of the checkout."""

from pathlib import Path

CORPUS = Path(__file__).parent / "corpus"
