"""Where debug info says that each global stands in the source."""

from bcsurvey.bitcode.access import file_of, kind_of, reference, scalar
from bcsurvey.bitcode.batch import Batch, Global
from bcsurvey.bitcode.dwarf import Flag
from bcsurvey.bitcode.ir_access import has_body
from bcsurvey.bitcode.kinds import AttachmentKind, Field, Kind
from bcsurvey.kernels import I32, I64, NONE, Row, Vector, entry, inlined
from bcsurvey.models.context import HasBatch

_AHEAD = 16  # Globals. Their nodes lie far apart.


class Place(Row):
    line: I64
    node: I32  # A DISubprogram or DIGlobalVariable, or NONE.
    file: I32  # String.
    is_artificial: bool


def places_of(context: HasBatch) -> Vector[Place]:
    """For `context.shared`: one for each global."""
    places: Vector[Place] = Vector(Place)
    _find_places(places, context.batch)
    return places


@entry
def _find_places(places: Vector[Place], batch: Batch) -> None:
    for index in range(len(batch.globals)):
        places.push().node = _debug_node(batch, batch.globals[index])
    last = len(places) - 1
    for index in range(len(places)):
        batch.metadata.prefetch(places[min(index + 2 * _AHEAD, last)].node)
        place, coming = places[index], places[min(index + _AHEAD, last)].node
        if coming != NONE:
            batch.operands.prefetch(batch.metadata[coming].first)
            batch.operands.prefetch(batch.metadata[coming].first + batch.metadata[coming].count)
        place.file = NONE
        if place.node != NONE:
            place.file, place.line = (
                file_of(batch, place.node),
                scalar(batch, place.node, Field.LINE),
            )
            place.is_artificial = scalar(batch, place.node, Field.FLAGS) & Flag.ARTIFICIAL != 0


@inlined
def _debug_node(batch: Batch, symbol: Global) -> int:
    if symbol.subprogram != NONE or has_body(symbol):
        return symbol.subprogram
    for row in range(symbol.attachments_begin, symbol.attachments_end):
        if batch.attachments[row].kind == AttachmentKind.DBG:
            node = batch.attachments[row].node
            is_wrapped = kind_of(batch, node) == Kind.GLOBAL_VARIABLE_EXPRESSION
            return reference(batch, node, Field.VAR) if is_wrapped else node
    return NONE
