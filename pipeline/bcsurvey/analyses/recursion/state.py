"""The search for the cycles of one graph of a batch, and its results."""

from enum import IntEnum, auto

from bcsurvey.bitcode.access import file_of, name_of, scalar
from bcsurvey.bitcode.batch import Batch
from bcsurvey.bitcode.kinds import Field, Kind, TypeKind
from bcsurvey.bitcode.texts import Texts
from bcsurvey.graph.components import ComponentSearch
from bcsurvey.graph.cycles import PathSearch
from bcsurvey.kernels import I32, I64, NONE, U8, U16, Row, Struct, Vector, inlined, kernel


class Cause(IntEnum):
    """In the order of `spec.CAUSES`."""

    MUTUAL_DATA = 0
    SELF_DATA = auto()
    SCOPE = auto()
    TEMPLATE_OR_VTABLE = auto()
    METHOD_SIGNATURE = auto()
    COMPILE_UNIT = auto()
    MEMBERSHIP = auto()
    SELF_REFERENCE = auto()
    OTHER = auto()


class Place(Row):
    """What the source calls a node. Anything that is not known is NONE."""

    module: I32
    node: I32
    name: I32
    file: I32
    line: I64


class FoundComponent(Place):
    """Its place is that of the first node of its cycle."""

    number: I32
    cycle: I32
    size: I32
    types: I32
    kinds: U16  # One bit for each Cause.
    cause: U8


class FoundType(Place):
    component: I32
    cycle: I32
    cause: U8


class Step(Place):
    cycle: I32
    step: I32
    tag: I32
    field: I32
    kind: U8  # Kind or TypeKind.


class Totals(Row):
    types: I64
    on_cycles: I64
    data_recursive: I64
    components: I64
    largest: I64
    cycles: I64


class Recursion(Struct):
    batch: Batch
    is_metadata: bool  # Or else the graph is that of IR types.
    edge_sources: Vector[I32]
    components: ComponentSearch
    paths: PathSearch  # Its regions are the components.

    # Of each node on a cycle: the lowest level that it needs, and the cause there.
    levels: Vector[U8]
    causes: Vector[U8]
    # The edge that shows the most telling cause of the current component.
    witness: int
    witness_source: int
    witness_level: int

    region: int  # The last mark given.
    module: int
    budget: int
    totals: Vector[Totals]  # One for each module; the two graphs share it.
    found: Vector[FoundComponent]
    types: Vector[FoundType]
    steps: Vector[Step]
    cycle_names: Vector[I32]  # What `cycle_texts` is written from.
    cycle_texts: Texts  # One for each component.
    longest_name: int  # In those, in bytes.


@inlined
def is_type(search: Recursion, node: int) -> bool:
    """Whether a node is a composite or a named struct."""
    if search.is_metadata:
        return search.batch.metadata[node].kind == Kind.COMPOSITE_TYPE
    return search.batch.types[node].kind == TypeKind.STRUCT


@inlined
def is_list(search: Recursion, node: int) -> bool:
    return search.is_metadata and search.batch.metadata[node].kind == Kind.TUPLE


@kernel
def name_in(search: Recursion, node: int) -> int:
    return name_of(search.batch, node) if search.is_metadata else search.batch.types[node].name


@kernel
def locate(search: Recursion, node: int) -> tuple[int, int, int]:
    """A node's name, file and line."""
    if not search.is_metadata:
        return name_in(search, node), NONE, NONE
    line = scalar(search.batch, node, Field.LINE)
    return name_in(search, node), file_of(search.batch, node), line if line else NONE
