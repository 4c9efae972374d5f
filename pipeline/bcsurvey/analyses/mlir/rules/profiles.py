"""What each release of MLIR follows, keeps and loses of metadata, and the whole profiles.

These follow `DebugImporter`, `DebugTranslation` and `ModuleImport`. A field that a rule neither
follows nor keeps is lost, and a kind without a rule becomes null.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import NamedTuple

from bcsurvey.analyses.mlir.rules.code import CODE_19, CODE_22, CodeRules
from bcsurvey.analyses.mlir.rules.failures import (
    ANY_IMPORTER,
    CHANGES_19,
    CHANGES_22,
    FAILURES_19,
    FAILURES_22,
)
from bcsurvey.analyses.mlir.rules.problems import Failure, Problem
from bcsurvey.bitcode.kinds import Field, Kind

Kinds = frozenset[Kind]

LOCAL_SCOPES = frozenset({Kind.SUBPROGRAM, Kind.LEXICAL_BLOCK, Kind.LEXICAL_BLOCK_FILE})
TYPES = frozenset(kind for kind in Kind if kind.name.endswith("_TYPE"))
_CONTAINERS = {Kind.FILE, Kind.COMPILE_UNIT, Kind.NAMESPACE, Kind.MODULE, Kind.COMMON_BLOCK}
SCOPES = LOCAL_SCOPES | TYPES | _CONTAINERS
VARIABLES = frozenset({Kind.LOCAL_VARIABLE, Kind.GLOBAL_VARIABLE})
NODES = frozenset(kind for kind in Kind if kind >= Kind.TUPLE)
DEBUG_NODES = NODES - {
    Kind.TUPLE,
    Kind.UNKNOWN,
    Kind.LOCATION,
    Kind.EXPRESSION,
    Kind.ARG_LIST,
    Kind.ASSIGN_ID,
}


class OnNull(IntEnum):
    """What follows when the node that a field refers to translates to null."""

    LOSE = 0
    FAIL = 1  # The owner becomes null at once.
    FAIL_IF_ARRAY = 2
    FAIL_AT_END = 3  # The same, after the rest of the list.
    CLEAR_LIST = 4
    CRASH = 5  # The printer dereferences the null.


class Follow(NamedTuple):
    field: Field
    kinds: Kinds  # With any other, LLVM finds the debug info invalid.
    on_null: OnNull = OnNull.LOSE
    is_list: bool = False
    is_choosy: bool = False  # Other kinds are valid, and merely not followed.


@dataclass(frozen=True)
class Rule:
    """How one kind of node is translated."""

    follows: tuple[Follow, ...] = ()  # In the importer's order.
    keeps: str = ""  # The fields, by LLVM's names, that go into the attribute as they are.
    needs: str = ""  # Without one of these, the printer crashes.
    null_without: str = ""  # Without any of these, the node becomes null.
    # A list, and fields that the parser takes for more of it when they are printed after it.
    ambiguous: tuple[Field, str] | None = None
    exported_last: tuple[Field, ...] = ()  # Where the exporter's order is not the importer's.
    is_recursive: bool = False  # It can carry a recursion id.
    is_always_distinct: bool = False  # On export.
    has_identity: bool = False  # A distinct node gets an id, by which its copies are merged.


@dataclass(frozen=True, eq=False)
class Profile:
    name: str
    rules: Mapping[Kind, Rule]
    failures: Mapping[Problem, Failure]
    changes: frozenset[Problem] = frozenset()
    code: CodeRules = CODE_22
    release: int = 22  # Of the LLVM that loads the module.
    scopes: Kinds = SCOPES  # What the parser accepts as a scope.
    attachments: frozenset[str] = frozenset()  # The kinds that are kept.
    named_metadata: frozenset[str] = frozenset()  # What is kept, and the flags that may be tuples.
    max_depth: int | None = None  # Measured on chains of structs, with a stack of 8 MB.
    converts_records: bool = False  # To intrinsics, before it imports them.
    keeps_one_expression: bool = False  # Of a global's `!dbg` attachments.
    drops_members: bool = False  # As `--drop-di-composite-type-elements` does.
    is_lossless: bool = False


def _only(kind: Kind) -> Kinds:
    return frozenset({kind})


_FILE = Follow(Field.FILE, _only(Kind.FILE))
_SCOPE = Follow(Field.SCOPE, SCOPES)
_LOCAL_SCOPE = Follow(Field.SCOPE, LOCAL_SCOPES, OnNull.FAIL)
_TYPE = Follow(Field.TYPE, TYPES)
_SIGNATURE = (
    Follow(Field.SCOPE, SCOPES, OnNull.FAIL),
    Follow(Field.TYPE, _only(Kind.SUBROUTINE_TYPE), OnNull.FAIL),
)
_UNIT = Follow(Field.UNIT, _only(Kind.COMPILE_UNIT))
_RETAINED = frozenset({Kind.LOCAL_VARIABLE, Kind.LABEL, Kind.IMPORTED_ENTITY})
_SUBRANGE = Rule(
    (
        Follow(Field.COUNT, VARIABLES, OnNull.FAIL, is_choosy=True),
        Follow(Field.UPPER_BOUND, VARIABLES, OnNull.FAIL, is_choosy=True),
        Follow(Field.LOWER_BOUND, VARIABLES, is_choosy=True),
        Follow(Field.STRIDE, VARIABLES, is_choosy=True),
    ),
    keeps="count upperBound lowerBound stride",
    null_without="count upperBound",
    exported_last=(Field.UPPER_BOUND, Field.STRIDE),
)
_UNIT_FIELDS = "language producer isOptimized emissionKind nameTableKind"

_RULES_19 = {
    Kind.BASIC_TYPE: Rule(keeps="tag name size encoding"),
    Kind.COMPILE_UNIT: Rule((_FILE,), _UNIT_FIELDS, needs="file", has_identity=True),
    Kind.COMPOSITE_TYPE: Rule(
        (
            Follow(Field.ELEMENTS, DEBUG_NODES, OnNull.CLEAR_LIST, is_list=True),
            Follow(Field.BASE_TYPE, TYPES, OnNull.FAIL_IF_ARRAY),
            _FILE,
            _SCOPE,
        ),
        keeps="tag name line flags size align dataLocation rank allocated associated",
        ambiguous=(Field.ELEMENTS, "dataLocation rank allocated associated"),
        exported_last=(Field.BASE_TYPE,),
        is_recursive=True,
    ),
    Kind.DERIVED_TYPE: Rule(
        (
            Follow(Field.BASE_TYPE, TYPES, OnNull.FAIL),
            Follow(Field.EXTRA_DATA, DEBUG_NODES, is_choosy=True),
        ),
        keeps="tag name size align offset dwarfAddressSpace",
    ),
    Kind.FILE: Rule(keeps="filename directory"),
    Kind.GLOBAL_VARIABLE: Rule(
        (_SCOPE, _FILE, Follow(Field.TYPE, TYPES, OnNull.CRASH)),
        keeps="name linkageName line isLocal isDefinition align",
        needs="file type",
        is_always_distinct=True,
    ),
    Kind.GLOBAL_VARIABLE_EXPRESSION: Rule(
        (Follow(Field.VAR, _only(Kind.GLOBAL_VARIABLE)),), keeps="expr"
    ),
    Kind.LABEL: Rule((_LOCAL_SCOPE, _FILE), "name line"),
    Kind.LEXICAL_BLOCK: Rule((_LOCAL_SCOPE, _FILE), "line column", is_always_distinct=True),
    Kind.LEXICAL_BLOCK_FILE: Rule((_LOCAL_SCOPE, _FILE), "discriminator", is_always_distinct=True),
    Kind.LOCAL_VARIABLE: Rule((_LOCAL_SCOPE, _FILE, _TYPE), "name line arg align"),
    Kind.MODULE: Rule((_FILE, _SCOPE), "name configMacros includePath apinotes line isDecl"),
    Kind.NAMESPACE: Rule((_SCOPE,), "name bits"),
    Kind.STRING_TYPE: Rule(
        (Follow(Field.STRING_LENGTH, VARIABLES),),
        keeps="tag name size align stringLengthExpression stringLocationExpression encoding",
        needs="name",
    ),
    Kind.SUBPROGRAM: Rule(
        (*_SIGNATURE, _UNIT, _FILE),
        keeps="name linkageName line scopeLine spFlags isLocal isDefinition isOptimized virtuality",
        needs="scope file",
        has_identity=True,
    ),
    Kind.SUBRANGE: _SUBRANGE,
    Kind.SUBROUTINE_TYPE: Rule(
        (Follow(Field.TYPES, TYPES, OnNull.FAIL_AT_END, is_list=True),), keeps="cc"
    ),
}

_RULES_22 = _RULES_19 | {
    Kind.COMMON_BLOCK: Rule(
        (
            Follow(Field.SCOPE, SCOPES, OnNull.CRASH),
            Follow(Field.DECLARATION, _only(Kind.GLOBAL_VARIABLE)),
            _FILE,
        ),
        keeps="name line",
        needs="scope name",
    ),
    Kind.COMPILE_UNIT: replace(
        _RULES_19[Kind.COMPILE_UNIT], keeps=f"{_UNIT_FIELDS} splitDebugFilename"
    ),
    Kind.COMPOSITE_TYPE: replace(
        _RULES_19[Kind.COMPOSITE_TYPE],
        ambiguous=None,
        exported_last=(Field.BASE_TYPE, Field.ELEMENTS),
    ),
    Kind.GENERIC_SUBRANGE: _SUBRANGE,
    Kind.IMPORTED_ENTITY: Rule(
        (
            Follow(Field.ELEMENTS, DEBUG_NODES, OnNull.CRASH, is_list=True),
            Follow(Field.SCOPE, SCOPES, OnNull.CRASH),
            Follow(Field.ENTITY, DEBUG_NODES, OnNull.CRASH),
            _FILE,
        ),
        keeps="tag name line",
        needs="scope entity",
        exported_last=(Field.ELEMENTS,),
    ),
    Kind.LOCAL_VARIABLE: replace(_RULES_19[Kind.LOCAL_VARIABLE], keeps="name line arg align flags"),
    Kind.SUBPROGRAM: replace(
        _RULES_19[Kind.SUBPROGRAM],
        follows=(
            *_SIGNATURE,
            Follow(Field.RETAINED_NODES, _RETAINED, OnNull.CLEAR_LIST, is_list=True),
            Follow(Field.ANNOTATIONS, _only(Kind.TUPLE), is_list=True),
            _UNIT,
            _FILE,
        ),
        needs="",
        ambiguous=(Field.RETAINED_NODES, "annotations"),
        exported_last=(Field.RETAINED_NODES,),
        is_recursive=True,
    ),
    Kind.TUPLE: Rule(keeps="operands"),  # An annotation.
}

_UNREADABLE_SCOPES = {Kind.BASIC_TYPE, Kind.STRING_TYPE, Kind.SUBROUTINE_TYPE}

MLIR_19 = Profile(
    "19",
    _RULES_19,
    FAILURES_19,
    CHANGES_19,
    CODE_19,
    release=19,
    scopes=SCOPES - _UNREADABLE_SCOPES - {Kind.DERIVED_TYPE},
    attachments=frozenset({"invariant.load", "nontemporal"}),
    named_metadata=frozenset({"llvm.linker.options"}),
    max_depth=13_800,
    converts_records=True,
    keeps_one_expression=True,
)

MLIR_22 = Profile(
    "22",
    _RULES_22,
    FAILURES_22,
    CHANGES_22,
    scopes=SCOPES - _UNREADABLE_SCOPES,
    attachments=MLIR_19.attachments
    | {"dereferenceable", "dereferenceable_or_null", "invariant.group", "mmra", "vec_type_hint"}
    | {"intel_reqd_sub_group_size", "reqd_work_group_size", "work_group_size_hint"},
    named_metadata=MLIR_19.named_metadata
    | {"llvm.commandline", "llvm.dependent-libraries", "llvm.ident", "llvm.module.flags"}
    | {"CG Profile", "ProfileSummary"},
    max_depth=15_000,
)

_EVERYTHING = Rule(
    tuple(Follow(each, NODES, is_choosy=True) for each in Field),
    keeps=" ".join(each.llvm_name for each in Field),
    is_recursive=True,
    has_identity=True,
)
LOSSLESS = Profile(
    "lossless", dict.fromkeys(NODES, _EVERYTHING), ANY_IMPORTER, scopes=NODES, is_lossless=True
)

PROFILES = {profile.name: profile for profile in (MLIR_22, MLIR_19, LOSSLESS)}

_HINTS_OF = {
    "vectorize": "enable predicate.enable scalable.enable width followup_vectorized"
    " followup_epilogue followup_all",
    "unroll": "enable disable count runtime.disable full followup_unrolled followup_remainder"
    " followup_all",
    "unroll_and_jam": "enable disable count followup_outer followup_inner followup_all"
    " followup_remainder_outer followup_remainder_inner",
    "distribute": "enable followup_coincident followup_sequential followup_fallback followup_all",
}
LOOP_HINTS = (
    *(f"llvm.loop.{name}.{hint}" for name, hints in _HINTS_OF.items() for hint in hints.split()),
    "llvm.licm.disable",
    "llvm.loop.disable_nonforced",
    "llvm.loop.interleave.count",
    "llvm.loop.isvectorized",
    "llvm.loop.licm_versioning.disable",
    "llvm.loop.mustprogress",
    "llvm.loop.parallel_accesses",
    "llvm.loop.peeled.count",
    "llvm.loop.pipeline.disable",
    "llvm.loop.pipeline.initiationinterval",
    "llvm.loop.unswitch.partial.disable",
)
"""What `LoopAnnotationImporter` knows. One other hint loses a loop all of its metadata."""
