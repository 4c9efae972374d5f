"""What a repair is given, and what it tells."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from enum import Enum
from typing import NamedTuple

from bcsurvey.bitcode.keep import Keep
from bcsurvey.bitcode.reader import DamagedBitcodeError, Reader, SummaryIndexError
from bcsurvey.rewriting import writer
from bcsurvey.rewriting.edits import no_edits
from bcsurvey.sources.items import ModuleBytes


class Edit(NamedTuple):
    """One kind of change in one module."""

    what: str
    number: int  # How many there are.
    loss: str  # What each costs.


class Change(Enum):
    """The kinds of edit, each with its loss."""

    SEPARATE_ROOT = (
        "TBAA tags put under a root of their own",
        "once LTO inlines code from the other side of the conflict, TBAA no longer tells its"
        " accesses from these. No answer within a side changes",
    )
    LOOSENED_TAG = (
        "TBAA tags freed of types that conflict within the module",
        "those accesses are told apart by their scalar type only, and no longer by their struct",
    )
    CONVERTED_TAG = (
        "size-aware TBAA tags rewritten as struct-path",
        "their sizes, which no alias answer uses, and any answer against unconverted modules",
    )
    NAMED_ROOT = "TBAA tags put under a named root", "any answer against modules with the old root"
    WIDENED_TAG = "TBAA tags of whole aggregates widened", "those accesses may alias anything"
    STATIC_MEMBER = (
        "static members left out of their classes",
        "a debugger does not list them in the class, and knows no constant among them",
    )
    FILLED_FIELD = "missing names, files and scopes filled with a placeholder", "nothing"
    LEFT_OUT = "variables and imports that MLIR cannot hold left out", "a debugger lacks them"
    CLEARED_FIELD = (
        "scopes, annotations and bounds that MLIR cannot parse cleared",
        "a debugger lacks those fields",
    )
    UNSPECIFIED_TYPE = "types made unspecified", "a debugger cannot show values of those types"
    DECLARED_TYPE = (
        "references to a type turned into references to its declaration",
        "a debugger has to look the type up by name",
    )
    UNDEFINED_TYPE = (
        "chains of structs ended at a declaration",
        "a debugger lacks the members of the structs beyond, unless something else leads to them",
    )
    DROPPED_RECORD = "debug records dropped", "their variables show as optimised out"
    DROPPED_ATTACHMENT = (
        "unusable branch weights and access groups dropped",
        "the optimiser lacks those hints",
    )
    NAMED_SYMBOL = "nameless local symbols named", "nothing"

    def made(self, number: int) -> Edit:
        what, loss = self.value
        return Edit(what, number, loss)


class Rewrite(NamedTuple):
    """What becomes of one module."""

    data: bytes | None = None  # None if it stays as it is.
    edits: tuple[Edit, ...] = ()


class Loaded:
    """Modules that have been read, to be edited and then written one after another."""

    def __init__(self, reader: Reader, modules: Iterable[ModuleBytes]) -> None:
        reader.clear()
        self.batch = reader.batch
        self.modules: list[ModuleBytes] = []  # Those of the batch.
        self.unread: dict[str, DamagedBitcodeError | SummaryIndexError] = {}  # By source.
        for module in modules:
            try:
                reader.add(module.data, from_text=module.from_text)
            except (DamagedBitcodeError, SummaryIndexError) as error:
                self.unread[module.source] = error
            else:
                self.modules.append(module)
        self.edits = no_edits(self.batch)
        self._writer = writer.ModuleWriter(self.edits)

    def write(self, index: int) -> bytes:
        return self._writer.write(index, self.modules[index].data)


class Repair(ABC):
    """It is sent to the workers."""

    keeps: Keep = writer.KEEPS

    def wants(self, module: ModuleBytes) -> bool:  # noqa: ARG002
        """If not, the module is not even read."""
        return True

    @abstractmethod
    def rewriter(self, loaded: Loaded) -> Callable[[int], Rewrite]:
        """What to call for each module of the batch in turn. That may raise `RefusedError`."""
