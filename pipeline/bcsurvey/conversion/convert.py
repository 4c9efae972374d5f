"""`convert_tbaa`: plans for all inputs, then rewrites each module in a child process."""

import os
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Literal, NamedTuple

from bcsurvey.analyses.tbaa.formats import Format
from bcsurvey.config import ConfigSource, load_config
from bcsurvey.conversion.destinations import write_atomically
from bcsurvey.conversion.edits import Editor
from bcsurvey.conversion.modules import RefusedError, TaggedModule, digest_of
from bcsurvey.conversion.planning import Job, Plan, plan_conversion
from bcsurvey.conversion.rewriting import rewrite
from bcsurvey.errors import SurveyError
from bcsurvey.kernels.warmup import compile_missing
from bcsurvey.llvm.child import LlvmError, call
from bcsurvey.sources.corpus import fetch_all
from bcsurvey.sources.inputs import Input
from bcsurvey.sources.items import Failure, ModuleBytes
from bcsurvey.sources.limits import Limits

_FORMATS = {"size-aware": Format.SIZE_AWARE, "struct-path": Format.STRUCT_PATH}


class Converted(NamedTuple):
    """What became of one module."""

    source: str
    status: Literal["converted", "copied", "failed"]  # Copied: it had nothing to convert.
    output: Path | None = None
    message: str | None = None  # Why it failed.


def convert_tbaa(
    inputs: Input | Iterable[Input],
    output: str | os.PathLike[str],
    *,
    to: Literal["size-aware", "struct-path"],
    workers: int | None = None,
    config: ConfigSource = None,
) -> list[Converted]:
    """Writes each module of `inputs` into the folder `output`, with its TBAA in the format `to`.

    Convert the modules of one program in one call: only then do they share their types.
    """
    if to not in _FORMATS:
        raise SurveyError(f"cannot convert to {to!r}: choose {' or '.join(_FORMATS)}")
    listed = [inputs] if isinstance(inputs, str | os.PathLike) else list(inputs)
    settings = load_config(config)
    compile_missing()
    plan = plan_conversion(listed, Path(output), _FORMATS[to], settings)
    if not plan.jobs and not plan.failures:
        raise SurveyError("the inputs hold no bitcode")
    results = [Converted(source, "failed", message=why) for source, why in plan.failures.items()]
    results += _run(plan, _FORMATS[to], workers or os.cpu_count() or 1, settings.limits)
    return sorted(results)


def _run(plan: Plan, to: Format, workers: int, limits: Limits) -> Iterator[Converted]:
    """Each thread waits on a child. Few modules are read ahead, to bound memory."""
    running: deque[Future[Converted]] = deque()
    pool = ThreadPoolExecutor(workers)
    try:
        for item in fetch_all(plan.jobs, limits):
            running.append(pool.submit(_convert, item, plan.jobs[item.source], to, limits))
            if len(running) > 4 * workers:
                yield running.popleft().result()
        yield from (future.result() for future in running)
    finally:
        pool.shutdown(cancel_futures=True)


def _convert(item: ModuleBytes | Failure, job: Job, to: Format, limits: Limits) -> Converted:
    try:
        if isinstance(item, Failure):
            raise RefusedError(item.message)
        if digest_of(item.data) != job.digest:
            raise RefusedError("it changed during the conversion")
        data = _rewritten(item, job, to, limits) if job.trees else item.data
    except (RefusedError, LlvmError) as error:
        return Converted(item.source, "failed", message=str(error))
    write_atomically(job.destination, data)
    return Converted(item.source, "converted" if job.trees else "copied", job.destination)


def _rewritten(item: ModuleBytes, job: Job, to: Format, limits: Limits) -> bytes:
    before = TaggedModule(item.data, to, from_text=item.from_text)
    edits = Editor(before, job.trees).edits()
    converted, warnings = call(rewrite, bytes(item.data), edits, seconds=limits.llvm_seconds)
    if warnings:  # It warns as it drops debug info, for one.
        raise RefusedError(f"LLVM would change it: {warnings}")
    after = TaggedModule(converted, to, from_text=False)
    after.check()
    for what, count in before.contents().items():
        if after.contents()[what] != count:
            raise RefusedError(f"LLVM would keep {after.contents()[what]} of its {count} {what}")
    return converted
