"""`convert_tbaa`: plans for all inputs, then rewrites each module in a child process."""

import os
import struct
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Literal, NamedTuple

from bcsurvey.config import ConfigSource, load_config
from bcsurvey.conversion.destinations import occupied, write_new
from bcsurvey.conversion.edits import Editor
from bcsurvey.conversion.modules import ModuleReader, RefusedError, digest_of
from bcsurvey.conversion.planning import Job, Plan, plan_conversion
from bcsurvey.conversion.rewriting import rewrite
from bcsurvey.errors import SurveyError
from bcsurvey.kernels.warmup import compile_missing
from bcsurvey.llvm.child import LlvmError, call
from bcsurvey.models.tbaa.formats import Format
from bcsurvey.printable import printable
from bcsurvey.sources.corpus import fetch_all
from bcsurvey.sources.formats.bitstream import WRAPPER_MAGIC
from bcsurvey.sources.inputs import Input
from bcsurvey.sources.items import Failure, ModuleBytes
from bcsurvey.sources.limits import Limits

_FORMATS = {"size-aware": Format.SIZE_AWARE, "struct-path": Format.STRUCT_PATH}


class Converted(NamedTuple):
    """What became of one module, or of a file that holds none."""

    source: str
    status: Literal["converted", "copied", "failed", "skipped"]  # Copied: nothing to convert.
    output: Path | None = None
    message: str | None = None  # Why it failed or was skipped.


def convert_tbaa(
    inputs: Input | Iterable[Input],
    output: str | os.PathLike[str],
    *,
    to: Literal["size-aware", "struct-path"],
    workers: int | None = None,
    config: ConfigSource = None,
    progress: Callable[[int, int, float], object] = lambda *_: None,
) -> list[Converted]:
    """Writes each module of `inputs` into the folder `output`, with its TBAA in the format `to`.

    Convert the modules of one program in one call: only then do they share their types. No file is
    overwritten. `progress` is told the modules, their bytes and the fraction that are done.
    """
    if to not in _FORMATS:
        raise SurveyError(f"cannot convert to {to!r}: choose {' or '.join(_FORMATS)}")
    if workers is not None and workers < 1:
        raise SurveyError(f"workers must be at least 1, not {workers}")
    if os.path.lexists(output) and not os.path.isdir(output):
        raise SurveyError(f"{os.fspath(output)} is not a folder")
    listed = [inputs] if isinstance(inputs, str | os.PathLike) else list(inputs)
    settings = load_config(config)
    compile_missing()
    plan = plan_conversion(listed, Path(output), _FORMATS[to], settings)
    if not plan.jobs and not plan.failures:
        raise SurveyError("the inputs hold no bitcode")
    writer = _Writer(plan, _FORMATS[to], settings.limits, workers or os.cpu_count() or 1)
    results, size = [], 0
    for result in writer.write_all():
        results.append(result)
        size += plan.jobs[result.source].size
        progress(len(results), size, len(results) / len(plan.jobs))
    results += [Converted(source, "failed", message=why) for source, why in plan.failures.items()]
    results += [Converted(source, "skipped", message=why) for source, why in plan.skipped.items()]
    results.sort(key=lambda result: result.source)
    if not any(result.output for result in results):
        causes = [printable(f"{r.source}: {r.message}") for r in results if r.status == "failed"]
        raise SurveyError("\n".join(["no module could be converted.", *causes]))
    return results


class _Writer:
    """The second pass of a conversion."""

    def __init__(self, plan: Plan, to: Format, limits: Limits, workers: int) -> None:
        self._plan, self._limits, self._workers = plan, limits, workers
        self._reader = ModuleReader(to)

    def write_all(self) -> Iterator[Converted]:
        """Files that exist are compared first, so that a stale one stops it before any writing."""
        jobs, destinations = self._plan.jobs, self._plan.destinations
        existing = {source for source, path in destinations.items() if os.path.lexists(path)}
        for source in sorted(existing - jobs.keys()):
            raise occupied(destinations[source])
        for result in self._write(source for source in jobs if source in existing):
            if result.status == "failed":
                raise occupied(destinations[result.source])
            yield result
        yield from self._write(source for source in jobs if source not in existing)

    def _write(self, sources: Iterable[str]) -> Iterator[Converted]:
        """Each thread waits on a child. Few modules are read ahead, to bound memory."""
        running: deque[Future[Converted]] = deque()
        pool = ThreadPoolExecutor(self._workers)
        try:
            for item in fetch_all(sources, self._limits):
                running.append(pool.submit(self._convert, item))
                if len(running) > 4 * self._workers:
                    yield running.popleft().result()
            yield from (future.result() for future in running)
        finally:
            pool.shutdown(cancel_futures=True)

    def _convert(self, item: ModuleBytes | Failure) -> Converted:
        job, destination = self._plan.jobs[item.source], self._plan.destinations[item.source]
        try:
            if isinstance(item, Failure):
                raise RefusedError(item.message)
            if digest_of(item.data) != job.digest:
                raise RefusedError("it changed during the conversion")
            data = self._rewritten(item, job) if job.trees else item.data
        except (RefusedError, LlvmError) as error:
            return Converted(item.source, "failed", message=str(error))
        write_new(destination, data)
        return Converted(item.source, "converted" if job.trees else "copied", destination)

    def _rewritten(self, item: ModuleBytes, job: Job) -> bytes:
        module = self._reader.read(item.data, from_text=item.from_text)
        edits, before = Editor(module, job.trees).edits(), module.contents()
        seconds = self._limits.llvm_seconds
        converted, warnings = call(rewrite, bytes(item.data), edits, seconds=seconds)
        if warnings:  # It warns as it drops debug info, for one.
            raise RefusedError(f"LLVM would change it: {warnings}")
        module = self._reader.read(_unwrapped(converted))
        module.check()
        for what, count in module.contents().items():
            if count != before[what]:
                raise RefusedError(f"LLVM would keep {count} of its {before[what]} {what}")
        return converted


def _unwrapped(bitcode: bytes) -> bytes:
    """For Apple's targets, LLVM puts a header before the bitcode and pads it."""
    if not bitcode.startswith(WRAPPER_MAGIC):
        return bitcode
    start, size = struct.unpack_from("<8xII", bitcode)
    return bitcode[start : start + size]
