"""Reads some files, has their modules repaired, and stages what comes of that."""

import contextlib
import itertools
import re
import shutil
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Literal, NamedTuple

from bcsurvey.analyses.survey import bulk_of, chunks
from bcsurvey.bitcode.reader import Reader, SummaryIndexError
from bcsurvey.errors import SurveyError
from bcsurvey.fixing.indirect import check_thin_archive
from bcsurvey.fixing.repair import Edit, Loaded, Repair, Rewrite
from bcsurvey.fixing.text import disassemble
from bcsurvey.processes.server import renew_deadline
from bcsurvey.rewriting.containers.splicing import with_modules
from bcsurvey.rewriting.errors import RefusedError
from bcsurvey.rewriting.writer import discard_added
from bcsurvey.sources.destinations import relative_path
from bcsurvey.sources.faults import FileLimitError, InputError
from bcsurvey.sources.files import open_unit
from bcsurvey.sources.formats import ar, elf
from bcsurvey.sources.formats.recognition import HEAD_BYTES, object_format
from bcsurvey.sources.items import Failure, Item, ModuleBytes, Skipped
from bcsurvey.sources.limits import Allowance, Limits
from bcsurvey.sources.names import unspell
from bcsurvey.sources.reading import is_thin_archive, read
from bcsurvey.sources.units import Unit

_E_TYPE, _ET_REL = slice(16, 18), (b"\1\0", b"\0\1")  # An ELF object, in either byte order.
_SHARED_LIBRARY = re.compile(r"\.so(\.[^/]*)?$")


class Outcome(NamedTuple):
    """Of a module, or of a file or member that holds none."""

    source: str
    status: Literal["changed", "copied", "failed", "skipped"]
    path: PurePosixPath | None = None  # Within the output. If it failed, where it would have gone.
    message: str | None = None
    edits: tuple[Edit, ...] = ()
    member: str = ""  # What follows that path in its new source.
    size: int = 0  # Of a module's bitcode.

    @property
    def is_written(self) -> bool:
        return self.status in ("changed", "copied")

    @property
    def file(self) -> str:
        """The source of what is written to `path`."""
        return self.source.removesuffix(self.member)


class _Result(NamedTuple):
    unit: Unit
    item: Item
    rewrite: Rewrite = Rewrite()
    refusal: str = ""


@dataclass(frozen=True)
class Job:
    repair: Repair
    limits: Limits
    staging: Path
    is_loose: bool  # Each module becomes a `.bc` file, whatever held it.

    def __call__(self, units: Sequence[Unit]) -> list[Outcome]:
        if not self.staging.is_dir():
            raise SurveyError(f"a worker cannot see {self.staging}. The output must be shared")
        outcomes: list[Outcome] = []
        for unit, results in itertools.groupby(self._repaired(units), lambda each: each.unit):
            if self.is_loose or unit.selection:
                outcomes += map(self._stage_module, results)
            else:
                outcomes += self._stage_file(unit, results)
        return outcomes

    def _repaired(self, units: Sequence[Unit]) -> Iterator[_Result]:
        reader = Reader(self.repair.keeps)
        for chunk in chunks_of(units, self.limits):
            modules = (item for _, item in chunk if isinstance(item, ModuleBytes))
            loaded = Loaded(reader, filter(self.repair.wants, modules))
            rows = {id(module): index for index, module in enumerate(loaded.modules)}
            rewrite = self.repair.rewriter(loaded) if rows else None
            for unit, item in chunk:
                if isinstance(error := loaded.unread.get(item.source), SummaryIndexError):
                    yield _Result(unit, Skipped(item.source, "ThinLTO index"))
                elif error or not rewrite or id(item) not in rows:
                    yield _Result(unit, item, refusal=str(error or ""))
                else:
                    try:
                        yield _Result(unit, item, _checked(item, rewrite(rows[id(item)])))
                    except RefusedError as refusal:
                        discard_added(loaded.edits)
                        yield _Result(unit, item, refusal=str(refusal))

    def _stage_module(self, result: _Result) -> Outcome:
        outcome = _outcome(result)
        if not isinstance(module := result.item, ModuleBytes):
            return outcome
        outcome = outcome._replace(path=(relative := relative_path(module)))
        if module.dropped_debug_info is not None:
            return outcome._replace(status="failed", message=_loses_debug_info(module))
        if outcome.status != "failed":
            with self._staged(relative) as path:
                path.write_bytes(result.rewrite.data or module.data)
        return outcome

    def _stage_file(self, unit: Unit, results: Iterable[_Result]) -> list[Outcome]:
        """A file is written whole or not at all, since it is to replace the input."""
        path = output_path(unit)
        if path.is_absolute() or ".." in path.parts:  # A remote store may list any name.
            return [Outcome(unit.source, "failed", message="its path leads out of the output")]
        outcomes, changes = [], []
        for result in results:
            member = result.item.source.removeprefix(unit.source)
            outcomes.append(_outcome(result)._replace(path=path, member=member))
            if result.rewrite.data is not None and isinstance(result.item, ModuleBytes):
                changes.append((result.item, result.rewrite.data))
        if failures := [each for each in outcomes if each.status == "failed"]:
            return failures
        modules = [each for each in outcomes if each.status != "skipped"]
        try:
            if not modules and not self._may_be_linked(unit):
                return [each._replace(path=None) for each in outcomes]
            with self._staged(path) as staged:
                self._write_file(unit, changes, staged)
        except (RefusedError, InputError, FileLimitError) as error:
            return [Outcome(unit.source, "failed", path, str(error))]
        return modules or [Outcome(unit.source, "copied", path)]

    def _may_be_linked(self, unit: Unit) -> bool:
        """Whether a file without bitcode belongs beside the others on a link line.

        A program does not: it has the faults of the old modules, and would pass for repaired.
        """
        if unit.skip or unit.source == unit.origin:
            return not unit.skip
        with open_unit(unit, Allowance(self.limits)) as file:
            head = file.peek(0, HEAD_BYTES)
        if head.startswith(elf.MAGIC):
            return head[_E_TYPE] in _ET_REL or bool(_SHARED_LIBRARY.search(unit.source))
        return head.startswith((ar.MAGIC, ar.THIN_MAGIC)) or bool(object_format(head))

    def _write_file(self, unit: Unit, changes: list[tuple[ModuleBytes, bytes]], to: Path) -> None:
        if is_thin_archive(unit, self.limits):
            check_thin_archive(unit, output_path(unit), self.limits)
            shutil.copyfile(unit.path, to)
        elif not changes and not unit.url:
            shutil.copy(unit.path, to)
        elif len(changes) == 1 and changes[0][0].from_text and unit.source.lower().endswith(".ll"):
            to.write_bytes(disassemble(changes[0][1], self.limits))
        else:
            with open_unit(unit, Allowance(self.limits)) as file, file.seekable() as whole:
                data = whole.peek(0, whole.size)
            to.write_bytes(with_modules(data, changes, self.limits))

    @contextlib.contextmanager
    def _staged(self, relative: PurePosixPath) -> Iterator[Path]:
        path = self.staging / relative
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
        except (FileExistsError, NotADirectoryError):
            path = self.staging
        # Two outputs need one path, for which the pipeline refuses them all.
        with contextlib.suppress(IsADirectoryError):
            yield path


def output_path(unit: Unit) -> PurePosixPath:
    """Of a file that stays the kind of file that it was."""
    return PurePosixPath(unspell(unit.key or unit.source.rpartition("/")[2]))


def chunks_of(units: Sequence[Unit], limits: Limits) -> Iterator[list[tuple[Unit, Item]]]:
    """What the files hold, in lists of a size to be read at once."""
    pairs = ((unit, item) for unit in units for item in read(unit, limits))
    for chunk in chunks(pairs, bulk=lambda pair: bulk_of(pair[1])):
        yield chunk
        renew_deadline()


def _checked(item: Item, rewrite: Rewrite) -> Rewrite:
    if rewrite.data and isinstance(item, ModuleBytes) and item.dropped_debug_info is not None:
        raise RefusedError(_loses_debug_info(item))
    return rewrite


def _loses_debug_info(module: ModuleBytes) -> str:
    return f"LLVM would drop its debug info: {module.dropped_debug_info}"


def _outcome(result: _Result) -> Outcome:
    _, item, rewrite, refusal = result
    if isinstance(item, Skipped):
        return Outcome(item.source, "skipped", message=item.reason)
    if isinstance(item, Failure):
        return Outcome(item.source, "failed", message=item.message)
    if refusal:
        return Outcome(item.source, "failed", message=refusal)
    status: Literal["changed", "copied"] = "copied" if rewrite.data is None else "changed"
    return Outcome(item.source, status, edits=rewrite.edits, size=len(item.data))
