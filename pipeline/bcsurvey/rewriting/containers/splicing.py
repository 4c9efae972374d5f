"""Recognises each container by its content, and descends to the modules that change."""

import functools
from collections.abc import Iterable

from bcsurvey.rewriting.containers.ar import write_archive
from bcsurvey.rewriting.containers.bitstream import module_splice, write_wrapper
from bcsurvey.rewriting.containers.elf import write_object
from bcsurvey.rewriting.containers.splices import Splices, spliced
from bcsurvey.rewriting.errors import RefusedError
from bcsurvey.sources.formats import ar, bitstream, elf
from bcsurvey.sources.items import ModuleBytes
from bcsurvey.sources.limits import Allowance, Limits
from bcsurvey.sources.region import Region

_NOT_WRITTEN = (
    "this kind of container cannot be written back; only bitcode, ELF objects and `ar` archives"
    " can. Unpack it first, with its own tool or with `bcsurvey extract`"
)


def with_modules(
    data: bytes, modules: Iterable[tuple[ModuleBytes, bytes]], limits: Limits
) -> bytes:
    """A file with new bitcode for some of the modules that were read from it."""
    splices = []
    for module, new in modules:
        if module.offset is None:
            raise RefusedError(_NOT_WRITTEN)
        splices.append(module_splice(data, module.offset, module.data, new))
    return _written(limits, data, sorted(splices)) if splices else data


def _written(limits: Limits, data: bytes, splices: Splices) -> bytes:
    if data.startswith(bitstream.MAGIC):
        return spliced(data, splices)
    if data.startswith(bitstream.WRAPPER_MAGIC):
        return write_wrapper(data, splices)
    allowance = Allowance(limits)
    allowance.add_stored(len(data))
    file, descend = Region.of_bytes(data, allowance), functools.partial(_written, limits)
    if data.startswith(ar.MAGIC):
        return write_archive(data, file, splices, descend)
    if data.startswith(elf.MAGIC):
        return write_object(data, file, splices, descend)
    raise RefusedError(_NOT_WRITTEN)
