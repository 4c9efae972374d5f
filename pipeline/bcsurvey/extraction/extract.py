"""`extract`: writes selected modules, unchanged, to a folder or a shard."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from bcsurvey.errors import SurveyError
from bcsurvey.extraction.fetching import Missing, Module, Where, fetched, rows_of
from bcsurvey.extraction.folders import write_folder
from bcsurvey.extraction.selection import opened
from bcsurvey.extraction.shards import write_shard
from bcsurvey.sources.inputs import Input, input_name
from bcsurvey.sources.remote import is_url
from bcsurvey.store.run import Run


@dataclass
class Extraction:
    """What was written, and the selected modules whose inputs have changed or gone."""

    modules: int = 0
    bitcode_bytes: int = 0
    missing: list[Missing] = field(default_factory=list)


def extract(
    run: Run | Input, output: Input, where: Where = None, *, directory: Input | None = None
) -> Extraction:
    """Writes `.bc` files into the folder `output`, or a ComPile shard if it ends in `.parquet`.

    `where` is an SQL condition, or what `select` gave. Relative sources count from `directory`, by
    default where the scan ran. No file is ever overwritten.
    """
    name = os.fspath(output)
    if not name or is_url(name):
        raise SurveyError(f"cannot extract to '{input_name(name)}': name a local folder or file")
    run, done = opened(run), Extraction()
    rows = rows_of(run, where)

    def modules() -> Iterator[Module]:
        for outcome in fetched(run, rows, directory):
            if isinstance(outcome, Missing):
                done.missing.append(outcome)
            else:
                done.modules += 1
                done.bitcode_bytes += len(outcome.data)
                yield outcome

    if name.lower().endswith(".parquet"):
        write_shard(Path(name), modules())
    else:
        write_folder(Path(name), rows, modules())
    return done
