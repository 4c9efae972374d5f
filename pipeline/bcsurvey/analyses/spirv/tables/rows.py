"""The rows that the survey of a batch fills."""

from bcsurvey.analyses.spirv.code.state import Visit
from bcsurvey.analyses.spirv.usage.ledger import Uses
from bcsurvey.kernels import I32, I64, U8, Row, Struct, Vector


class ModuleResult(Row):
    needs: I64
    packed_end: I32
    types: I32
    stage_dependent_types: I32
    blocked_functions: I32
    problem: U8


class FunctionResult(Row):
    line: I64
    module: I32
    function: I32  # A global.
    name: I32  # String, as are the next three.
    file: I32
    symbol: I32
    culprit: I32
    type_id: I32  # Counts from the module's first type.
    problem: U8
    problem_with_callees: U8
    is_kernel: bool


class TypeResult(Row):
    needs: I64
    module: I32
    type: I32  # In the batch.
    name: I32  # String.
    type_id: I32  # This, the next two and the parts count from the module's first type.
    culprit_id: I32
    blamed_id: I32
    result: I32
    match_class: I32
    path_end: I32
    parts_end: I32
    problem: U8
    depends_on_stage: bool
    arrays_replaced: bool


class User(Row):
    module: I32
    name: I32  # String.
    listed_end: I32
    kind: U8  # GlobalKind


class Cause(Row):
    """A type with a problem of its own, the first type that lacks some extension, or a blocker."""

    extension: I64  # Need, or 0.
    line: I64
    module: I32
    row: I32  # In `Results.types`; NONE for a blocker.
    symbol: I32  # String, as are the next two: the global that a blocker is about.
    user: I32
    file: I32
    problem: U8


class Results(Struct):
    uses: Uses
    visit: Visit
    is_refused: Vector[bool]  # By module: LLVM does not load it.
    modules: Vector[ModuleResult]
    functions: Vector[FunctionResult]
    types: Vector[TypeResult]
    paths: Vector[I32]
    parts: Vector[I32]
    users: Vector[User]
    causes: Vector[Cause]
    packed: Vector[U8]
    reported_extensions: int  # Those that have a cause in the last module.
