"""The tables of the recursion analysis."""

import pyarrow as pa

from bcsurvey.schema import COUNT, ID, LABEL, MODULE_ID, TEXT, Analysis, Column, Table

CAUSES = {
    "mutual-data": "Two or more types reach each other through their members' types.",
    "self-data": "A type reaches itself through its members' types: a list or a tree.",
    "scope": "A type is local to a function whose own type names it.",
    "template-or-vtable": "Through template parameters or the vtable holder.",
    "method-signature": "Through the parameters or result of a method or function pointer.",
    "compile-unit": "Through the compile unit's lists of globals, enums, types or imports.",
    "membership": "Members, nested types and locals point back at their owner.",
    "self-reference": "A node that is no debug info names itself, as loop ids do.",
    "other": "None of these.",
}
"""What closes a cycle, with the most telling first."""

RECURSION = Table(
    "recursion",
    "module",
    (
        MODULE_ID,
        Column("composites", COUNT, "`DICompositeType` nodes."),
        Column("composites_on_cycles", COUNT, "Those on a cycle, over all edges."),
        Column(
            "data_recursive_composites",
            COUNT,
            "Those on a cycle of `elements` lists and `baseType` edges alone.",
        ),
        Column("recursive_structs", COUNT, "Named IR structs on a cycle; null for text modules."),
        Column("components", COUNT, "Rows in `components`."),
        Column("largest_component", COUNT, "The most nodes in one of them."),
    ),
)

COMPONENTS = Table(
    "components",
    "strongly connected component that has a cycle",
    (
        MODULE_ID,
        Column("component_id", ID, "Unique in the module.", is_required=True),
        Column("graph", LABEL, "`metadata` or `types`.", is_required=True),
        Column("size", COUNT, "Its nodes.", is_required=True),
        Column("types", COUNT, "The composites or named structs among them.", is_required=True),
        Column(
            "cause",
            LABEL,
            "The most telling of its kinds; see [recursion](recursion.md).",
            is_required=True,
        ),
        Column("kinds", pa.list_(LABEL), "Every kind of cycle in it."),
        Column("name", TEXT, "Where `cycle` starts."),
        Column("file", TEXT, "Its source file."),
        Column("line", COUNT, "Its line."),
        Column("cycle", TEXT, "A shortest cycle of that cause through it, by name."),
        Column(
            "cycle_id", ID, "That cycle in `cycle_steps`; null for membership and self-reference."
        ),
    ),
)

RECURSIVE_TYPES = Table(
    "recursive_types",
    "composite or named IR struct on a cycle",
    (
        MODULE_ID,
        Column("component_id", ID, "Its row in `components`.", is_required=True),
        Column("graph", LABEL, "`metadata` or `types`.", is_required=True),
        Column("node_id", ID, "Its `node_id` or `type_id`.", is_required=True),
        Column("name", TEXT, "Its name; null if it has none."),
        Column("file", TEXT, "Its source file."),
        Column("line", COUNT, "Its line."),
        Column("cause", LABEL, "The innermost kind of cycle that it lies on.", is_required=True),
        Column(
            "cycle_id",
            ID,
            "A shortest such cycle through it; null for membership or past a budget.",
        ),
    ),
)

CYCLE_STEPS = Table(
    "cycle_steps",
    "node on a stored cycle, tuples left out",
    (
        MODULE_ID,
        Column("cycle_id", ID, "Unique in the module.", is_required=True),
        Column("step", ID, "From 0. The last step leads back to the first.", is_required=True),
        Column("kind", LABEL, "The node's DWARF tag, or else its kind.", is_required=True),
        Column("name", TEXT, "Its name."),
        Column("file", TEXT, "Its source file."),
        Column("line", COUNT, "Its line."),
        Column("field", LABEL, "The field that leads to the next step; null among IR types."),
    ),
)

ANALYSIS = Analysis(
    "recursion",
    version=1,
    tables=(RECURSION, COMPONENTS, RECURSIVE_TYPES, CYCLE_STEPS),
)
