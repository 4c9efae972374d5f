"""What modules know of their types. Most repeat each other, so each variant reaches Python once."""

from collections.abc import Container, Iterable
from typing import Any

import numpy as np
import numpy.typing as npt

from bcsurvey.fixing.tbaa.trees import Evidence, Node
from bcsurvey.kernels import I64, NONE, Vector, entry, inlined
from bcsurvey.kernels.hashing import mix
from bcsurvey.models.tbaa.formats import Format, is_rewritten
from bcsurvey.models.tbaa.model import Model, Size

Variants = npt.NDArray[np.int64]


def families(formats: int, to: Format) -> set[bool]:
    """What has to change in a module with this set of formats: True for its size-aware types, and
    False for the others, which share their nodes.
    """
    present = (each for each in Format if formats >> each & 1)
    return {each == Format.SIZE_AWARE for each in present if is_rewritten(formats, each, to)}


def gather(
    model: Model, modules: Iterable[int], known: Container[int]
) -> tuple[dict[int, Variants], dict[int, Node]]:
    """The variants of each module's sound types, and the node of each that is not yet known."""
    hashes: Vector[I64] = Vector(I64)
    _hash_variants(model, hashes)
    variants, rows = hashes.array, model.types.array
    is_sound, is_wanted = ~rows["is_damaged"], np.zeros(len(rows), bool)
    bounds = model.summaries.array[["types_begin", "types_end"]].tolist()
    found = {}
    for module in modules:
        own = slice(*bounds[module])
        is_wanted[own] = is_sound[own]
        found[module] = variants[own][is_sound[own]]
    firsts = dict(
        zip(variants[is_wanted].tolist(), np.flatnonzero(is_wanted).tolist(), strict=True)
    )
    new = {variant: row for variant, row in firsts.items() if variant not in known}
    return found, dict(zip(new, _nodes(model, np.fromiter(new.values(), int)), strict=True))


def _nodes(model: Model, chosen: npt.NDArray[Any]) -> Iterable[Node]:
    types, fields = model.types.array, model.fields.array
    keys, rows = types["fingerprint"], types[chosen]
    counts = rows["fields_end"] - rows["fields_begin"]
    ends = np.cumsum(counts)
    own = np.repeat(rows["fields_end"] - ends, counts) + np.arange(counts.sum())
    held = list(
        zip(keys[fields["type"][own]].tolist(), fields["offset"][own].tolist(), strict=True)
    )
    field_sizes = _evidence(model.field_sizes.array[own], fields["has_size_of_type"][own])
    sizes = _evidence(model.type_sizes.array[chosen], np.zeros(len(chosen), bool))
    has_root = (rows["root"] != NONE) & ~types["is_damaged"][rows["root"]]
    parents, roots = (keys[rows[name]].tolist() for name in ("parent", "root"))
    has_parent = rows["parent"] != NONE
    names = ["fingerprint", "depth", "name", "kind", "is_distinct", "is_accessed", "is_crossed"]
    text, offsets = model.batch.text.array.data, model.batch.string_offsets.array.data
    begins = [0, *ends.tolist()]
    for index, row in enumerate(rows[names].tolist()):
        key, depth, name, kind, is_distinct, is_accessed, is_crossed = row
        part = slice(begins[index], begins[index + 1])
        yield Node(
            key=key,
            depth=depth,
            name=b"" if name == NONE else bytes(text[offsets[name] : offsets[name + 1]]),
            parent=parents[index] if has_parent[index] else None,
            fields=held[part],
            is_distinct=is_distinct,
            size=sizes[index],
            field_sizes=field_sizes[part],
            kinds=frozenset({kind}),
            roots=frozenset([roots[index]] if has_root[index] else []),
            is_accessed=is_accessed,
            is_crossed=is_crossed,
        )


def _evidence(sizes: npt.NDArray[Any], follow: npt.NDArray[Any]) -> list[Evidence]:
    columns = (sizes["basis"], sizes["source"], sizes["bytes"], follow)
    return list(map(Evidence, *(column.tolist() for column in columns)))


@entry
def _hash_variants(model: Model, hashes: Vector[I64]) -> None:
    for index in range(len(model.types)):
        row = model.types[index]
        root = 0 if row.root == NONE else model.types[row.root].fingerprint
        state = mix(mix(0, row.fingerprint), root)
        state = mix(state, row.kind << 2 | row.is_accessed << 1 | row.is_crossed)
        state = _mix_size(state, model.type_sizes[index])
        for at in range(row.fields_begin, row.fields_end):
            state = _mix_size(mix(state, model.fields[at].has_size_of_type), model.field_sizes[at])
        hashes.append(state)


@inlined
def _mix_size(state: int, size: Size) -> int:
    return mix(mix(state, size.bytes), size.basis << 8 | size.source)
