"""The sub-element walk of one type or metadata node, element by element."""

import difflib
import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Literal, get_args

from bcsurvey.analyses.walk.roots import Walks, advance, begin_walks
from bcsurvey.bitcode.access import is_node, name_of
from bcsurvey.bitcode.batch import Batch
from bcsurvey.bitcode.kinds import Kind, TypeKind
from bcsurvey.bitcode.strings import string_column, string_text
from bcsurvey.bitcode.type_syntax import type_text
from bcsurvey.config import ConfigSource, load_config
from bcsurvey.errors import SurveyError
from bcsurvey.graph.walk import Event, Walker, skip, start
from bcsurvey.inspection.loading import load_module
from bcsurvey.sources.inputs import Input

Mode = Literal["visit-once", "mutable-only"]
Order = Literal["pre", "post"]

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Element:
    id: int  # Its `type_id` or `node_id`.
    text: str  # A type in LLVM's syntax; or a node's id, kind and name.
    depth: int  # 0 for the start.
    skip: Callable[[], None] = field(repr=False, compare=False)
    """In pre-order, leaves out this element's sub-elements. To interrupt, leave the loop."""


def walk(
    file: Input,
    type: str | None = None,  # noqa: A002
    mode: Mode = "visit-once",
    *,
    node: int | None = None,
    order: Order = "post",
    config: ConfigSource = None,
) -> Iterator[Element]:
    """The sub-elements of the named struct `type`, or of the metadata node with the id `node`."""
    if (type is None) == (node is None):
        raise SurveyError("give either a type or a node to start from")
    if mode not in get_args(Mode) or order not in get_args(Order):
        raise SurveyError(f"the modes are {get_args(Mode)}, and the orders {get_args(Order)}")
    if node is not None and mode == "mutable-only":
        raise SurveyError(
            "mutable-only is for types: a cycle of metadata need hold nothing mutable"
        )
    settings = load_config(config)
    batch = load_module(file, settings.limits)
    if batch.modules[0].from_text and node is None:
        _log.warning(
            "LLVM makes every pointer `ptr` as it reads text; only bitcode keeps pointees."
        )
    graph = batch.type_graph if node is None else batch.metadata_graph
    walks = Walks(
        batch=batch,
        walker=Walker(graph=graph, mutable_only=mode == "mutable-only"),
        is_metadata=node is not None,
        budget=settings.walk.budget + settings.walk.budget_per_node * (len(graph.offsets) - 1),
    )
    begin_walks(walks)
    if node is None:
        start(walks.walker, _named_struct(batch, file, str(type)))
    elif 0 <= node < len(batch.metadata) and is_node(batch, node):
        start(walks.walker, node)
    else:
        raise SurveyError(f"{file}: no metadata node has the id {node}")
    return _elements(walks, Event.ENTER if order == "pre" else Event.LEAVE)


def _elements(walks: Walks, wanted: Event) -> Iterator[Element]:
    walker, describe = walks.walker, _node_text if walks.is_metadata else type_text
    visits = 0

    def skip_sub_elements() -> None:
        if wanted == Event.ENTER:
            skip(walker)

    while (event := advance(walker)) != Event.DONE:
        if event == wanted:
            visits += 1
            if walker.mutable_only and visits > walks.budget:
                raise SurveyError(f"stopped after {walks.budget} visits; raise [walk] budget")
            depth = len(walker.stack) - (event == Event.ENTER)
            yield Element(walker.node, describe(walks.batch, walker.node), depth, skip_sub_elements)


def _named_struct(batch: Batch, file: Input, name: str) -> int:
    """It may be written as in IR, and without the `struct.` or `class.` that clang adds."""
    types = batch.types.array
    names = string_column(batch, types["name"]).to_pylist()
    structs = {
        spelling: type_id
        for type_id, spelling in enumerate(names)
        if spelling and types["kind"][type_id] in (TypeKind.STRUCT, TypeKind.OPAQUE)
    }
    bare = name.removeprefix("%").removeprefix('"').removesuffix('"')
    for spelling in (
        name,
        bare,
        *(f"{keyword}.{bare}" for keyword in ("struct", "class", "union")),
    ):
        if spelling in structs:
            return structs[spelling]
    similar = difflib.get_close_matches(bare, structs, n=5, cutoff=0.3)
    hint = f"; did you mean {', '.join(similar)}?" if similar else ""
    raise SurveyError(f"{file}: no struct is named {name}{hint}")


def _node_text(batch: Batch, node: int) -> str:
    kind = Kind(batch.metadata[node].kind).llvm_name
    return f"{node} {kind} {string_text(batch, name_of(batch, node))}".rstrip()
