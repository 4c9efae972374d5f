"""One module as a batch of its own, for the parts of the API that look at a single module."""

import contextlib
import itertools
import os
from collections.abc import Iterator

from bcsurvey.bitcode.batch import Batch
from bcsurvey.bitcode.reader import DamagedBitcodeError, Reader, SummaryIndexError
from bcsurvey.errors import SurveyError
from bcsurvey.kernels.warmup import compile_missing
from bcsurvey.sources.corpus import fetch, read_inputs
from bcsurvey.sources.inputs import Input
from bcsurvey.sources.items import ModuleBytes
from bcsurvey.sources.limits import Limits


def load_module(source: Input, limits: Limits) -> Batch:
    return read_module(only_module(source, limits))


def read_module(module: ModuleBytes) -> Batch:
    compile_missing()
    reader = Reader()
    try:
        reader.add(module.data, from_text=module.from_text)
    except (DamagedBitcodeError, SummaryIndexError) as error:
        raise SurveyError(f"{module.source}: {error}") from error
    return reader.batch


def only_module(source: Input, limits: Limits) -> ModuleBytes:
    """`source` is a file that holds one module, or a value of the column `modules.source`."""
    source = os.fspath(source)
    try:
        return fetch(source, limits)
    except SurveyError:
        found = list(itertools.islice(_modules_in(source, limits), 2))
        if not found:
            raise
    if len(found) > 1:
        raise SurveyError(f"{source} holds several modules. Name one, such as {found[0].source}")
    return found[0]


def _modules_in(source: str, limits: Limits) -> Iterator[ModuleBytes]:
    with contextlib.suppress(SurveyError):  # `fetch` has said why.
        yield from (item for item in read_inputs(source, limits) if isinstance(item, ModuleBytes))
