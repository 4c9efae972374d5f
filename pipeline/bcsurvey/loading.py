"""One module as a batch of its own, for the parts of the API that look at a single module."""

import os

from bcsurvey.bitcode.batch import Batch
from bcsurvey.bitcode.reader import DamagedBitcodeError, Reader, SummaryIndexError
from bcsurvey.errors import SurveyError
from bcsurvey.kernels.warmup import compile_missing
from bcsurvey.sources.corpus import fetch
from bcsurvey.sources.inputs import Input
from bcsurvey.sources.limits import Limits


def load_module(source: Input, limits: Limits) -> Batch:
    """`source` is a file that holds one module, or a value of the column `modules.source`."""
    module = fetch(os.fspath(source), limits)
    compile_missing()
    reader = Reader()
    try:
        reader.add(module.data, from_text=module.from_text)
    except (DamagedBitcodeError, SummaryIndexError) as error:
        raise SurveyError(f"{module.source}: {error}") from error
    return reader.batch
