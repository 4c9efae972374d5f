"""Which global variables a debugger can still find, once the export rebuilds each unit's list."""

from bcsurvey.analyses.mlir.ledger import lose
from bcsurvey.analyses.mlir.roots.order import Order, is_kept
from bcsurvey.analyses.mlir.rules.losses import Lost
from bcsurvey.analyses.mlir.trip.reach import Reach, index_of, take_list
from bcsurvey.bitcode.access import element, kind_of, length, name_of, reference
from bcsurvey.bitcode.batch import Batch
from bcsurvey.bitcode.kinds import Field, Kind
from bcsurvey.kernels import NONE, inlined, kernel


@kernel
def take_unit_globals(reach: Reach, exported: Order, unit: int) -> None:
    batch = reach.batch
    is_reached = reach.node_of[index_of(reach, unit)] != NONE
    expressions = take_list(reach, unit, Field.GLOBALS)
    for index in range(length(batch, expressions)):
        expression = element(batch, expressions, index)
        variable = reference(batch, expression, Field.VAR)
        if name_of(batch, variable) == NONE:  # A string literal.
            continue
        if not is_kept(exported, expression):
            if is_reached:
                lose(reach.ledger, Lost.UNATTACHED_GLOBAL, variable)
        elif not _is_listed(batch, variable):
            lose(reach.ledger, Lost.UNLISTED_GLOBAL, variable)


@inlined
def _is_listed(batch: Batch, variable: int) -> bool:
    """As `convertGlobalsAndAliases`, which looks for the unit at most two scopes up."""
    scope = reference(batch, variable, Field.SCOPE)
    outer = reference(batch, scope, Field.SCOPE)
    if kind_of(batch, scope) == Kind.MODULE:
        return kind_of(batch, outer) == Kind.COMPILE_UNIT
    if kind_of(batch, scope) == Kind.COMMON_BLOCK:
        scope = outer
    return kind_of(batch, scope) == Kind.COMPILE_UNIT or reference(batch, scope, Field.UNIT) != NONE
