"""`demo`: a scan of the bundled corpus."""

from bcsurvey.bundled import CORPUS
from bcsurvey.execution.scan import scan
from bcsurvey.sources.inputs import Input
from bcsurvey.store.run import Run


def demo(output: Input) -> Run:
    """Scans seven small C, C++ and Rust modules, which show something of every analysis."""
    return scan(CORPUS, output, label="demo")
